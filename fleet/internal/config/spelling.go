package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/value"
)

var (
	// meantAsText finds the numbers that may be a version or a file's mode.
	meantAsText = regexp.MustCompile(`^(\d+\.\d+|0o\d+)$`)
	// plainFloat finds those that are often written so, and do no harm until they are printed.
	plainFloat = regexp.MustCompile(`^(\d+\.0+|0\.\d+)$`)
	// templateAction has the first word of an action, and the rest.
	templateAction = regexp.MustCompile(`(?s)\{\{-?\s*(\w*)(.*?)\}\}`)
)

// checkSpelling refuses the vars that steps would not get as they were written.
func (b *builder) checkSpelling() {
	for _, table := range b.varTables() {
		for name, written := range table.Entries {
			if _, overridden := b.overrides[name]; overridden {
				continue
			}
			written.EachScalar(name, func(path string, number *document.Node) { b.checkNumber(name, path, number) })
			if key := meantSource(written); key != "" {
				b.pitfalls.Add(written.At, "%s is a table whose only key, %q, looks like a slip for %s; for a source, write that in [vars], and for a table of data, rename the key or add another",
					name, written.Names()[0], key)
			}
		}
	}
}

func (b *builder) checkNumber(name, path string, number *document.Node) {
	if err := misspelt(path, number); err != nil && (!plainFloat.MatchString(number.Spelling) || b.mayPrint(name)) {
		b.pitfalls.Add(number.At, "%w", err)
	}
}

// misspelt returns an error for a number that may be meant as text, and would be printed otherwise than it is written.
func misspelt(path string, number *document.Node) error {
	if !meantAsText.MatchString(number.Spelling) || value.Format(number.Value) == number.Spelling {
		return nil
	}
	return fmt.Errorf("%s is the number %s, which steps and templates would get as %s; write %[3]s, or %[4]q to keep its spelling",
		path, number.Spelling, value.Format(number.Value), strings.Replace(number.Spelling, "0o", "0", 1))
}

// mayPrint reports whether a script, a let or a template reads a var, other than in a condition.
func (f *File) mayPrint(name string) bool {
	inStep := func(step *document.Node) bool {
		return slices.Contains(step.Texts("vars"), name) || step.Get("let") != nil && valueMentions(step.Get("let"), name)
	}
	inTemplate := func(text string) bool {
		return slices.ContainsFunc(templateAction.FindAllStringSubmatch(text, -1), func(action []string) bool {
			return action[1] != "if" && action[1] != "else" && shellvar.Mentions(action[2], name)
		})
	}
	return slices.ContainsFunc(f.scripts, func(s script) bool { return slices.Contains(shellvar.Read(s.text), name) }) ||
		slices.ContainsFunc(f.everyStep(), inStep) || f.hasParam(name) ||
		slices.ContainsFunc(f.fileEntries(), func(file *document.Node) bool {
			return file.Boolean("template") && (inTemplate(file.Text("content")) || inTemplate(file.Text("dest")) || shellvar.Mentions(file.Text("each"), name) || f.sourceHas(file.Text("src"), inTemplate))
		})
}
