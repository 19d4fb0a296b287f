package program

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/shortsum"
	"github.com/sub/sub/lockfile"
)

// longestKeptValue is the most of a var that a manifest holds.
const longestKeptValue = 16 << 10

// Manifest is what went into a lock's two digests, besides the script. The ledger keeps
// it so that a plan can say what has changed. Nothing that runs depends on it.
type Manifest struct {
	// Checksum and Inputs are the starts of those digests. A release that knows
	// nothing of manifests leaves an old one behind, which then does not match.
	Checksum string `json:"checksum"`
	Inputs   string `json:"inputs,omitempty"`

	Settings map[string]string   `json:"settings,omitempty"` // shell, when, scope, and each let, with, each, absent and prune
	Files    map[string]KeptFile `json:"files,omitempty"`    // by destination

	Rendered map[string]string    `json:"rendered,omitempty"`
	Secrets  []string             `json:"secrets,omitempty"` // only their names
	Vars     map[string]KeptValue `json:"vars,omitempty"`
	// Marks are those of the secrets that the attempt's log may hold. It is nil if the run had no secret, or was of a release that kept none.
	Marks []mask.Mark `json:"marks,omitzero"`
	// Given are those among them that the step itself has put on the host.
	Given []mask.Mark `json:"given,omitempty"`
	// Inherited are the Given of the steps that the run left out. It is nil if the run knew of none with secrets.
	Inherited []mask.Mark `json:"inherited,omitzero"`
}

// KeptFile is what a manifest keeps of a file.
type KeptFile struct {
	Source   string `json:"source"`
	Mode     string `json:"mode"`
	Owner    string `json:"owner,omitempty"`
	Template bool   `json:"template,omitempty"`
}

// KeptValue is a var. It has a Sum in place of its Text if that is long or is not
// UTF-8, and neither if it is Secret.
type KeptValue struct {
	Text   string `json:"text,omitempty"`
	Sum    string `json:"sum,omitempty"`
	Secret bool   `json:"secret,omitempty"`
	// ForTemplate is for a var that is no input itself, and that a template names.
	ForTemplate bool `json:"for_template,omitempty"`
}

// Whole reports whether Text is the value.
func (v KeptValue) Whole() bool { return !v.Secret && v.Sum == "" }

// Is compares a value that is not Secret.
func (v KeptValue) Is(text string) bool {
	return v.Sum == "" && v.Text == text || v.Sum == sumOf(text)
}

// abridged is how many digits of a digest a manifest keeps.
const abridged = 16

func sumOf(text string) string { return shortsum.Of(text, abridged) }

// Abridge keeps enough of a digest to tell versions apart.
func Abridge(digest string) string { return digest[:min(len(digest), abridged)] }

// Manifest returns the part of a manifest that is the same for every host.
func (s *Step) Manifest() Manifest {
	m := Manifest{Checksum: Abridge(s.Checksum), Settings: map[string]string{}, Files: map[string]KeptFile{}}
	m.Settings["shell"], m.Settings["when"] = strings.Join(s.Shell, " "), lockfile.Normalize(s.When)
	if s.Fleet {
		m.Settings["scope"] = "fleet"
	}
	for name, source := range s.Let {
		m.Settings["let "+name] = lockfile.Normalize(source)
	}
	removals := s.removals(anySource)
	for _, path := range removals.Absent {
		m.Settings["absent "+path] = "true"
	}
	for _, path := range removals.Pruned {
		m.Settings["prune "+path] = "true"
	}
	for name, text := range s.settings(anySource) {
		if m.Settings[name] = text; len(text) > longestKeptValue {
			m.Settings[name] = "a long value, with the sum " + sumOf(text)
		}
	}
	maps.DeleteFunc(m.Settings, func(_, value string) bool { return value == "" })
	for _, u := range s.listed.uploads {
		m.Files[u.Dest] = KeptFile{Abridge(u.Source), fmt.Sprintf("%04o", u.Mode), ownership(u.Owner, u.Group), u.Template}
	}
	return m
}

// VarsOf returns the vars that a step is known to read, as text, and as a manifest keeps them.
func (b *Binding) VarsOf(s *Step, inputs lockfile.Inputs) (texts map[string]string, kept map[string]KeptValue) {
	texts, kept = maps.Clone(inputs.Vars), map[string]KeptValue{}
	if len(s.templateVars) > 0 {
		for name, text := range b.hostFor(s).Vars.Texts() {
			if s.templateVars[name] && s.With[name] == nil {
				texts[name] = text
			}
		}
	}
	for name, text := range texts {
		_, isInput := inputs.Vars[name]
		value := KeptValue{ForTemplate: !isInput}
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

// Beside is what a host has besides the step that is to run there.
type Beside struct {
	Locks map[string]lockfile.Lock
	// Inherited is as in Manifest.
	Inherited []mask.Mark
}

// ManifestFor returns the manifest that goes with a lock, or "" if it would say nothing.
func (b *Binding) ManifestFor(s *Step, lock lockfile.Lock, beside Beside) string {
	m := s.Manifest()
	if b.Runs(s) {
		inputs := b.InputsOf(s, b.Host.Vars.Texts())
		m.Inputs, m.Rendered, m.Secrets = Abridge(lock.Inputs), inputs.Rendered, slices.Sorted(maps.Keys(inputs.Secrets))
		_, m.Vars = b.VarsOf(s, inputs)
		m.Given, m.Inherited = b.givenMarks(s, m.Vars), beside.Inherited
		if m.Marks = b.marks(s, beside.Locks); m.Marks == nil && (m.HadSecrets() || len(b.withSecrets) > 0) { // or it would pass for an earlier release's
			m.Marks = []mask.Mark{}
		}
	}
	if len(m.Settings)+len(m.Files)+len(m.Secrets)+len(m.Vars) == 0 && m.Marks == nil && m.Inherited == nil {
		return ""
	}
	return plaintext.CompactJSON(m) + "\n"
}

// ParseManifest takes one that is missing or cut short for one that matches no lock.
func ParseManifest(text string) (m Manifest) {
	if json.Unmarshal([]byte(text), &m) != nil {
		return Manifest{}
	}
	return m
}
