package config

import "slices"

// Key is a read-only view of one key of the file, or of a value that has no name.
type Key struct{ field field }

// Root returns the file's outermost table.
func Root() Key { return Key{field{shape: rootShape, reach: HostsOnly}} }

// About is what a key says of itself.
type About struct {
	Name, Doc string
	// Type is as JSON Schema has it. It is empty where there are choices.
	Type     string
	Required bool
	Default  any
	Words    []string
	Reach    Reach
}

// About describes the key.
func (k Key) About() About {
	f := k.field
	return About{f.name, f.doc, jsonTypes[f.shape.kind], f.required, f.fallback, slices.Clone(f.shape.words), f.reach}
}

// Children returns the keys and values within this one.
func (k Key) Children() (item *Key, fields, variants, choices []Key) {
	s := k.field.shape
	if s.item != nil {
		item = &Key{field{shape: s.item, reach: k.field.reach}}
	}
	for _, each := range s.fields {
		fields = append(fields, Key{each})
	}
	for _, each := range s.variants {
		variants = append(variants, Key{field{name: each.name, doc: each.doc, reach: each.reach, shape: each.table()}})
	}
	for _, each := range s.choices {
		choices = append(choices, Key{field{shape: each, reach: k.field.reach}})
	}
	return item, fields, variants, choices
}
