// Package tree holds a file as values, and writes it in TOML or CUE.
package tree

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Node is a value in a file.
type Node interface {
	// Type is as in fleet.Key.
	Type() string
}

// The kinds of Node.
type (
	// Text is a string.
	Text string
	// Int is a whole number.
	Int int
	// Fraction is a number with a point, as it is written.
	Fraction string
	// Bool is a boolean.
	Bool bool
	// List is an array.
	List []Node
	// Table is an object.
	Table map[string]Node
	// Default is a value that --var may replace, which CUE has to be told.
	Default struct{ Node }
)

// Type implements Node.
func (Text) Type() string { return "string" }

// Type implements Node.
func (Int) Type() string { return "integer" }

// Type implements Node.
func (Fraction) Type() string { return "number" }

// Type implements Node.
func (Bool) Type() string { return "boolean" }

// Type implements Node.
func (List) Type() string { return "array" }

// Type implements Node.
func (Table) Type() string { return "object" }

// Texts makes a list of strings.
func Texts(texts ...string) List {
	list := List{}
	for _, text := range texts {
		list = append(list, Text(text))
	}
	return list
}

func (t Table) names() []string { return slices.Sorted(maps.Keys(t)) }

// Plain returns a value as shell gets it: text as it is, and all else as JSON.
func Plain(node Node) string {
	if text, ok := node.(Text); ok {
		return string(text)
	}
	return JSON(node)
}

// JSON writes a value on one line, with sorted keys.
func JSON(node Node) string {
	return syntax{comma: ",", assign: ":", key: quote, text: quote}.inline(node)
}

// syntax is how one language writes a value on one line.
type syntax struct {
	comma, assign string
	key, text     func(string) string
	marksDefaults bool
}

var cueTypes = map[string]string{"string": "string", "integer": "int", "number": "number", "boolean": "bool", "array": "[...]", "object": "{...}"}

func (s syntax) inline(node Node) string {
	var parts []string
	switch node := node.(type) {
	case Text:
		return s.text(string(node))
	case Int:
		return strconv.Itoa(int(node))
	case Fraction:
		return string(node)
	case Bool:
		return strconv.FormatBool(bool(node))
	case Default:
		if s.marksDefaults {
			return "*" + s.inline(node.Node) + " | " + cueTypes[node.Type()]
		}
		return s.inline(node.Node)
	case List:
		for _, item := range node {
			parts = append(parts, s.inline(item))
		}
		return "[" + strings.Join(parts, s.comma) + "]"
	case Table:
		for _, name := range node.names() {
			parts = append(parts, s.key(name)+s.assign+s.inline(node[name]))
		}
	}
	return "{" + strings.Join(parts, s.comma) + "}"
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // any string can be encoded
	return strings.TrimSuffix(quoted.String(), "\n")
}
