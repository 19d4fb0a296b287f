package crds

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/lists"
)

type schema = apiextensions.JSONSchemaProps

// configSchema describes the file's keys. It has no defaults, so that sub's own
// apply, and a step has the checksum that it has in TOML.
func configSchema() schema {
	keys := fleet.Keys()
	secret := keys[slices.IndexFunc(keys, func(key fleet.Key) bool { return key.Name == "secrets" })].Item
	secret.Fields = append(secret.Fields, fleet.Key{
		Name: "secretKeyRef", Type: "object", Doc: `A key of a Secret that has the label ` + api.UsableLabel + `: "true".`,
		Fields: []fleet.Key{
			{Name: "name", Type: "string", Required: true, Doc: "The Secret, in the Fleet's namespace."},
			{Name: "key", Type: "string", Required: true, Doc: "Its key."},
		},
	})
	return table(keys)
}

// onlyForLocalCommands are harmless, but mean nothing without a key that is left out.
var onlyForLocalCommands = []string{"per_host", "hook_timeout"}

func leftOut(key fleet.Key) bool {
	return key.Reach == fleet.Machine || slices.Contains(onlyForLocalCommands, key.Name)
}

// table keeps unknown fields, for sub to refuse. Were they pruned, a misspelt
// "repeatable" would make a once-step.
func table(fields []fleet.Key) schema {
	table := schema{Type: "object", XPreserveUnknownFields: new(true), Properties: map[string]schema{}}
	for _, field := range slices.DeleteFunc(slices.Clone(fields), leftOut) {
		table.Properties[field.Name] = describe(field)
		if field.Required {
			table.Required = append(table.Required, field.Name)
		}
	}
	return table
}

func describe(key fleet.Key) (described schema) {
	switch {
	case key.Fields != nil:
		described = table(key.Fields)
	case key.Variants != nil:
		described = union(slices.DeleteFunc(slices.Clone(key.Variants), leftOut))
	case key.Choices != nil: // a definition cannot choose between types
		described = schema{XPreserveUnknownFields: new(true), Description: describeChoices(key.Choices)}
	case key.Type == "array":
		described = schema{Type: key.Type, Items: &apiextensions.JSONSchemaPropsOrArray{Schema: new(describe(*key.Item))}}
	case key.Type == "object":
		described = schema{Type: key.Type, AdditionalProperties: &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: new(describe(*key.Item))}}
	default:
		described = schema{Type: key.Type, Enum: enum(key.Words)}
	}
	described.Description = strings.TrimSpace(key.Doc + " " + described.Description)
	if key.Default != nil {
		described.Description += fmt.Sprintf(" The default is `%v`.", key.Default)
	}
	return described
}

func enum(words []string) []apiextensions.JSON {
	return lists.Map(words, func(word string) apiextensions.JSON { return apiextensions.JSON{Raw: []byte(strconv.Quote(word))} })
}

// union has the fields of all the variants, each described for those that have it.
func union(variants []fleet.Key) schema {
	union := table(nil)
	kind := schema{Type: "string"}
	for _, variant := range variants {
		kind.Enum = append(kind.Enum, enum([]string{variant.Name})...)
		kind.Description += variant.Name + ": " + variant.Doc + "\n"
		for name, field := range table(variant.Fields).Properties {
			field.Description = union.Properties[name].Description + variant.Name + ": " + field.Description + "\n"
			union.Properties[name] = field
		}
	}
	union.Properties["type"], union.Required = kind, []string{"type"}
	return union
}

func describeChoices(choices []fleet.Key) string {
	var types, fields []string
	for _, choice := range choices {
		if !slices.Contains(types, choice.Type) {
			types = append(types, choice.Type)
		}
		for _, field := range slices.DeleteFunc(slices.Clone(choice.Fields), leftOut) {
			fields = append(fields, "\n"+field.Name+": "+describe(field).Description)
		}
	}
	text := "One of: " + strings.Join(types, ", ") + "."
	if fields != nil {
		text += " In an object:" + strings.Join(fields, "")
	}
	return text
}
