package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// keysPerTable keeps the TOML library's check for repeated keys, which is
// quadratic, from taking minutes.
const keysPerTable = 10_000

// tomlReader builds nodes from the syntax tree, since decoding loses positions.
type tomlReader struct {
	unstable.Parser
	file     string
	lineEnds []int
	mistakes Error
}

func parseTOML(file, text string) (*node, error) {
	r := &tomlReader{file: file}
	for offset := range len(text) {
		if text[offset] == '\n' {
			r.lineEnds = append(r.lineEnds, offset)
		}
	}
	r.Reset([]byte(text))
	root := newTable(Position{File: file})
	current := root
	for len(r.mistakes) == 0 && r.NextExpression() {
		switch expression := r.Expression(); expression.Kind {
		case unstable.KeyValue:
			r.assign(current, expression)
		case unstable.Table, unstable.ArrayTable:
			current = r.openTable(root, expression)
		default:
		}
	}
	if len(r.mistakes) > 0 {
		return nil, r.mistakes
	}
	// The library has the last word on what is TOML; the tree above is lenient.
	if err := toml.Unmarshal([]byte(text), new(map[string]any)); err != nil {
		at := Position{File: file}
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			at.Line, _ = located.Position()
		}
		return nil, mistake(at, "%s", explainTOML(err))
	}
	return root, nil
}

func explainTOML(err error) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if strings.Contains(message, "escape") {
		return message + "; in 'single quotes' or '''three of them''', a backslash is just a backslash"
	}
	return message
}

func (r *tomlReader) position(n *unstable.Node) Position {
	line, _ := slices.BinarySearch(r.lineEnds, int(n.Raw.Offset))
	return Position{r.file, line + 1}
}

// descend follows a dotted key to the table that holds its last part.
func (r *tomlReader) descend(table *node, keys unstable.Iterator) (parent *node, last string, at Position) {
	for depth := 0; keys.Next(); depth++ {
		if last, at = string(keys.Node().Data), r.position(keys.Node()); keys.IsLast() {
			break
		}
		if depth == deepestNesting {
			r.mistakes.add(at, "the key has more than %d parts", deepestNesting)
			break
		}
		next := table.fields[last]
		if next != nil && len(next.items) > 0 {
			next = next.items[len(next.items)-1]
		}
		if next == nil || next.kind != tableKind {
			next = newTable(at)
			r.put(table, last, next)
		}
		table = next
	}
	return table, last, at
}

func (r *tomlReader) put(table *node, key string, value *node) {
	if table.set(key, value); len(table.keys) > keysPerTable {
		r.mistakes.add(value.at, "a table has more than the limit of 10,000 keys")
	}
}

func (r *tomlReader) openTable(root *node, header *unstable.Node) *node {
	parent, key, at := r.descend(root, header.Key())
	table, existing := newTable(at), parent.fields[key]
	switch {
	case header.Kind == unstable.Table && existing != nil && existing.kind == tableKind:
		existing.at = at
		return existing
	case header.Kind == unstable.Table:
		r.put(parent, key, table)
	case existing == nil || existing.kind != listKind:
		r.put(parent, key, &node{kind: listKind, at: at, items: []*node{table}})
	case key == "cmds" && len(existing.items) == maxSteps:
		r.mistakes.add(at, "%w", errTooManySteps)
	default:
		existing.items = append(existing.items, table)
	}
	return table
}

func (r *tomlReader) assign(table *node, pair *unstable.Node) {
	parent, key, at := r.descend(table, pair.Key())
	r.put(parent, key, r.value(pair.Value(), at))
}

func (r *tomlReader) value(syntax *unstable.Node, at Position) *node {
	switch text := string(syntax.Data); syntax.Kind {
	case unstable.String:
		value := scalar(text, r.position(syntax))
		if raw := r.Raw(syntax.Raw); strings.Contains(text, "\n") && slices.Contains(raw, '\n') {
			if value.textLine = value.at.Line; raw[3] == '\n' { // TOML drops that one
				value.textLine++
			}
		}
		return value
	case unstable.Bool:
		return scalar(text == "true", at)
	case unstable.Integer:
		number, _ := strconv.ParseInt(text, 0, 0) // Unmarshal refuses what this would
		return scalar(int(number), at)
	case unstable.Float:
		number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			r.mistakes = append(r.mistakes, Mistake{at, fmt.Errorf("%.40s is not a finite number; text needs quotes", text)})
		}
		return scalar(number, at)
	case unstable.Array:
		list := &node{kind: listKind, at: at}
		for items := syntax.Children(); items.Next(); {
			list.items = append(list.items, r.value(items.Node(), at))
		}
		return list
	case unstable.InlineTable:
		table := newTable(at)
		for pairs := syntax.Children(); len(r.mistakes) == 0 && pairs.Next(); {
			if r.assign(table, pairs.Node()); len(table.keys) == 1 {
				table.at = table.fields[table.keys[0]].at
			}
		}
		return table
	default:
		return &node{kind: dateKind, at: at}
	}
}
