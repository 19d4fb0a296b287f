package remote

import (
	"maps"
	"slices"
	"strings"
)

// Quote returns the words as a POSIX shell reads them back, whatever they
// hold. No shell word can hold a NUL byte.
func Quote(words ...string) string {
	var quoted strings.Builder
	for i, word := range words {
		if i > 0 {
			quoted.WriteByte(' ')
		}
		if word != "" && !strings.ContainsFunc(word, needsQuotes) {
			quoted.WriteString(word)
			continue
		}
		quoted.WriteByte('\'')
		quoted.WriteString(strings.ReplaceAll(word, "'", `'\''`))
		quoted.WriteByte('\'')
	}
	return quoted.String()
}

func needsQuotes(r rune) bool {
	return !isNameChar(r) && !strings.ContainsRune("./:@,+-", r)
}

func isNameChar(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// Env is a set of environment variables. Names that a shell cannot hold are
// left out wherever it is used.
type Env map[string]string

func (e Env) names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e)), func(name string) bool {
		return name == "" || '0' <= name[0] && name[0] <= '9' ||
			strings.ContainsFunc(name, func(r rune) bool { return !isNameChar(r) })
	})
}

// List returns the variables as NAME=value, sorted.
func (e Env) List() []string {
	list := e.names()
	for i, name := range list {
		list[i] = name + "=" + e[name]
	}
	return list
}

// Export returns a shell command that exports the variables. It is a built-in,
// so no value shows in a process list.
func (e Env) Export() string {
	list := e.List()
	if len(list) == 0 {
		return ":"
	}
	return "export " + Quote(list...)
}
