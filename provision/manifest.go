package provision

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/lockfile"
)

// longestKeptValue is the most of a var that a manifest holds.
const longestKeptValue = 16 << 10

// manifest is what went into a lock's two digests, besides the script. The ledger keeps
// it so that a plan can say what has changed. Nothing is decided by it.
type manifest struct {
	// Checksum and Inputs are the starts of those digests. A release that knows
	// nothing of manifests leaves an old one behind, which then does not match.
	Checksum string `json:"checksum"`
	Inputs   string `json:"inputs,omitempty"`

	Settings map[string]string   `json:"settings,omitempty"` // shell, when, scope, and each let, absent and prune
	Files    map[string]keptFile `json:"files,omitempty"`    // by destination

	Rendered map[string]string    `json:"rendered,omitempty"`
	Secrets  []string             `json:"secrets,omitempty"` // only their names
	Vars     map[string]keptValue `json:"vars,omitempty"`
}

type keptFile struct {
	Source   string `json:"source"`
	Mode     string `json:"mode"`
	Owner    string `json:"owner,omitempty"`
	Template bool   `json:"template,omitempty"`
}

// keptValue is a var. It has a Sum in place of its Text if that is long or is not
// UTF-8, and neither if it is Secret.
type keptValue struct {
	Text   string `json:"text,omitempty"`
	Sum    string `json:"sum,omitempty"`
	Secret bool   `json:"secret,omitempty"`
	// ForTemplate is for a var that is no input itself, and that a template names.
	ForTemplate bool `json:"for_template,omitempty"`
}

func (v keptValue) whole() bool { return !v.Secret && v.Sum == "" }

// is compares a value that is not Secret.
func (v keptValue) is(text string) bool {
	return v.Sum == "" && v.Text == text || v.Sum == sumOf(text)
}

func sumOf(text string) string { return abridge(fmt.Sprintf("%x", sha256.Sum256([]byte(text)))) }

// abridge keeps enough of a digest to tell versions apart.
func abridge(digest string) string { return digest[:min(len(digest), 16)] }

// definition returns the part of a manifest that is the same for every host.
func (s *step) definition() manifest {
	m := manifest{Checksum: abridge(s.checksum), Settings: map[string]string{}, Files: map[string]keptFile{}}
	m.Settings["shell"], m.Settings["when"] = strings.Join(s.Shell, " "), lockfile.Normalize(s.When)
	if s.Fleet {
		m.Settings["scope"] = "fleet"
	}
	for name, source := range s.Let {
		m.Settings["let "+name] = lockfile.Normalize(source)
	}
	removals := s.allRemovals()
	for _, path := range removals.Absent {
		m.Settings["absent "+path] = "true"
	}
	for _, path := range removals.Pruned {
		m.Settings["prune "+path] = "true"
	}
	maps.DeleteFunc(m.Settings, func(_, value string) bool { return value == "" })
	for _, u := range s.uploads {
		m.Files[u.Dest] = keptFile{abridge(u.Source), fmt.Sprintf("%04o", u.Mode), ownership(u.Owner, u.Group), u.Template}
	}
	return m
}

// varsOf returns the vars that a step is known to read, as text, and as a manifest keeps them.
func (b *binding) varsOf(s *step, inputs lockfile.Inputs) (texts map[string]string, kept map[string]keptValue) {
	texts, kept = maps.Clone(inputs.Vars), map[string]keptValue{}
	if len(s.templateVars) > 0 {
		for name, text := range b.hostFor(s).Vars.Env() {
			if s.templateVars[name] {
				texts[name] = text
			}
		}
	}
	for name, text := range texts {
		_, isInput := inputs.Vars[name]
		value := keptValue{ForTemplate: !isInput}
		switch {
		case b.isSecret(s, name, text):
			value.Secret = true
		case len(text) > longestKeptValue || !utf8.ValidString(text):
			value.Sum = sumOf(text)
		default:
			value.Text = text
		}
		kept[name] = value
	}
	return texts, kept
}

// isSecret reports whether one of a step's vars must be neither kept nor shown.
func (b *binding) isSecret(s *step, name, text string) bool {
	if slices.Contains(b.secretVars, name) || slices.Contains(b.unvetted, name) || b.holdsSecret != nil && b.holdsSecret(text) {
		return true
	}
	for _, secret := range b.secretsOf(s) {
		if secret != "" && strings.Contains(text, secret) {
			return true
		}
	}
	return slices.ContainsFunc(s.lets, func(let expression) bool { return let.name == name && b.letMayBeSecret(s, let) })
}

// letMayBeSecret goes by what a let reads, since no mask finds what it makes of that.
func (b *binding) letMayBeSecret(s *step, let expression) bool {
	// Any fact may print a secret.
	return let.secret || b.noSecrets && let.asks ||
		slices.ContainsFunc(slices.Concat(b.secretVars, b.unvetted), func(name string) bool { return shellvar.Mentions(s.Let[let.name], name) })
}

// manifestFor returns the manifest that goes with a lock, or "" for a step that is only a script.
func (b *binding) manifestFor(s *step, lock lockfile.Lock) string {
	m := s.definition()
	if b.runs(s) {
		inputs := b.inputsOf(s, b.host.Vars.Env())
		m.Inputs, m.Rendered, m.Secrets = abridge(lock.Inputs), inputs.Rendered, slices.Sorted(maps.Keys(inputs.Secrets))
		_, m.Vars = b.varsOf(s, inputs)
	}
	if len(m.Settings)+len(m.Files)+len(m.Secrets)+len(m.Vars) == 0 {
		return ""
	}
	return plaintext.CompactJSON(m) + "\n"
}

// parseManifest takes one that is missing or cut short for one that matches no lock.
func parseManifest(text string) (m manifest) {
	if json.Unmarshal([]byte(text), &m) != nil {
		return manifest{}
	}
	return m
}
