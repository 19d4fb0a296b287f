package value

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sub/sub/internal/suggest"
)

// Names are the vars and groups that an inventory knows of, on any host. A name that
// is not among them is most likely mistyped. The zero value knows none.
type Names struct {
	vars   nameTree
	groups map[string]bool
}

// nameTree holds a table's keys. That of a value which is no table is nil.
type nameTree map[string]nameTree

func (t nameTree) add(table map[string]any) {
	for name, v := range table {
		below, known := t[name]
		switch inner, isTable := v.(map[string]any); {
		case isTable && !known:
			t[name] = nameTree{}
			t[name].add(inner)
		case isTable && below != nil:
			below.add(inner)
		case !known || below != nil:
			t[name] = nil
		}
	}
}

// Add learns of some vars, and of some groups.
func (n *Names) Add(vars map[string]any, groups []string) {
	if n.vars == nil {
		n.vars, n.groups = nameTree{}, map[string]bool{}
	}
	n.vars.add(vars)
	for _, group := range groups {
		n.groups[group] = true
	}
}

// Join learns all that another knows, which may be nil.
func (n *Names) Join(other *Names) {
	if other != nil {
		n.Add(other.vars.sample(), slices.Collect(maps.Keys(other.groups)))
	}
}

// sample returns a table that has these names.
func (t nameTree) sample() map[string]any {
	table := make(map[string]any, len(t))
	for name, below := range t {
		table[name] = true
		if below != nil {
			table[name] = below.sample()
		}
	}
	return table
}

// MissingVar returns how much of a path, a var's name and then keys within it, ends in the first
// name that is not known, and a hint at a known one. It returns no path if all are known.
func (n *Names) MissingVar(path []string) (missing []string, hint string) {
	table := n.vars
	for i, name := range path {
		below, known := table[name]
		if !known {
			return path[:i+1], suggest.Hint(name, slices.Sorted(maps.Keys(table)))
		} else if table = below; table == nil {
			break
		}
	}
	return nil, ""
}

// CheckGroup refuses a group that no host is in.
func (n *Names) CheckGroup(name string) error {
	if n.groups[name] {
		return nil
	}
	return fmt.Errorf("no host is in the group %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(n.groups))))
}
