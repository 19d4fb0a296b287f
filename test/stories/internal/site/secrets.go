package site

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

// The secrets. Token is text for scripts and templates, and Key is installed as it is.
const (
	Token = "TOKEN"
	Key   = "KEY"
)

// JoinKeyFile is where a host keeps the value of the secret fact.
const JoinKeyFile = "story/joinkey"

// Secret is one value that a secret has or had.
type Secret struct {
	Value string
	// core is a part of Value that quoting and escaping leave alone. The others are encodings of it.
	core, upper, base64 string
}

// IsIn reports whether a text gives the secret away, as it is or in an encoding.
func (s Secret) IsIn(text string) bool {
	return s.IsPlainIn(text) || strings.Contains(text, s.upper) || strings.Contains(text, s.base64)
}

// IsPlainIn is IsIn without the encodings.
func (s Secret) IsPlainIn(text string) bool { return strings.Contains(text, s.core) }

func newSecret(kind string, rotation int, host, format string) Secret {
	core := fmt.Sprintf("%c%d%sZq7xKw3vJm", kind[0], rotation, host)
	return Secret{Value: fmt.Sprintf(format, core), core: core, upper: strings.ToUpper(core), base64: base64.StdEncoding.EncodeToString([]byte(core[:12]))}
}

// JoinKey returns the value of a host's secret fact.
func JoinKey(host string) Secret { return newSecret("j", 0, host, "%s") }

// Secret returns today's value of Token or Key on a host.
func (s *Site) Secret(name, host string) Secret {
	if name == Token {
		return newSecret(name, s.Rotations[name], "", `%s/+ "&`)
	} else if !s.keyPerHost() {
		host = ""
	}
	return newSecret(name, s.Rotations[name], host, "%s\nsecond-line\n")
}

func (s *Site) keyPerHost() bool { return s.settings.Chance("per_host", 30) }

// Uses reports whether some step gets Token or Key.
func (s *Site) Uses(name string) bool {
	return slices.ContainsFunc(s.AllSteps(), func(step *Step) bool { return step.uses(name) })
}

// SecretsInUse returns the values that some step gets on a host.
func (s *Site) SecretsInUse(host string) (secrets []Secret) {
	for _, name := range []string{Token, Key} {
		if s.Uses(name) {
			secrets = append(secrets, s.Secret(name, host))
		}
	}
	return secrets
}

func (w *writer) secrets(file *File) tree.Table {
	table := tree.Table{}
	for _, step := range file.AllSteps() {
		if step.Secret {
			table[Token] = w.source(Token, w.Secret(Token, "").Value, dice.Pick(w.Spelling, Token, "env", "file", "env", "file", "cmd"))
		}
		if step.uses(Key) {
			table[Key] = w.key()
		}
		if step.listsWord() {
			table["WORD"] = w.source("WORD", HostNames[0], "env")
		}
	}
	return table
}

func (w *writer) key() tree.Table {
	if !w.keyPerHost() {
		w.Sources["sources/KEY"] = Source{Text: w.Secret(Key, "").Value, Private: true}
		return dice.Pick(w.Spelling, Key, tree.Table{"file": tree.Text("sources/KEY")}, tree.Table{"cmd": tree.Text("cat sources/KEY")})
	}
	for _, host := range w.Hosts {
		w.Sources["sources/KEY."+host.Name] = Source{Text: w.Secret(Key, host.Name).Value, Private: true}
	}
	return tree.Table{"cmd": tree.Text(`cat "sources/KEY.$SUB_HOST"`), "per_host": tree.Bool(true)}
}
