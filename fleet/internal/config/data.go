package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
)

// This file is about the vars that are lists and tables, whose contents are the user's own.

func sourceKeys() []string {
	return lists.Map(sourceShape.fields, func(f field) string { return f.name })
}

// sourceKey returns the first of a table's keys that is a source's, or "".
func sourceKey(n *document.Node) string {
	if i := slices.IndexFunc(n.Names(), func(key string) bool { return slices.Contains(sourceKeys(), key) }); i >= 0 {
		return n.Names()[i]
	}
	return ""
}

func isSource(n *document.Node) bool { return sourceKey(n) != "" }

func isData(n *document.Node) bool {
	return n != nil && (n.Kind == document.List || n.Kind == document.Table && !isSource(n))
}

// checkVarTable tells a source from a table of data. A table that is partly a source
// is neither: guessing would run a command, or send its text in place of its output.
func (c *checker) checkVarTable(n *document.Node, maySource bool, path string) {
	other := slices.IndexFunc(n.Names(), func(key string) bool { return !slices.Contains(sourceKeys(), key) })
	switch key := sourceKey(n); {
	case key == "":
		c.checkData(n, path, 0)
	case !maySource:
		c.mistakes.Add(n.Get(key).At, "%s has %s, which is a key of a source, and only [vars] takes sources; if the table is data, rename that key", path, key)
	case other >= 0:
		c.mistakes.Add(n.Get(n.Names()[other]).At, "unknown key %.120q in %s, which %s makes a source; a source has no other key, and a table of data has none of env, file and cmd; if it is data, rename that key",
			n.Names()[other], path, key)
	default:
		c.check(n, sourceShape, path)
	}
}

func (c *checker) checkData(n *document.Node, path string, depth int) {
	switch {
	case depth > document.MaxDepth:
		c.mistakes.Add(n.At, "%.120s: %w", path, document.ErrTooDeep)
	case n.Kind == document.List:
		for i, item := range n.Items {
			c.checkData(item, fmt.Sprintf("%.200s[%d]", path, i), depth+1)
		}
	case n.Kind == document.Table:
		for key, value := range n.Entries {
			c.checkData(value, fmt.Sprintf("%.200s.%s", path, key), depth+1)
		}
	default:
		c.check(n, generatorVar, path)
	}
}

// meantSource returns the key of a source that a table's only key is a slip for, or "".
func meantSource(n *document.Node) string {
	if !isData(n) || len(n.Names()) != 1 || n.Get(n.Names()[0]).Kind != document.Text {
		return ""
	}
	written := strings.Replace(strings.ToLower(n.Names()[0]), "command", "cmd", 1)
	for _, key := range sourceKeys() {
		shuffled := slices.Equal(slices.Sorted(slices.Values([]byte(written))), slices.Sorted(slices.Values([]byte(key))))
		if shuffled || levenshtein.ComputeDistance(written, key) <= 1 {
			return key
		}
	}
	return ""
}

// dataOverride reads a --var as JSON, if the file has a list or a table of that name.
func (b *builder) dataOverride(override Override) (value any, found bool) {
	for _, table := range b.varTables() {
		if declared := table.Get(override.Name); isData(declared) {
			value, err := jsonvalue.ParseLike(declared.Data(), override.Text)
			if err != nil {
				b.mistakes.Add(declared.At, "%s %s: %w", option.Var, override.Name, err)
			}
			return value, true
		}
	}
	return nil, false
}
