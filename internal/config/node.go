package config

import (
	"fmt"
	"strings"
	"time"
)

// Position is a place in a file. Its Line is 0 if no line is to blame.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Mistake is one thing wrong with a file.
type Mistake struct {
	Position
	Err error
}

func (m Mistake) Error() string { return m.String() + ": " + m.Err.Error() }
func (m Mistake) Unwrap() error { return m.Err }

// Error is everything found wrong with a file.
type Error []Mistake

const mistakesShown = 20

func (e Error) Error() string {
	var lines []string
	for _, mistake := range e[:min(len(e), mistakesShown)] {
		lines = append(lines, mistake.Error())
	}
	if len(e) > mistakesShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(e)-mistakesShown))
	}
	return strings.Join(lines, "\n")
}

func (e Error) Unwrap() []error {
	causes := make([]error, len(e))
	for i, mistake := range e {
		causes[i] = mistake
	}
	return causes
}

func (e *Error) add(at Position, format string, args ...any) {
	*e = append(*e, Mistake{at, fmt.Errorf(format, args...)})
}

func (e Error) orNil() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

func mistake(at Position, format string, args ...any) error {
	return Error{{at, fmt.Errorf(format, args...)}}
}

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
	items    []*node
	keys     []string // in order
	fields   map[string]*node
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
