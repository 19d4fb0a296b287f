package remote

import (
	"fmt"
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

// Env is a set of environment variables. Those that CheckVariable refuses are
// left out wherever it is used.
type Env map[string]string

// longestVariable is Linux's limit on NAME=value. Beyond it, no program starts.
const longestVariable = 128<<10 - 1

// CheckVariable says why a variable cannot be given to a shell and its programs.
func CheckVariable(name, value string) error {
	switch {
	case name == "" || '0' <= name[0] && name[0] <= '9' || strings.ContainsFunc(name, func(r rune) bool { return !isNameChar(r) }):
		return fmt.Errorf("%q cannot be the name of a variable", name)
	case slices.Contains([]string{"UID", "EUID", "PPID", "BASHOPTS", "SHELLOPTS", "BASH_VERSINFO"}, name):
		return fmt.Errorf("%s is read-only in bash", name)
	case len(name)+1+len(value) > longestVariable:
		return fmt.Errorf("%s is longer than the limit of 128 KiB for an environment variable", name)
	}
	return nil
}

func (e Env) names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e)), func(name string) bool { return CheckVariable(name, e[name]) != nil })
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
