package config

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet/internal/document"
)

var update = flag.Bool("update", false, "rewrite the tables of keys in docs/")

func TestManual(t *testing.T) {
	marked := regexp.MustCompile(`(?s)<!-- keys: (\w+) -->\n.*?<!-- end -->`)
	tables, shown := referenceTables(), map[string]bool{}
	for _, path := range glob(t, "../../../docs/reference/*.md") {
		page := read(t, path)
		fresh := marked.ReplaceAllStringFunc(page, func(block string) string {
			name := marked.FindStringSubmatch(block)[1]
			shown[name] = true
			return "<!-- keys: " + name + " -->\n" + tables[name] + "<!-- end -->"
		})
		if *update && fresh != page {
			require.NoError(t, os.WriteFile(path, []byte(fresh), 0o644))
		} else {
			assert.Equal(t, fresh, page, "%s is stale; run: make docs", path)
		}
	}
	assert.Equal(t, slices.Sorted(maps.Keys(tables)), slices.Sorted(maps.Keys(shown)), "every table is on some page")
}

// referenceTables returns the manual's tables of keys, in Markdown, by name.
func referenceTables() map[string]string {
	tables := map[string]string{}
	for _, section := range sections() {
		if section.shape.variants == nil {
			tables[section.id] = markdownTable(section.shape.fields)
		}
		for _, each := range section.shape.variants {
			own := slices.DeleteFunc(slices.Clone(each.fields), func(f field) bool { return slices.ContainsFunc(ofEveryGenerator, f.sameName) })
			tables[section.id] += fmt.Sprintf("\n**`%s`** %s\n\n%s", each.name, each.doc, markdownList(own))
		}
	}
	tables["collect"] += "\nEvery generator also takes these:\n\n" + markdownList(ofEveryGenerator)
	return tables
}

var ofEveryGenerator = []field{hostVars, hostGroups, hostManage}

func (f field) sameName(other field) bool { return f.name == other.name }

func markdownTable(fields []field) string {
	var text strings.Builder
	text.WriteString("| key | type; default | meaning |\n|---|---|---|\n")
	for _, f := range fields {
		fmt.Fprintf(&text, "| `%s` | %s | %s |\n", f.name, f.typeAndDefault(), f.doc)
	}
	return text.String()
}

func markdownList(fields []field) string {
	var text strings.Builder
	for _, f := range fields {
		fmt.Fprintf(&text, "- `%s` (%s): %s\n", f.name, f.typeAndDefault(), f.doc)
	}
	return text.String()
}

func (f field) typeAndDefault() string {
	switch {
	case f.required:
		return f.shape.title() + "; required"
	case f.fallback != nil:
		return fmt.Sprintf("%s; `%#v`", f.shape.title(), f.fallback)
	case f.usual != "":
		return f.shape.title() + "; " + f.usual
	}
	return f.shape.title()
}

func (s *shape) title() string {
	switch {
	case s.words != nil:
		return "`" + strings.Join(s.words, "`, `") + "`"
	case s.kind == document.List:
		return "list of " + s.item.title() + "s"
	}
	return cmp.Or(s.name, "table")
}
