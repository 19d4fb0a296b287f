package config

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/shortsum"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Substitutes are what one file has in a rehearsal, in place of the real things. A nil one has none.
type Substitutes struct {
	vars, secrets map[string]substitute
	rebootCommand string
}

// substitute is an entry of vars or secrets in a [rehearse] table.
type substitute struct {
	value *document.Node
	file  *File
	// rival is another, which has as much say and says something else.
	rival *document.Node
}

func (s substitute) disagreement(name string) error {
	return fmt.Errorf("[rehearse] gives it here, and differently at %s; make them agree, or give %s in the [rehearse] of the file that reads it", s.rival.At, name)
}

// NewSubstitutes takes them from groups of files, of which an earlier one wins. The reader, if it is not nil, is the file that they are for.
func NewSubstitutes(reader *File, rebootCommand string, groups ...[]*File) (*Substitutes, error) {
	s := &Substitutes{vars: gather("vars", groups), secrets: gather("secrets", groups), rebootCommand: rebootCommand}
	for _, name := range slices.Sorted(maps.Keys(s.vars)) {
		if each := s.vars[name]; each.rival != nil && reader != nil && reader.mentions(name) {
			return nil, document.Errorf(each.value.At, "var %s: %w", name, each.disagreement(name))
		}
	}
	return s, nil
}

func gather(heading string, groups [][]*File) map[string]substitute {
	all := map[string]substitute{}
	for _, files := range slices.Backward(groups) {
		ofGroup := map[string]substitute{}
		for _, file := range files {
			for name, written := range file.root.Get("rehearse").Get(heading).Entries {
				if first, known := ofGroup[name]; !known {
					ofGroup[name] = substitute{value: written, file: file}
				} else if !reflect.DeepEqual(first.value.Data(), written.Data()) || written.Text("file") != "" && first.file.Dir != file.Dir {
					ofGroup[name] = substitute{first.value, first.file, written}
				}
			}
		}
		maps.Copy(all, ofGroup)
	}
	return all
}

// beneath returns the overrides, and the vars that they leave alone.
func (s *Substitutes) beneath(overrides []Override) []Override {
	if s == nil {
		return overrides
	}
	all := slices.Clone(overrides)
	for _, name := range slices.Sorted(maps.Keys(s.vars)) {
		if written := s.vars[name].value; !slices.ContainsFunc(overrides, func(o Override) bool { return o.Name == name }) {
			all = append(all, Override{Name: name, Text: value.Format(written.Data()), written: written})
		}
	}
	return all
}

func (s *Substitutes) secret(name string) substitute {
	if s == nil {
		return substitute{}
	}
	return s.secrets[name]
}

func (s *Substitutes) readSecret(ctx context.Context, name string, vars inventory.Vars, env remote.Env) (sourced, error) {
	switch source := s.secrets[name]; {
	case source.value == nil:
		text := MadeUp(name, env["SUB_HOST"])
		return newSourced(text, text, nil), nil
	case source.rival != nil:
		return sourced{}, source.disagreement(name)
	default:
		return source.file.read(ctx, source.value, vars, env)
	}
}

// MadeUp returns 32 letters and digits, which are the same in every rehearsal.
func MadeUp(name, host string) string {
	return "MadeUp" + shortsum.Of(name+"\x00"+host, 26)
}

// HasSubstitute reports whether [rehearse] has a source for a secret or a Vault var.
func (f *File) HasSubstitute(name string) bool { return f.substitutes.secret(name).value != nil }

// Rehearsed is an open file of a rehearsal.
type Rehearsed struct {
	*File
	// Hosts have only their own vars.
	Hosts     []inventory.Host
	VaultVars []string
}

// CheckSubstitutes refuses a var or a secret in the tables' [rehearse] that none of the files has. It is most likely mistyped.
func CheckSubstitutes(tables []*File, files []Rehearsed) error {
	var vars, secrets []string
	for _, file := range files {
		unused, known := file.UnusedOverrides(file.Hosts)
		vars = slices.Concat(vars, known, slices.DeleteFunc(slices.Collect(maps.Keys(file.overrides)), func(name string) bool { return slices.Contains(unused, name) }))
		secrets = slices.Concat(secrets, file.root.Get("secrets").Names(), file.Supplied, file.VaultVars)
	}
	var mistakes Error
	for _, file := range tables {
		for name, written := range file.root.Get("rehearse").Get("vars").Entries {
			if !slices.Contains(vars, name) {
				mistakes.Add(written.At, "rehearse.vars.%s replaces no var, and nothing names it%s", name, suggest.Hint(name, vars))
			}
		}
		for name, written := range file.root.Get("rehearse").Get("secrets").Entries {
			if !slices.Contains(secrets, name) {
				mistakes.Add(written.At, "rehearse.secrets.%s replaces no secret or Vault var%s", name, suggest.Hint(name, secrets))
			}
		}
	}
	return mistakes.OrNil()
}
