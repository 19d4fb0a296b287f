package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// WrittenVars returns, for each name, what the file itself says of it: in [vars],
// in a file that a var is read from and that counts, and in [[collect]]. It runs nothing.
func (f *File) WrittenVars(counts func(path string) bool) map[string]string {
	said := map[string][]string{}
	var gather func(*node)
	gather = func(n *node) {
		for name, value := range n.entries {
			said[name] = append(said[name], value.canonical())
			gather(value)
		}
		for _, item := range n.items {
			gather(item)
		}
	}
	for _, stage := range f.root.list("collect") {
		gather(stage)
	}
	for name, value := range f.root.get("vars").entries {
		said[name] = append(said[name], value.canonical(), f.textBeside(value.text("file"), counts))
	}
	written := make(map[string]string, len(said))
	for name, values := range said {
		slices.Sort(values)
		written[name] = fmt.Sprintf("%q", slices.Compact(values))
	}
	return written
}

// textBeside returns a plain file that may be in git with this one, or "".
func (f *File) textBeside(path string, counts func(path string) bool) string {
	if path == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~") || !counts(path) {
		return ""
	}
	if info, err := f.folder().Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := readText(f.folder(), path) // Scope reports it
	return text
}

// canonical is the same for equal values, wherever they were written.
func (n *node) canonical() string {
	parts := []string{fmt.Sprint(n.value)}
	for _, item := range n.items {
		parts = append(parts, item.canonical())
	}
	for _, key := range slices.Sorted(slices.Values(n.keys)) {
		parts = append(parts, key, n.fields[key].canonical())
	}
	return fmt.Sprintf("%q", parts)
}
