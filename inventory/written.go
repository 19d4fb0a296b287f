package inventory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

// Reads is what a step may read of an inventory.
type Reads struct {
	// Words are those of its text. They name vars, and may hold "groups" and "address".
	Words map[string]bool
	// AllVars is whether it takes vars without naming them, and AllHosts whether it reads other hosts.
	AllVars, AllHosts bool
	// Encrypted is whether one of its vars comes from a file that Vault encrypts.
	Encrypted bool
}

// Files finds one version of the files at or below a name that a stage gives. It returns
// the path of each by its name from there, which is "." for the named file itself.
type Files func(name string) map[string]string

// Written is what inventories say of their hosts, as far as that can be read without
// running anything. It is for comparing two versions, so it neither checks nor merges.
type Written struct {
	mentions map[remote.Target][]mention // by canonical name
}

// mention is what one place says of a host.
type mention struct {
	// vars has the layers that apply, such as the generator's and the host's own.
	vars    []Vars
	groups  []string
	address string
}

// ciphertext stands in for the vars of an encrypted file. No var has such a name.
const ciphertext = "$ANSIBLE_VAULT"

// Read adds the hosts of the stages' lists and files. It passes over what it cannot
// read, which Collect reports.
func (w *Written) Read(stages []Stage, files Files) {
	if w.mentions == nil {
		w.mentions = map[remote.Target][]mention{}
	}
	for _, stage := range stages {
		switch stage := stage.(type) {
		case FromList:
			_ = stage.generate(context.Background(), Options{}, w.sinkFor(stage.source()))
		case FromFile:
			if path, found := files(stage.Path)["."]; found {
				stage.Format, stage.Path = stage.format(), path
				_ = stage.generate(context.Background(), Options{}, w.sinkFor(stage.source()))
			}
		case FromOther:
			w.readOther(stage, files)
		case FromAnsible:
			for name, found := range readAnsibleFiles(stage, files) {
				w.add(name, stage.source(), found)
			}
		}
	}
}

func (w *Written) sinkFor(from source) sink {
	return sink{
		declare:  func(map[string]any, []string) {},
		replaces: func(string) bool { return true }, // so a heading counts in both of its spellings
		add: func(found entry) error {
			w.add(found.Name, from, mention{[]Vars{found.Vars}, found.Groups, found.Target.Host})
			return nil
		},
	}
}

func (w *Written) add(name string, from source, found mention) {
	found.vars, found.groups = append(found.vars, from.vars), joinGroups(found.groups, from.groups)
	key := canonicalName(name)
	w.mentions[key] = append(w.mentions[key], found)
}

// Digest changes with what a step may read on a host. With AllHosts, it is the same for every host.
func (w *Written) Digest(reads Reads, host string) string {
	var lines []string
	if reads.AllHosts {
		for name, mentions := range w.mentions {
			lines = append(lines, fmt.Sprintf("%s %q", name, reads.among(mentions)))
		}
		slices.Sort(lines)
	} else {
		name := canonicalName(host)
		mentions := w.mentions[name]
		if name.Port != 0 { // which a column may have added to the name
			name.Port = 0
			mentions = slices.Concat(mentions, w.mentions[name])
		}
		lines = reads.among(mentions)
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", lines)))
}

// among keeps the order of the mentions and layers, since that decides which value wins.
func (r Reads) among(mentions []mention) (said []string) {
	for _, each := range mentions {
		for _, vars := range each.vars {
			for _, name := range slices.Sorted(maps.Keys(vars)) {
				if r.AllVars || r.Words[name] || r.Encrypted && name == ciphertext {
					said = append(said, name+"="+value.Format(vars[name]))
				}
			}
		}
		if r.Words["groups"] {
			said = append(said, each.groups...)
		}
		if r.Words["address"] {
			said = append(said, each.address)
		}
	}
	return said
}
