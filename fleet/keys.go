package fleet

import (
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/lists"
)

// Key describes one key of the file or, without a Name, an item or a choice.
// At most one of Item, Fields, Variants and Choices is set. An array or an object
// with none of them is a var's, and holds any values.
type Key struct {
	Name, Doc string
	// Type is as in JSON Schema: "string", "integer", "number", "boolean", "array"
	// or "object". It is empty where there are Choices.
	Type     string
	Required bool
	// Default is a string, an int or a bool; nil if no one value is.
	Default any
	// Words, if set, are the only strings allowed.
	Words []string
	// Reach is the key's own. The keys within it state theirs.
	Reach Reach

	// Item is what an array holds, or an object whose names the user chooses.
	Item *Key
	// Fields are the keys of an object.
	Fields []Key
	// Variants are objects that their key "type" tells apart. Each is named by its type.
	Variants []Key
	// Choices are values of different types, any of which will do. Only [vars] has two
	// objects among them: a table of data, and a source.
	Choices []Key
}

// Reach is how much of the machine that sub runs on a key can touch.
type Reach int

// The reaches.
const (
	HostsOnly Reach = iota + 1 // nothing of it
	OwnFolder                  // a file, which a confined file must keep within its folder
	Machine                    // its commands, environment, keys or ssh config; refused in a confined file
)

var reaches = map[config.Reach]Reach{config.HostsOnly: HostsOnly, config.OwnFolder: OwnFolder, config.Machine: Machine}

// Keys returns the file's outermost keys, for generating a schema.
func Keys() []Key { return describeKey(config.Root()).Fields }

func describeKey(from config.Key) Key {
	about := from.About()
	key := Key{Name: about.Name, Doc: about.Doc, Type: about.Type, Required: about.Required, Default: about.Default, Words: about.Words, Reach: reaches[about.Reach]}
	switch item, fields, variants, choices := from.Children(); {
	case item != nil:
		key.Item = new(describeKey(*item))
	case fields != nil:
		key.Fields = lists.Map(fields, describeKey)
	case variants != nil:
		key.Variants = lists.Map(variants, describeKey)
	case choices != nil:
		key.Choices = lists.Map(choices, describeKey)
	}
	return key
}

// JSONSchema describes the file for editors.
func JSONSchema() string { return config.JSONSchema() }

// RecipeJSONSchema describes a recipe.toml for editors.
func RecipeJSONSchema() string { return config.RecipeJSONSchema() }

// CUESchema describes the file in CUE, as the definition #File, and a recipe as #Recipe.
func CUESchema() string { return config.CUESchema() }
