package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
)

// This file is about the vars that are lists and tables, whose contents are the user's own.

func sourceKeys() []string {
	return lists.Map(sourceShape.fields, func(f field) string { return f.name })
}

// sourceKey returns the first of a table's keys that is a source's, or "".
func (n *node) sourceKey() string {
	if i := slices.IndexFunc(n.keys, func(key string) bool { return slices.Contains(sourceKeys(), key) }); i >= 0 {
		return n.keys[i]
	}
	return ""
}

func (n *node) isSource() bool { return n.sourceKey() != "" }

func (n *node) isData() bool {
	return n != nil && (n.kind == listKind || n.kind == tableKind && !n.isSource())
}

// data returns a value with the types that JSON gives an inventory's vars.
func (n *node) data() any {
	switch n.kind {
	case listKind:
		return lists.Map(n.items, (*node).data)
	case tableKind:
		table := make(map[string]any, len(n.keys))
		for key, value := range n.entries {
			table[key] = value.data()
		}
		return table
	default:
		return n.value
	}
}

// eachScalar visits the strings, numbers and booleans in a value.
func (n *node) eachScalar(path string, visit func(path string, scalar *node)) {
	for i, item := range n.items {
		item.eachScalar(fmt.Sprintf("%s[%d]", path, i), visit)
	}
	for key, value := range n.entries {
		value.eachScalar(path+"."+key, visit)
	}
	if n.value != nil {
		visit(path, n)
	}
}

// checkVarTable tells a source from a table of data. A table that is partly a source
// is neither: guessing would run a command, or send its text in place of its output.
func (c *checker) checkVarTable(n *node, maySource bool, path string) {
	other := slices.IndexFunc(n.keys, func(key string) bool { return !slices.Contains(sourceKeys(), key) })
	switch key := n.sourceKey(); {
	case key == "":
		c.checkData(n, path, 0)
	case !maySource:
		c.mistakes.add(n.get(key).at, "%s has %s, which is a key of a source, and only [vars] takes sources; if the table is data, rename that key", path, key)
	case other >= 0:
		c.mistakes.add(n.get(n.keys[other]).at, "unknown key %.120q in %s, which %s makes a source; a source has no other key, and a table of data has none of env, file and cmd; if it is data, rename that key",
			n.keys[other], path, key)
	default:
		c.check(n, sourceShape, path)
	}
}

func (c *checker) checkData(n *node, path string, depth int) {
	switch {
	case depth > deepestNesting:
		c.mistakes.add(n.at, "%.120s: %w", path, errTooDeep)
	case n.kind == listKind:
		for i, item := range n.items {
			c.checkData(item, fmt.Sprintf("%.200s[%d]", path, i), depth+1)
		}
	case n.kind == tableKind:
		for key, value := range n.entries {
			c.checkData(value, fmt.Sprintf("%.200s.%s", path, key), depth+1)
		}
	default:
		c.check(n, generatorVar, path)
	}
}

// meantSource returns the key of a source that a table's only key is a slip for, or "".
func (n *node) meantSource() string {
	if !n.isData() || len(n.keys) != 1 || n.get(n.keys[0]).kind != textKind {
		return ""
	}
	written := strings.Replace(strings.ToLower(n.keys[0]), "command", "cmd", 1)
	for _, key := range sourceKeys() {
		shuffled := slices.Equal(slices.Sorted(slices.Values([]byte(written))), slices.Sorted(slices.Values([]byte(key))))
		if shuffled || levenshtein.ComputeDistance(written, key) <= 1 {
			return key
		}
	}
	return ""
}

// dataOverride reads a --var as JSON, if the file has a list or a table of that name.
func (b *builder) dataOverride(override Override) (value any, isData bool) {
	for _, table := range b.varTables() {
		if declared := table.get(override.Name); declared.isData() {
			value, err := jsonvalue.ParseLike(declared.data(), override.Text)
			if err != nil {
				b.mistakes.add(declared.at, "%s %s: %w", option.Var, override.Name, err)
			}
			return value, true
		}
	}
	return nil, false
}
