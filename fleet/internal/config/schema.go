package config

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/sub/sub/fleet/internal/document"
)

type jsonSchema struct {
	Schema               string                 `json:"$schema,omitempty"`
	Title                string                 `json:"title,omitempty"`
	Description          string                 `json:"description,omitempty"`
	Type                 string                 `json:"type,omitempty"`
	Enum                 []string               `json:"enum,omitempty"`
	Pattern              string                 `json:"pattern,omitempty"`
	Minimum              *int                   `json:"minimum,omitempty"`
	Maximum              *int                   `json:"maximum,omitempty"`
	Default              any                    `json:"default,omitempty"`
	Items                *jsonSchema            `json:"items,omitempty"`
	AnyOf                []*jsonSchema          `json:"anyOf,omitempty"`
	Not                  *jsonSchema            `json:"not,omitempty"`
	Required             []string               `json:"required,omitempty"`
	Properties           map[string]*jsonSchema `json:"properties,omitempty"`
	PropertyNames        *jsonSchema            `json:"propertyNames,omitempty"`
	AdditionalProperties any                    `json:"additionalProperties,omitempty"` // a schema, or false
}

var jsonTypes = map[document.Kind]string{
	document.Text: "string", document.Integer: "integer", document.Float: "number", document.Boolean: "boolean", document.List: "array", document.Table: "object",
}

// JSONSchema describes the file for editors.
func JSONSchema() string { return rootShape.jsonDocument("sub.toml") }

// RecipeJSONSchema does so for a recipe.
func RecipeJSONSchema() string { return recipeShape.jsonDocument(recipeFile) }

func (s *shape) jsonDocument(title string) string {
	root := s.jsonSchema()
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", title
	text, _ := json.MarshalIndent(root, "", "  ") // strings and numbers always can be
	return string(text) + "\n"
}

func (v variant) table() *shape {
	return table(append([]field{{name: "type", reach: v.reach, shape: oneOf(v.name), required: true, doc: v.doc}}, v.fields...)...)
}

// alternatives returns the shapes of which a value has one, if there are several.
func (s *shape) alternatives() []*shape {
	alternatives := s.choices
	for _, each := range s.variants {
		alternatives = append(alternatives, each.table())
	}
	return alternatives
}

func (s *shape) jsonSchema() *jsonSchema {
	schema := &jsonSchema{}
	for _, alternative := range s.alternatives() {
		schema.AnyOf = append(schema.AnyOf, alternative.jsonSchema())
	}
	if schema.AnyOf != nil {
		return schema
	}
	schema.Type = jsonTypes[s.kind]
	schema.Enum = s.words
	if !strings.Contains(s.pattern, `\p`) { // not every editor knows Unicode classes
		schema.Pattern = s.pattern
	}
	switch {
	case s.data && s.kind == document.Table:
		schema.PropertyNames = &jsonSchema{Not: &jsonSchema{Enum: sourceKeys()}}
	case s.data:
		schema.Items = &jsonSchema{}
	case s.most != 0:
		schema.Minimum, schema.Maximum = &s.least, &s.most
	case s.kind == document.List:
		schema.Items = s.item.jsonSchema()
	case s.item != nil:
		schema.PropertyNames, schema.AdditionalProperties = s.key.jsonSchema(), s.item.jsonSchema()
	case s.kind == document.Table:
		schema.Properties, schema.AdditionalProperties = map[string]*jsonSchema{}, false
	}
	for _, f := range s.fields {
		property := f.shape.jsonSchema()
		property.Description, property.Default, schema.Properties[f.name] = f.doc, f.fallback, property
		if f.required {
			schema.Required = append(schema.Required, f.name)
		}
	}
	return schema
}

// CUESchema describes the file in CUE, as the definition #File, and a recipe as #Recipe.
func CUESchema() string {
	return "// What sub accepts. Check a file with: cue vet -c -d '#File' schema.cue sub.toml\n#File: " + rootShape.cue("") + "\n\n#Recipe: " + recipeShape.cue("") + "\n"
}

func (s *shape) cue(indent string) string {
	var parts []string
	for _, alternative := range s.alternatives() {
		parts = append(parts, alternative.cue(indent))
	}
	for _, word := range s.words {
		parts = append(parts, strconv.Quote(word))
	}
	switch {
	case parts != nil:
		return strings.Join(parts, " | ")
	case s.data && s.kind == document.Table: // the default, since an empty table fits a source too
		return `*{[!~"^(` + strings.Join(sourceKeys(), "|") + `)$"]: _}`
	case s.data:
		return "[...]"
	case s.pattern != "":
		return `=~#"` + s.pattern + `"#`
	case s.most != 0:
		return fmt.Sprintf("int & >=%d & <=%d", s.least, s.most)
	case s.kind == document.List:
		return "[...(" + s.item.cue(indent) + ")]"
	case s.item != nil:
		return "{[" + s.key.cue(indent) + "]: " + s.item.cue(indent) + "}"
	case s.kind != document.Table:
		return map[document.Kind]string{document.Text: "string", document.Integer: "int", document.Float: "float", document.Boolean: "bool"}[s.kind]
	}
	var text strings.Builder
	for _, f := range s.fields {
		mark := "?"
		if f.required {
			mark = "!"
		}
		fmt.Fprintf(&text, "%s\t// %s\n%[1]s\t%[3]s%s: %s\n", indent, f.doc, f.name, mark, f.shape.cue(indent+"\t"))
	}
	return "{\n" + text.String() + indent + "}"
}
