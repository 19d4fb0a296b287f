package site

import (
	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/tree"
)

// decoys are defaults in [vars] that must always be overridden.
var decoys = tree.Table{
	"motd": tree.Text("decoy"), "workers": tree.Int(99), "ratio": tree.Fraction("9.9"),
	"ports": tree.List{tree.Int(99)}, "admin": tree.Table{"name": tree.Text("decoy")},
}

// inventoryVars are the shared vars that the inventory has to give.
type inventoryVars struct {
	// generator go in a generator's vars, and own among each host's own values.
	generator, own tree.Table
}

// vars returns [vars], and leaves the rest to flags and to the inventory.
func (w *writer) vars() (tree.Table, inventoryVars) {
	vars, given := tree.Table{}, inventoryVars{tree.Table{}, tree.Table{}}
	for _, name := range SharedNames {
		value, decoy := w.Shared[name], decoys[name]
		if truth, ok := value.(tree.Bool); ok {
			decoy = !truth
		}
		switch origin := w.origin(name); origin {
		case "vars":
			vars[name] = value
		case "flag":
			vars[name] = tree.Default{Node: decoy}
			if w.inCUE() { // which has its own words for a boolean
				w.Flags = append(w.Flags, "--var", name+"="+tree.Plain(value))
			} else {
				w.Flags = append(w.Flags, "--var", name+"="+w.untyped(name, value))
			}
		case "generator":
			vars[name], given.generator[name] = decoy, value
		case "host":
			vars[name], given.own[name] = decoy, value
		default:
			vars[name] = w.source(name, w.untyped(name, value), origin)
		}
	}
	return vars, given
}

// origin says where a shared var comes from.
func (s *Site) origin(name string) string {
	if !s.Spelling.Chance("moves "+name, 45) {
		return "vars"
	}
	origins := []string{"flag", "generator", "host", "flag", "generator", "host"}
	if kind := s.Shared[name].Type(); kind != "array" && kind != "object" { // a source gives only text
		origins = append(origins, "env", "file", "env", "file", "cmd")
	}
	return dice.Pick(s.Spelling, "origin of "+name, origins...)
}

// ExportFlags gives an exported script the shared vars that would come from the inventory.
func (s *Site) ExportFlags() (flags []string, possible bool) {
	for _, name := range SharedNames {
		if origin := s.origin(name); origin == "generator" || origin == "host" {
			flags = append(flags, "--var", name+"="+tree.Plain(s.Shared[name]))
		}
	}
	return flags, flags == nil || !s.inCUE()
}

// untyped writes a value where there are no types, as in a cell.
func (w *writer) untyped(name string, value tree.Node) string {
	switch truth, isBool := value.(tree.Bool); {
	case !isBool:
		return tree.Plain(value)
	case bool(truth):
		return dice.Pick(w.Spelling, "true of "+name, "true", "TRUE", "yes", "1")
	}
	return dice.Pick(w.Spelling, "false of "+name, "false", "FALSE", "no", "0")
}

// source puts text where a source of that kind finds it, and returns the source.
func (w *writer) source(name, text, kind string) tree.Table {
	if kind == "env" {
		w.Env["STORY_"+name] = text
		return tree.Table{kind: tree.Text("STORY_" + name)}
	}
	path := "sources/" + name
	w.Sources[path] = Source{Text: text + "\n", Private: true}
	if kind == "cmd" {
		return tree.Table{kind: tree.Text("cat " + path)}
	}
	return tree.Table{kind: tree.Text(path)}
}
