package config

import (
	"slices"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lists"
)

// NamedPath is a local file or folder that the file reads.
type NamedPath struct {
	Position
	// Key is the one that names it, such as src.
	Key, Path string
	// ForStep is false for what only some runs read: an inventory, or the file of a var or secret.
	ForStep bool
}

// NamedPaths returns all that the file names, but for the files that it requires.
func (f *File) NamedPaths() (paths []NamedPath) {
	add := func(table *document.Node, key string, forStep bool) {
		if path := table.Text(key); path != "" {
			paths = append(paths, NamedPath{table.Get(key).At, key, path, forStep})
		}
	}
	for _, stage := range f.root.List("collect") {
		add(stage, "path", false)
	}
	for _, table := range []string{"vars", "secrets"} {
		for _, value := range f.root.Get(table).Entries {
			add(value, "file", false)
		}
	}
	for step, table := range f.stepTables {
		add(table, "use", true)
		add(table, "script", true)
		for i := range step.Files {
			add(table.List("files")[i], "src", true)
		}
	}
	return append(paths, f.embedded...)
}

// OwnNames returns what messages call the file's parts by: names, and local and remote paths.
func (f *File) OwnNames() (names, paths []string) {
	provision := f.root.Get("provision")
	names = append(slices.Concat(f.ownVarNames(), f.Supplied), provision.Text("gen"), provision.Text("layer"), f.root.Get("ssh").Text("user"))
	for _, table := range []string{"secrets", "query", "test", "task"} {
		names = append(names, f.root.Get(table).Names()...)
	}
	for _, step := range f.everyStep() {
		names = append(append(names, step.Text("name")), slices.Concat(step.Get("let").Names(), f.paramNames(step))...)
	}
	paths = append(lists.Map(f.NamedPaths(), func(named NamedPath) string { return named.Path }), f.Path, provision.Text("state_dir"))
	for _, file := range f.fileEntries() {
		names, paths = append(names, asText(file.Get("owner")), asText(file.Get("group"))), append(paths, file.Text("dest"))
	}
	return names, paths
}
