package document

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

// ParseTOML reads the text of a file. Its error is an Error.
func ParseTOML(file, text string) (*Node, error) {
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
	root := NewTable(Position{File: file})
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
	return root, r.mistakes.OrNil()
}

func (r *tomlReader) explain(err error) error {
	syntax, ok := errors.AsType[*unstable.ParserError](err)
	if !ok {
		return Errorf(Position{File: r.file}, "%w", err)
	}
	offset := min(max(cap(r.Data())-cap(syntax.Highlight), 0), len(r.Data()))
	at, rest := r.at(min(offset, len(r.Data())-1)), r.Data()[offset:]
	switch char, size := utf8.DecodeRune(rest); {
	case strings.Contains(syntax.Message, "escape"):
		return Errorf(at, "%w; in 'single quotes' or '''three of them''', a backslash is just a backslash", err)
	case size > 1: // the library would name its first byte
		return Errorf(at, "unexpected character %#U; TOML needs plain spaces and straight quotes, and quotes around such a key", char)
	case strings.Contains(syntax.Message, "start of value"), strings.Contains(syntax.Message, "keyword"), strings.Contains(syntax.Message, "leading zero"):
		return Errorf(at, "%w; text needs quotes", err)
	}
	return Errorf(at, "%w", err)
}

func (r *tomlReader) at(offset int) Position {
	line, _ := slices.BinarySearch(r.lineEnds, int32(offset))
	return Position{File: r.file, Line: line + 1}
}

func (r *tomlReader) position(n *unstable.Node) Position { return r.at(int(n.Raw.Offset)) }

func (r *tomlReader) repeated(key string, at Position, first *Node) {
	r.mistakes.Add(at, "%.120q is already defined on line %d", key, first.At.Line)
}

// descend follows a dotted key to the table that holds its last part.
func (r *tomlReader) descend(table *Node, keys unstable.Iterator, way origin) (parent *Node, last string, at Position) {
	for depth := 0; keys.Next(); depth++ {
		last, at = string(keys.Node().Data), r.position(keys.Node())
		if keys.IsLast() {
			break
		}
		switch next := table.fields[last]; {
		case depth == MaxDepth:
			r.mistakes.Add(at, "the key has more than %d parts", MaxDepth)
			return NewTable(at), last, at
		case next == nil:
			next = NewTable(at)
			table.Set(last, next)
			table, next.origin = next, way
		case next.origin == asValue, way == byDots && next.origin != byDots:
			r.repeated(last, at, next)
			return NewTable(at), last, at
		case next.Kind == List:
			table = next.Items[len(next.Items)-1]
		default:
			table = next
		}
	}
	return table, last, at
}

func (r *tomlReader) openTable(root *Node, header *unstable.Node) *Node {
	parent, key, at := r.descend(root, header.Key(), onTheWay)
	table, existing, single := NewTable(at), parent.fields[key], header.Kind == unstable.Table
	table.origin = byHeading
	switch {
	case existing == nil && single:
		parent.Set(key, table)
	case existing == nil:
		parent.Set(key, &Node{Kind: List, At: at, origin: byHeading, Items: []*Node{table}})
	case single && existing.origin == onTheWay:
		existing.At, existing.origin = at, byHeading
		return existing
	case single || existing.Kind != List || existing.origin != byHeading:
		r.repeated(key, at, existing)
	case key == "cmds" && len(existing.Items) == MaxSteps:
		r.mistakes.Add(at, "%w", ErrTooManySteps)
	default:
		existing.Items = append(existing.Items, table)
	}
	return table
}

func (r *tomlReader) assign(table *Node, pair *unstable.Node) {
	parent, key, at := r.descend(table, pair.Key(), byDots)
	if first := parent.fields[key]; first != nil {
		r.repeated(key, at, first)
		return
	}
	parent.Set(key, r.value(pair.Value(), at))
}

func (r *tomlReader) value(syntax *unstable.Node, at Position) *Node {
	switch text := string(syntax.Data); syntax.Kind {
	case unstable.String:
		value := Scalar(text, r.position(syntax))
		if raw := r.Raw(syntax.Raw); strings.Contains(text, "\n") && slices.Contains(raw, '\n') {
			value.TextLine = value.At.Line
			if raw[3] == '\n' { // TOML drops that one
				value.TextLine++
			}
		}
		return value
	case unstable.Bool:
		return Scalar(text == "true", at)
	case unstable.Integer, unstable.Float:
		number := r.number(text, r.position(syntax))
		number.Spelling = text
		return number
	case unstable.Array:
		list := &Node{Kind: List, At: at}
		for items := syntax.Children(); len(r.mistakes) == 0 && items.Next(); {
			list.Items = append(list.Items, r.value(items.Node(), at))
		}
		return list
	case unstable.InlineTable:
		table := NewTable(at)
		for pairs := syntax.Children(); len(r.mistakes) == 0 && pairs.Next(); {
			r.assign(table, pairs.Node())
			if len(table.keys) == 1 {
				table.At = table.fields[table.keys[0]].At
			}
		}
		return table
	default:
		return &Node{Kind: Date, At: at}
	}
}

// number leaves all but the plainest form to the library.
func (r *tomlReader) number(text string, at Position) *Node {
	if number, err := strconv.Atoi(text); err == nil && strconv.Itoa(number) == text {
		return Scalar(number, at)
	}
	var decoded struct{ Number any }
	err := toml.Unmarshal([]byte("Number="+text), &decoded)
	if whole, ok := decoded.Number.(int64); ok {
		return Scalar(int(whole), at)
	}
	number, _ := decoded.Number.(float64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		r.mistakes.Add(at, "%.40s cannot be read as a finite number; text needs quotes", text)
	}
	return Scalar(number, at)
}
