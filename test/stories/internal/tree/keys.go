package tree

import (
	"slices"
	"sync"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
)

var root = sync.OnceValue(func() fleet.Key { return fleet.Key{Type: "object", Fields: fleet.Keys()} })

// AllKeys lists the path of every key in fleet.Keys, of each type that it may have, and of each
// word that it may hold, such as ".ssh.user", ".vars.*(integer)" and ".ssh.client=openssh".
func AllKeys() []string { return pathsBelow("", root()) }

func pathsBelow(path string, key fleet.Key) (paths []string) {
	add := func(suffix string, child fleet.Key) {
		paths = append(append(paths, path+suffix), pathsBelow(path+suffix, child)...)
	}
	for _, word := range key.Words {
		paths = append(paths, path+"="+word)
	}
	if key.Item != nil {
		add(".*", *key.Item)
	}
	for _, field := range key.Fields {
		add("."+field.Name, field)
	}
	for _, variant := range key.Variants {
		add("("+variant.Name+")", variant)
	}
	for _, choice := range key.Choices {
		add(choiceName(choice), choice)
	}
	return paths
}

func choiceName(choice fleet.Key) string {
	if choice.Fields != nil {
		return "(keys)"
	}
	return "(" + choice.Type + ")"
}

// KeysIn lists the paths of AllKeys that a file has.
func KeysIn(file Table) (paths []string) {
	walk("", root(), file, func(path string, key fleet.Key, node Node) {
		paths = append(paths, path)
		if word, ok := node.(Text); ok && key.Words != nil {
			paths = append(paths, path+"="+string(word))
		}
	})
	return paths
}

// WithDefaults returns a copy of a file that writes out the default of each key that wanted accepts.
func WithDefaults(file Table, wanted func(path string) bool) Table {
	file, _ = clone(file).(Table)
	walk("", root(), file, func(path string, key fleet.Key, node Node) {
		table, _ := node.(Table)
		for _, field := range key.Fields {
			if table[field.Name] != nil || field.Default == nil || !wanted(path+"."+field.Name) {
				continue
			}
			switch value := field.Default.(type) {
			case string:
				table[field.Name] = Text(value)
			case int:
				table[field.Name] = Int(value)
			case bool:
				table[field.Name] = Bool(value)
			}
		}
	})
	return file
}

func clone(node Node) Node {
	switch node := node.(type) {
	case List:
		return List(lists.Map(node, clone))
	case Table:
		table := Table{}
		for name, value := range node {
			table[name] = clone(value)
		}
		return table
	}
	return node
}

// walk visits a node and those within it, each with the key that describes it.
func walk(path string, key fleet.Key, node Node, visit func(path string, key fleet.Key, node Node)) {
	visit(path, key, node)
	table, _ := node.(Table)
	if list, _ := node.(List); key.Item != nil {
		for _, name := range table.names() {
			list = append(list, table[name])
		}
		for _, item := range list {
			walk(path+".*", *key.Item, item, visit)
		}
	}
	for _, field := range key.Fields {
		if value := table[field.Name]; value != nil {
			walk(path+"."+field.Name, field, value, visit)
		}
	}
	for _, variant := range key.Variants {
		if table["type"] == Text(variant.Name) {
			walk(path+"("+variant.Name+")", variant, node, visit)
		}
	}
	for _, choice := range slices.Backward(key.Choices) { // a source comes after a table of data
		given := func(field fleet.Key) bool { return table[field.Name] != nil }
		if choice.Type == node.Type() && (choice.Fields == nil || slices.ContainsFunc(choice.Fields, given)) {
			walk(path+choiceName(choice), choice, node, visit)
			break
		}
	}
}
