package config

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/shellvar"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/inventory"
)

// meantAsText finds the numbers that may be a version or a file's mode.
var meantAsText = regexp.MustCompile(`^(\d+\.\d+|0o\d+)$`)

// ChangedValues warns of the vars and secrets that steps do not get as they were written.
func (f *File) ChangedValues() (warnings Error) {
	for _, table := range f.varTables() {
		for name, value := range table.entries {
			if _, overridden := f.overrides[name]; overridden {
				continue
			}
			value.eachScalar(name, func(path string, number *node) {
				if !meantAsText.MatchString(number.spelling) {
					return
				}
				if printed := (inventory.Vars{name: number.value}).Env()[name]; printed != number.spelling {
					warnings.add(number.at, "%s is the number %s, which steps and templates get as %s; write %[3]s, or put it in quotes to keep its spelling",
						path, number.spelling, printed)
				}
			})
		}
	}
	for name, value := range f.root.get("vars").entries {
		if key := value.meantSource(); key != "" {
			warnings.add(value.at, "%s is a table with the key %q, and steps get it as JSON; for a source, write %s", name, value.keys[0], key)
		}
	}
	checkKept := func(name string, at Position) {
		if err := shellvar.CheckKept(name); err != nil {
			warnings.add(at, "%w, so only templates get this value; give it another name", err)
		}
	}
	for _, table := range append(f.varTables(), f.root.get("secrets")) {
		for name, value := range table.entries {
			checkKept(name, value.at)
		}
	}
	for _, name := range f.Supplied {
		checkKept(name, f.root.at)
	}
	return warnings.sorted()
}

// ListsAllVars reports whether no host can have a var that the file does not name.
func (f *File) ListsAllVars() bool {
	return !slices.ContainsFunc(f.root.list("collect"), func(stage *node) bool {
		return strings.HasPrefix(stage.text("type"), "gen/") && stage.text("type") != "gen/list" && stage.text("format") != string(inventory.Words)
	})
}

// IdleOverrides warns of each --var that replaces no var, and that neither the
// file, nor what it uploads, nor the given script names.
func (f *File) IdleOverrides(hosts []inventory.Host, script string) (warnings []string) {
	if len(f.overrides) == 0 {
		return nil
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
		if !known[name] && !shellvar.Mentions(script, name) && !f.root.mentions(name) && !f.uploadsMention(name) && !f.requiredUses(name) {
			warnings = append(warnings, fmt.Sprintf("%s %s replaces no var, and nothing in %s names it%s",
				option.Var, name, f.Path, suggest.Hint(name, slices.Sorted(maps.Keys(known)))))
		}
	}
	return warnings
}

func (n *node) mentions(name string) bool {
	inside := func(part *node) bool { return part.mentions(name) }
	return !n.undeclared && shellvar.Mentions(valueOf[string](n), name) ||
		slices.ContainsFunc(n.items, inside) || slices.ContainsFunc(slices.Collect(maps.Values(n.fields)), inside)
}

func (f *File) uploadsMention(name string) bool {
	for _, step := range f.root.get("provision").list("cmds") {
		if slices.ContainsFunc(step.list("files"), func(file *node) bool { return f.sourceMentions(file.text("src"), name) }) {
			return true
		}
	}
	return false
}

// sourceMentions looks into a file or a folder. What is not text names nothing.
func (f *File) sourceMentions(source, name string) bool {
	if info, err := f.folder().Stat(source); err != nil || source == "" {
		return false
	} else if !info.IsDir() {
		text, err := readText(f.folder(), source)
		return err == nil && shellvar.Mentions(text, name)
	}
	entries, _ := f.folder().ReadDir(source) // Compile reports one that cannot be read
	for _, entry := range entries {
		if (entry.IsDir() || entry.Type().IsRegular()) && f.sourceMentions(path.Join(source, entry.Name()), name) {
			return true
		}
	}
	return false
}
