package program

import (
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/param"
)

// Definitions returns the [lockfile.Step.Definition] of the repeatable steps, by
// name, given what the file says of each var. Sources that no commit holds are
// left out, so that the rest of their step can be compared with an old commit's.
func (p *Program) Definitions(vars map[string]string, inGit func(source string) bool) map[string]string {
	definitions := map[string]string{}
	for _, s := range p.Steps {
		if s.Repeatable {
			definitions[s.Name] = s.define(vars, inGit)
		}
	}
	return definitions
}

func (s *Step) define(vars map[string]string, inGit func(source string) bool) string {
	uploads := slices.DeleteFunc(slices.Clone(s.listed.uploads), func(u *Upload) bool { return u.inline == nil && !inGit(u.Path) })
	text, err := s.textWith(uploads)
	if err != nil {
		return ""
	}
	named := map[string]string{}
	for word := range strings.FieldsFuncSeq(text, separatesWords) {
		if written, isVar := vars[word]; isVar {
			named[word] = written
		}
	}
	for _, p := range s.Params {
		if p.Default != nil && s.takesFromVar(p) {
			named["default "+p.Name] = value.Format(p.Default)
		}
	}
	checksum := s.sum(uploads, inGit)
	return lockfile.Inputs{Rendered: map[string]string{"": checksum}, Vars: named}.Digest()[:16]
}

// textWith returns all in which the step may name a var, given some of its uploads.
func (s *Step) textWith(uploads []*Upload) (string, error) {
	text := slices.AppendSeq(append([]string{s.Script, s.When}, s.Vars...), maps.Values(s.Let))
	text = append(text, param.Names(s.Params)...)
	for _, v := range s.varying {
		text = append(text, v.Dest, v.Each)
	}
	for _, u := range uploads {
		if !u.Template {
			continue
		}
		source, err := u.open(s.local)
		if err != nil {
			return "", err
		}
		template, err := io.ReadAll(source)
		_ = source.Close()
		if err != nil {
			return "", err
		}
		text = append(text, string(template))
	}
	return strings.Join(text, " "), nil
}

// wholeVars matches where a template or an expression takes all of a host's vars, and not one by its name.
var wholeVars = regexp.MustCompile(`\.vars\s*[|)}-]`)

// InventoryReads returns what each repeatable step may read of an inventory, by name.
func (p *Program) InventoryReads() (map[string]inventory.Reads, error) {
	all := map[string]inventory.Reads{}
	for _, s := range p.Steps {
		if !s.Repeatable {
			continue
		}
		text, err := s.textWith(s.listed.uploads)
		if err != nil {
			return nil, &SpecError{s.Name, -1, err}
		}
		reads := inventory.Reads{
			Words: map[string]bool{}, AllVars: wholeVars.MatchString(text),
			AllHosts: s.namesFleet || slices.ContainsFunc(s.listed.uploads, (*Upload).readsHosts),
		}
		for word := range strings.FieldsFuncSeq(text, separatesWords) {
			reads.Words[word] = true
		}
		all[s.Name] = reads
	}
	return all, nil
}

func separatesWords(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}
