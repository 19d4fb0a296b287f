package config

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
)

// Override is a var that is given on the command line.
type Override struct {
	Name, Text string
	// written is set if it is from [rehearse] instead.
	written *document.Node
	// typed is set if it is a program's, and no text.
	typed any
}

// TypedOverride returns one that keeps its value's type. Text is as on the command line.
func TypedOverride(name string, given any) (Override, error) {
	vars, err := document.FromValues("vars", map[string]any{name: given})
	if err != nil {
		return Override{}, err
	} else if vars.Get(name) == nil {
		return Override{}, fmt.Errorf("the var %s is nil", name)
	}
	override := Override{Name: name, Text: value.Format(vars.Get(name).Data())}
	if vars.Get(name).Kind != document.Text {
		override.typed = vars.Get(name).Data()
	}
	return override, nil
}

// Check refuses what cannot be a var.
func (o Override) Check() error {
	if !new(checker).fits(o.Name, varName) || strings.Contains(o.Text, "\x00") {
		return fmt.Errorf("%.80q is not name=value, with a name of letters, digits and _", o.Name+"="+o.Text)
	}
	return cmp.Or(checkVarName(o.Name), checkKept(o.Name))
}

func (o Override) asVar() document.Var { return document.Var{Name: o.Name, Text: o.Text} }

// ListsAllVars reports whether no host can have a var that the file does not name.
func (f *File) ListsAllVars() bool {
	return !slices.ContainsFunc(f.root.List("collect"), func(stage *document.Node) bool {
		return strings.HasPrefix(stage.Text("type"), "gen/") && stage.Text("type") != "gen/list" && stage.Text("format") != string(inventory.Words)
	})
}

// CheckOverrides refuses a --var that replaces no var, and that neither the file, nor what
// it uploads, nor one of the given texts names. It is most likely mistyped.
func (f *File) CheckOverrides(hosts []inventory.Host, texts ...string) error {
	if unused, known := f.UnusedOverrides(hosts, texts...); len(unused) > 0 {
		for _, step := range f.everyStep() {
			if hides(step, unused[0]) {
				return fmt.Errorf("%s %s would change nothing, since the with of step %s gives that param; move it from there to [vars]", option.Var, unused[0], step.Text("name"))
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
		for name, value := range table.Entries {
			if !value.Undeclared {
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
	return valueMentions(f.root, name) || f.hasParam(name) || slices.ContainsFunc(f.scripts, func(s script) bool { return !hides(s.step, name) && inText(s.text) }) ||
		slices.ContainsFunc(f.fileEntries(), func(file *document.Node) bool { return f.sourceHas(file.Text("src"), inText) })
}

// hides reports whether a step has a var's name in its with, and so never sees that var.
func hides(n *document.Node, name string) bool {
	return n.Get("use") != nil && n.Get("with").Get(name) != nil
}

func valueMentions(n *document.Node, name string) bool {
	if hides(n, name) {
		return false
	}
	inside := func(part *document.Node) bool { return valueMentions(part, name) }
	return !n.Undeclared && shellvar.Mentions(n.AsText(), name) ||
		slices.ContainsFunc(n.Children(), inside)
}

// fileEntries returns those of all the steps.
func (f *File) fileEntries() (files []*document.Node) {
	for _, step := range f.everyStep() {
		files = append(files, step.List("files")...)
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
