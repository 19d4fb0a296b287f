package tree

import (
	"fmt"
	"regexp"
	"strings"
)

func bare(name string) string { return name }

var (
	toml = syntax{comma: ", ", assign: " = ", key: bare, text: tomlText}
	cue  = syntax{comma: ", ", assign: ": ", key: quote, text: quote, marksDefaults: true}
)

func tomlText(text string) string {
	switch {
	case strings.Contains(text, "\n") && !strings.Contains(text, "'''"):
		return "'''\n" + text + "'''"
	case strings.Contains(text, `"`) && !strings.ContainsAny(text, "'\n"):
		return "'" + text + "'"
	}
	return quote(text)
}

// sections matches the keys that TOML gives a heading, and CUE several lines.
var sections = regexp.MustCompile(`^(ssh|collect|vars|secrets|query|test|estate|provision(\.rollout|\.cmds)?|task(\.\w+(\.cmds)?)?)$`)

// TOML writes a whole file.
func TOML(file Table) string { return strings.TrimSpace(tomlSection("", file)) + "\n" }

func tomlSection(prefix string, table Table) string {
	var own, below strings.Builder
	for _, name := range table.names() {
		path := prefix + name
		if !sections.MatchString(path) {
			fmt.Fprintf(&own, "%s = %s\n", name, toml.inline(table[name]))
			continue
		}
		heading, items := "["+path+"]", List{table[name]}
		if list, ok := table[name].(List); ok {
			heading, items = "["+heading+"]", list
		}
		for _, item := range items {
			section, _ := item.(Table)
			fmt.Fprintf(&below, "\n%s\n%s", heading, tomlSection(path+".", section))
		}
	}
	return own.String() + below.String()
}

// CUE writes a whole file.
func CUE(file Table) string { return cueSection("", file) }

func cueSection(prefix string, table Table) string {
	var text strings.Builder
	indent := strings.Repeat("\t", strings.Count(prefix, "."))
	for _, name := range table.names() {
		value := cue.inline(table[name])
		if sections.MatchString(prefix + name) {
			switch section := table[name].(type) {
			case Table:
				value = "{\n" + cueSection(prefix+name+".", section) + indent + "}"
			case List:
				value = "[\n"
				for _, item := range section {
					value += indent + "\t" + cue.inline(item) + ",\n"
				}
				value += indent + "]"
			}
		}
		fmt.Fprintf(&text, "%s%s: %s\n", indent, name, value)
	}
	return text.String()
}
