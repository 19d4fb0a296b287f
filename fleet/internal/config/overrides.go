package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/inventory"
)

// ListsAllVars reports whether no host can have a var that the file does not name.
func (f *File) ListsAllVars() bool {
	return !slices.ContainsFunc(f.root.list("collect"), func(stage *node) bool {
		return strings.HasPrefix(stage.text("type"), "gen/") && stage.text("type") != "gen/list" && stage.text("format") != string(inventory.Words)
	})
}

// CheckOverrides refuses a --var that replaces no var, and that neither the file, nor what
// it uploads, nor one of the given texts names. It is most likely mistyped.
func (f *File) CheckOverrides(hosts []inventory.Host, texts ...string) error {
	if unused, known := f.UnusedOverrides(hosts, texts...); len(unused) > 0 {
		for _, step := range f.everyStep() {
			if step.hides(unused[0]) {
				return fmt.Errorf("%s %s would change nothing, since the with of step %s gives that param; move it from there to [vars]", option.Var, unused[0], step.text("name"))
			}
		}
		return UnusedOverrideError(unused[0], f.Path, known)
	}
	return nil
}

// UnusedOverrideError says that a --var means nothing to a file or an estate, which has the known vars.
func UnusedOverrideError(name, where string, known []string) error {
	return fmt.Errorf("%s %s replaces no var, and nothing in %s names it%s\nif a program reads it from its environment, give it a default in [vars]",
		option.Var, name, where, suggest.Hint(name, known))
}

// UnusedOverrides returns all that CheckOverrides would refuse, and the vars that there are. Both are sorted.
func (f *File) UnusedOverrides(hosts []inventory.Host, texts ...string) (unused, vars []string) {
	if len(f.overrides) == 0 {
		return nil, nil
	}
	known := map[string]bool{}
	for _, table := range f.varTables() {
		for name, value := range table.entries {
			if !value.undeclared {
				known[name] = true
			}
		}
	}
	for _, host := range hosts {
		for name := range host.Vars {
			known[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.overrides)) {
		if !known[name] && !shellvar.Mentions(strings.Join(texts, "\n"), name) && !f.mentions(name) && !f.requiredUses(name) {
			unused = append(unused, name)
		}
	}
	return unused, slices.Sorted(maps.Keys(known))
}

func (f *File) mentions(name string) bool {
	inText := func(text string) bool { return shellvar.Mentions(text, name) }
	return f.root.mentions(name) || f.hasParam(name) || slices.ContainsFunc(f.scripts, func(s script) bool { return !s.step.hides(name) && inText(s.text) }) ||
		slices.ContainsFunc(f.fileEntries(), func(file *node) bool { return f.sourceHas(file.text("src"), inText) })
}

// hides reports whether a step has a var's name in its with, and so never sees that var.
func (n *node) hides(name string) bool { return n.get("use") != nil && n.get("with").get(name) != nil }

func (n *node) mentions(name string) bool {
	if n.hides(name) {
		return false
	}
	inside := func(part *node) bool { return part.mentions(name) }
	return !n.undeclared && shellvar.Mentions(valueOf[string](n), name) ||
		slices.ContainsFunc(n.items, inside) || slices.ContainsFunc(slices.Collect(maps.Values(n.fields)), inside)
}

// fileEntries returns those of all the steps.
func (f *File) fileEntries() (files []*node) {
	for _, step := range f.everyStep() {
		files = append(files, step.list("files")...)
	}
	return files
}

// sourceHas looks for a text in a file or a folder.
func (f *File) sourceHas(source string, wanted func(text string) bool) bool {
	if info, err := f.folder().Stat(source); err != nil || source == "" {
		return false
	} else if !info.IsDir() {
		text, err := readText(f.folder(), source)
		return err == nil && wanted(text)
	}
	entries, _ := f.folder().ReadDir(source) // Compile reports one that cannot be read
	for _, entry := range entries {
		if (entry.IsDir() || entry.Type().IsRegular()) && f.sourceHas(path.Join(source, entry.Name()), wanted) {
			return true
		}
	}
	return false
}
