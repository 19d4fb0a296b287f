package config

import (
	"time"
)

type kind string

const (
	textKind    kind = "a string"
	integerKind kind = "a whole number"
	floatKind   kind = "a number"
	booleanKind kind = "true or false"
	listKind    kind = "a list"
	tableKind   kind = "a table"
	dateKind    kind = "a date"
)

// node is a value and where it was written, whether that was in TOML or in CUE.
// Its accessors accept nil, which stands for a key that is absent.
type node struct {
	kind  kind
	at    Position
	value any // of a scalar: a string, an int, a float64 or a bool
	// textLine is where a string's first line is, if its lines are the file's.
	textLine int
	origin   origin // in TOML
	spelling string // of a number, as it was written
	// undeclared marks a var that only --var has put into a CUE file.
	undeclared bool
	items      []*node
	keys       []string // in order
	fields     map[string]*node
}

func newTable(at Position) *node { return &node{kind: tableKind, at: at, fields: map[string]*node{}} }

func scalar(value any, at Position) *node {
	n := &node{at: at, value: value, kind: textKind}
	switch value.(type) {
	case int:
		n.kind = integerKind
	case float64:
		n.kind = floatKind
	case bool:
		n.kind = booleanKind
	}
	return n
}

func (n *node) set(key string, value *node) {
	if _, exists := n.fields[key]; !exists {
		n.keys = append(n.keys, key)
	}
	n.fields[key] = value
}

func (n *node) get(key string) *node {
	if n == nil {
		return nil
	}
	return n.fields[key]
}

// written is false for an absent key, and for one that has its default.
func (n *node) written() bool { return n != nil && n.at.File != "" }

func valueOf[Type any](n *node) (value Type) {
	if n != nil {
		value, _ = n.value.(Type)
	}
	return value
}

func (n *node) text(key string) string  { return valueOf[string](n.get(key)) }
func (n *node) integer(key string) int  { return valueOf[int](n.get(key)) }
func (n *node) boolean(key string) bool { return valueOf[bool](n.get(key)) }

func (n *node) duration(key string) time.Duration {
	duration, _ := time.ParseDuration(n.text(key)) // checked against the schema; absent is 0
	return duration
}

func (n *node) list(key string) []*node {
	if list := n.get(key); list != nil {
		return list.items
	}
	return nil
}

func (n *node) texts(key string) []string {
	var texts []string
	for _, item := range n.list(key) {
		texts = append(texts, valueOf[string](item))
	}
	return texts
}

// entries yields a table's keys and values, in order.
func (n *node) entries(yield func(string, *node) bool) {
	for i := 0; n != nil && i < len(n.keys); i++ {
		if !yield(n.keys[i], n.fields[n.keys[i]]) {
			return
		}
	}
}

func (n *node) names() []string {
	if n == nil {
		return nil
	}
	return n.keys
}
