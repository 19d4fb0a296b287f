package minify

import (
	"regexp"
	"slices"
	"strings"
)

// function matches a definition that starts a line, and ends on it or with a bracket that starts another.
var function = regexp.MustCompile(`(?m)^(\w+)\(\) (?:\{ .*\}|[{(]\n(?s:.*?)\n[})].*)\n`)

// Used is Shell for scripts that run together, and also drops the functions that nothing
// names: not the caller, no line outside a function, and no function that stays. Those
// in never are dropped even so, and must not be reached.
func Used(scripts []string, caller string, never ...string) []string {
	bodies, used := map[string]string{}, map[string]bool{}
	unread := []string{caller}
	for _, script := range scripts {
		for _, found := range function.FindAllStringSubmatch(script, -1) {
			bodies[found[1]] += Shell(found[0])
		}
		unread = append(unread, Shell(function.ReplaceAllString(script, "")))
	}
	for i := 0; i < len(unread); i++ {
		for word := range strings.FieldsFuncSeq(unread[i], separatesNames) {
			if body, defined := bodies[word]; defined && !used[word] && !slices.Contains(never, word) {
				used[word], unread = true, append(unread, body)
			}
		}
	}
	var kept []string
	for _, script := range scripts {
		kept = append(kept, Shell(function.ReplaceAllStringFunc(script, func(definition string) string {
			if name, _, _ := strings.Cut(definition, "("); !used[name] {
				return ""
			}
			return definition
		})))
	}
	return kept
}

func separatesNames(r rune) bool { return r != '_' && (r < 'a' || r > 'z') }
