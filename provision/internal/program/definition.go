package program

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/lockfile"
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
	text := slices.AppendSeq(append([]string{s.Script, s.When}, s.Vars...), maps.Values(s.Let))
	var files []lockfile.File
	for _, u := range s.Uploads {
		if u.inline == nil && !inGit(u.Path) {
			continue
		}
		files = append(files, u.File)
		if !u.Template {
			continue
		}
		source, err := u.open(s.local)
		if err != nil {
			return ""
		}
		template, err := io.ReadAll(source)
		_ = source.Close()
		if err != nil {
			return ""
		}
		text = append(text, string(template))
	}
	named := map[string]string{}
	for word := range strings.FieldsFuncSeq(strings.Join(text, " "), separatesWords) {
		if value, isVar := vars[word]; isVar {
			named[word] = value
		}
	}
	checksum := s.sum(files, s.removals(inGit))
	return lockfile.Inputs{Rendered: map[string]string{"": checksum}, Vars: named}.Digest()[:16]
}

func separatesWords(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}
