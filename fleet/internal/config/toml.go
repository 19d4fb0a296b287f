package config

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// origin is how a table or list came to be, which decides what may add to it.
type origin int

const (
	asValue   origin = iota // a = {…} or a = […]: nothing may
	byHeading               // [a] or [[a]]
	onTheWay                // the a of [a.b]
	byDots                  // the a of a.b = 1
)

// tomlReader builds nodes from the syntax tree. The library's decoder loses
// positions, and its search for repeated keys takes minutes on a large file.
type tomlReader struct {
	unstable.Parser
	file     string
	lineEnds []int32
	mistakes Error
}

func parseTOML(file, text string) (*node, error) {
	if err := checkDensity(file, text); err != nil {
		return nil, err
	}
	r := &tomlReader{file: file, lineEnds: make([]int32, 0, strings.Count(text, "\n"))}
	for offset := range len(text) {
		if text[offset] == '\n' {
			r.lineEnds = append(r.lineEnds, int32(offset))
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
	if err := r.Error(); err != nil {
		return nil, r.explain(err)
	}
	return root, r.mistakes.orNil()
}

func (r *tomlReader) explain(err error) error {
	syntax, ok := errors.AsType[*unstable.ParserError](err)
	if !ok {
		return mistake(Position{File: r.file}, "%w", err)
	}
	offset := min(max(cap(r.Data())-cap(syntax.Highlight), 0), len(r.Data()))
	at, rest := r.at(min(offset, len(r.Data())-1)), r.Data()[offset:]
	switch char, size := utf8.DecodeRune(rest); {
	case strings.Contains(syntax.Message, "escape"):
		return mistake(at, "%w; in 'single quotes' or '''three of them''', a backslash is just a backslash", err)
	case size > 1: // the library would name its first byte
		return mistake(at, "unexpected character %#U; TOML needs plain spaces and straight quotes, and quotes around such a key", char)
	case strings.Contains(syntax.Message, "start of value"), strings.Contains(syntax.Message, "keyword"), strings.Contains(syntax.Message, "leading zero"):
		return mistake(at, "%w; text needs quotes", err)
	}
	return mistake(at, "%w", err)
}

func (r *tomlReader) at(offset int) Position {
	line, _ := slices.BinarySearch(r.lineEnds, int32(offset))
	return Position{File: r.file, Line: line + 1}
}

func (r *tomlReader) position(n *unstable.Node) Position { return r.at(int(n.Raw.Offset)) }

func (r *tomlReader) repeated(key string, at Position, first *node) {
	r.mistakes.add(at, "%.120q is already defined on line %d", key, first.at.Line)
}

// descend follows a dotted key to the table that holds its last part.
func (r *tomlReader) descend(table *node, keys unstable.Iterator, way origin) (parent *node, last string, at Position) {
	for depth := 0; keys.Next(); depth++ {
		last, at = string(keys.Node().Data), r.position(keys.Node())
		if keys.IsLast() {
			break
		}
		switch next := table.fields[last]; {
		case depth == deepestNesting:
			r.mistakes.add(at, "the key has more than %d parts", deepestNesting)
			return newTable(at), last, at
		case next == nil:
			next = newTable(at)
			table.set(last, next)
			table, next.origin = next, way
		case next.origin == asValue, way == byDots && next.origin != byDots:
			r.repeated(last, at, next)
			return newTable(at), last, at
		case next.kind == listKind:
			table = next.items[len(next.items)-1]
		default:
			table = next
		}
	}
	return table, last, at
}

func (r *tomlReader) openTable(root *node, header *unstable.Node) *node {
	parent, key, at := r.descend(root, header.Key(), onTheWay)
	table, existing, single := newTable(at), parent.fields[key], header.Kind == unstable.Table
	table.origin = byHeading
	switch {
	case existing == nil && single:
		parent.set(key, table)
	case existing == nil:
		parent.set(key, &node{kind: listKind, at: at, origin: byHeading, items: []*node{table}})
	case single && existing.origin == onTheWay:
		existing.at, existing.origin = at, byHeading
		return existing
	case single || existing.kind != listKind || existing.origin != byHeading:
		r.repeated(key, at, existing)
	case key == "cmds" && len(existing.items) == maxSteps:
		r.mistakes.add(at, "%w", errTooManySteps)
	default:
		existing.items = append(existing.items, table)
	}
	return table
}

func (r *tomlReader) assign(table *node, pair *unstable.Node) {
	parent, key, at := r.descend(table, pair.Key(), byDots)
	if first := parent.fields[key]; first != nil {
		r.repeated(key, at, first)
		return
	}
	parent.set(key, r.value(pair.Value(), at))
}

func (r *tomlReader) value(syntax *unstable.Node, at Position) *node {
	switch text := string(syntax.Data); syntax.Kind {
	case unstable.String:
		value := scalar(text, r.position(syntax))
		if raw := r.Raw(syntax.Raw); strings.Contains(text, "\n") && slices.Contains(raw, '\n') {
			value.textLine = value.at.Line
			if raw[3] == '\n' { // TOML drops that one
				value.textLine++
			}
		}
		return value
	case unstable.Bool:
		return scalar(text == "true", at)
	case unstable.Integer, unstable.Float:
		number := r.number(text, r.position(syntax))
		number.spelling = text
		return number
	case unstable.Array:
		list := &node{kind: listKind, at: at}
		for items := syntax.Children(); len(r.mistakes) == 0 && items.Next(); {
			list.items = append(list.items, r.value(items.Node(), at))
		}
		return list
	case unstable.InlineTable:
		table := newTable(at)
		for pairs := syntax.Children(); len(r.mistakes) == 0 && pairs.Next(); {
			r.assign(table, pairs.Node())
			if len(table.keys) == 1 {
				table.at = table.fields[table.keys[0]].at
			}
		}
		return table
	default:
		return &node{kind: dateKind, at: at}
	}
}

// number leaves all but the plainest form to the library.
func (r *tomlReader) number(text string, at Position) *node {
	if number, err := strconv.Atoi(text); err == nil && strconv.Itoa(number) == text {
		return scalar(number, at)
	}
	var decoded struct{ Number any }
	err := toml.Unmarshal([]byte("Number="+text), &decoded)
	if whole, ok := decoded.Number.(int64); ok {
		return scalar(int(whole), at)
	}
	number, _ := decoded.Number.(float64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		r.mistakes.add(at, "%.40s cannot be read as a finite number; text needs quotes", text)
	}
	return scalar(number, at)
}
