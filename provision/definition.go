package provision

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/lockfile"
)

// Definitions returns the [lockfile.Step.Definition] of the repeatable steps, by
// name, given what the file says of each var. A step with a source that no commit
// could hold has none.
func (p *Program) Definitions(vars map[string]string) map[string]string {
	definitions := map[string]string{}
	for _, s := range p.steps {
		if s.Repeatable && !slices.ContainsFunc(s.Files, func(f File) bool { return filepath.IsAbs(f.Source) || strings.HasPrefix(f.Source, "~") }) {
			definitions[s.Name] = s.define(vars)
		}
	}
	return definitions
}

func (s *step) define(vars map[string]string) string {
	text := []string{s.Script}
	for _, u := range s.uploads {
		if u.template == nil {
			continue
		}
		source, err := s.local.Open(u.path)
		if err != nil {
			return ""
		}
		template, err := io.ReadAll(source)
		if _ = source.Close(); err != nil {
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
	return lockfile.Inputs{Rendered: map[string]string{"": s.checksum}, Vars: named}.Digest()[:16]
}

func separatesWords(r rune) bool {
	return r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}
