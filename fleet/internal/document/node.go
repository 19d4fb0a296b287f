// Package document reads TOML, CUE or Go values into one kind of tree, in which each
// value knows where it was written. It does not check what the keys mean.
package document

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/sub/sub/internal/lists"
)

// Kind is the type of a value, as an error words it.
type Kind string

// The kinds.
const (
	Text    Kind = "a string"
	Integer Kind = "a whole number"
	Float   Kind = "a number"
	Boolean Kind = "true or false"
	List    Kind = "a list"
	Table   Kind = "a table"
	Date    Kind = "a date"
)

// Node is a value and where it was written. The methods that look up a key or
// return a scalar accept nil, which stands for a key that is absent.
type Node struct {
	Kind  Kind
	At    Position
	Value any // of a scalar: a string, an int, a float64 or a bool
	// TextLine is where a string's first line is, if its lines are the file's.
	TextLine int
	Spelling string // of a number, as it was written
	// Undeclared marks a var that only --var has put into a CUE file.
	Undeclared bool
	Items      []*Node

	origin origin   // in TOML
	keys   []string // in order
	fields map[string]*Node
}

// NewTable returns one without keys.
func NewTable(at Position) *Node { return &Node{Kind: Table, At: at, fields: map[string]*Node{}} }

// Scalar returns the node of a string, an int, a float64 or a bool.
func Scalar(value any, at Position) *Node {
	n := &Node{At: at, Value: value, Kind: Text}
	switch value.(type) {
	case int:
		n.Kind = Integer
	case float64:
		n.Kind = Float
	case bool:
		n.Kind = Boolean
	}
	return n
}

// Set gives a table's key a value. A new key comes last.
func (n *Node) Set(key string, value *Node) {
	if _, exists := n.fields[key]; !exists {
		n.keys = append(n.keys, key)
	}
	n.fields[key] = value
}

// Get returns a key's value, or nil.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	return n.fields[key]
}

// Written is false for an absent key, and for one that has its default.
func (n *Node) Written() bool { return n != nil && n.At.File != "" }

// Inline is false for a table or list that TOML's headings or dotted keys have made.
func (n *Node) Inline() bool { return n.origin == asValue }

func valueOf[Type any](n *Node) (value Type) {
	if n != nil {
		value, _ = n.Value.(Type)
	}
	return value
}

// AsText returns "" for what is no string.
func (n *Node) AsText() string { return valueOf[string](n) }

// AsInteger returns 0 for what is no whole number.
func (n *Node) AsInteger() int { return valueOf[int](n) }

// Text returns a key's string, or "".
func (n *Node) Text(key string) string { return n.Get(key).AsText() }

// Integer returns a key's whole number, or 0.
func (n *Node) Integer(key string) int { return n.Get(key).AsInteger() }

// Boolean reports whether a key is true.
func (n *Node) Boolean(key string) bool { return valueOf[bool](n.Get(key)) }

// Duration returns 0 for a key that is absent or no duration.
func (n *Node) Duration(key string) time.Duration {
	duration, _ := time.ParseDuration(n.Text(key))
	return duration
}

// List returns the items of a key's list.
func (n *Node) List(key string) []*Node {
	if list := n.Get(key); list != nil {
		return list.Items
	}
	return nil
}

// Texts returns the strings of a key's list.
func (n *Node) Texts(key string) []string {
	var texts []string
	for _, item := range n.List(key) {
		texts = append(texts, item.AsText())
	}
	return texts
}

// Entries yields a table's keys and values, in order.
func (n *Node) Entries(yield func(string, *Node) bool) {
	for i := 0; n != nil && i < len(n.keys); i++ {
		if !yield(n.keys[i], n.fields[n.keys[i]]) {
			return
		}
	}
}

// Names returns a table's keys, in order. The caller must not change them.
func (n *Node) Names() []string {
	if n == nil {
		return nil
	}
	return n.keys
}

// Children returns a list's items, or a table's values.
func (n *Node) Children() []*Node {
	if n.Kind == List {
		return n.Items
	}
	return lists.Map(n.keys, n.Get)
}

// Data returns a value with the types that JSON gives an inventory's vars.
func (n *Node) Data() any {
	switch n.Kind {
	case List:
		return lists.Map(n.Items, (*Node).Data)
	case Table:
		table := make(map[string]any, len(n.keys))
		for key, value := range n.Entries {
			table[key] = value.Data()
		}
		return table
	default:
		return n.Value
	}
}

// EachScalar visits the strings, numbers and booleans in a value.
func (n *Node) EachScalar(path string, visit func(path string, scalar *Node)) {
	for i, item := range n.Items {
		item.EachScalar(fmt.Sprintf("%s[%d]", path, i), visit)
	}
	for key, value := range n.Entries {
		value.EachScalar(path+"."+key, visit)
	}
	if n.Value != nil {
		visit(path, n)
	}
}

// Canonical is the same for equal values, wherever they were written.
func (n *Node) Canonical() string {
	parts := []string{fmt.Sprint(n.Value)}
	for _, item := range n.Items {
		parts = append(parts, item.Canonical())
	}
	for _, key := range slices.Sorted(slices.Values(n.keys)) {
		parts = append(parts, key, n.fields[key].Canonical())
	}
	return fmt.Sprintf("%q", parts)
}

// Part follows keys and indexes as far as they lead.
func (n *Node) Part(path []string) *Node {
	for _, key := range path {
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.Items) {
			n = n.Items[i]
		} else if n.Get(key) != nil {
			n = n.Get(key)
		}
	}
	return n
}

// Describe words a value for an error: a scalar as it is, and any other by its kind.
func (n *Node) Describe() string {
	switch n.Kind {
	case Text:
		return fmt.Sprintf("%.120q", n.Value)
	case Integer, Float, Boolean:
		return fmt.Sprint(n.Value)
	default:
		return string(n.Kind)
	}
}
