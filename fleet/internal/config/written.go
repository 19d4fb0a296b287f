package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
)

// WrittenVars returns, for each name, what the file itself says of it: in [vars],
// in a file that a var is read from and that counts, and in [[collect]]. It runs nothing.
func (f *File) WrittenVars(counts func(path string) bool) map[string]string {
	said := map[string][]string{}
	var gather func(*document.Node)
	gather = func(n *document.Node) {
		for name, value := range n.Entries {
			said[name] = append(said[name], value.Canonical())
			gather(value)
		}
		for _, item := range n.Items {
			gather(item)
		}
	}
	for _, stage := range f.root.List("collect") {
		gather(stage)
	}
	for name, value := range f.root.Get("vars").Entries {
		said[name] = append(said[name], value.Canonical(), f.textBeside(value.Text("file"), counts))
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
