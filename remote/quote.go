package remote

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/remote/internal/shellword"
)

// Quote returns the words as a POSIX shell reads them back, whatever they
// hold. No shell word can hold a NUL byte.
func Quote(words ...string) string { return shellword.Quote(words...) }

// Env is a set of environment variables. Those that CheckVariable refuses are
// left out wherever it is used.
type Env map[string]string

// longestVariable is Linux's limit on NAME=value. Beyond it, no program starts.
const longestVariable = 128<<10 - 1

// CheckVariable says why a variable cannot be given to a shell and its programs.
func CheckVariable(name, value string) error {
	switch {
	case !shellword.IsName(name):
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
