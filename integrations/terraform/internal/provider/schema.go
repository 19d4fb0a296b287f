package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/sub/sub/fleet"
)

// fileKeys returns the file's tables that are attributes: all but collect, which hosts replaces, and
// those that only the command line has a use for.
func fileKeys() []fleet.Key {
	return slices.DeleteFunc(fleet.Keys(), func(key fleet.Key) bool {
		return slices.Contains([]string{"collect", "estate", "rehearse", "task"}, key.Name)
	})
}

func attributesOf(keys []fleet.Key, inCollection bool) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for _, key := range keys {
		attributes[key.Name] = attributeOf(key, inCollection)
	}
	return attributes
}

// attributeOf leaves defaults out, so that sub can change one without a plan that
// shows a change. Terraform has no dynamic type within a list or a map, so there
// a choice of types becomes a string, and a choice with a table becomes that table.
func attributeOf(key fleet.Key, inCollection bool) schema.Attribute {
	required, optional, doc := key.Required, !key.Required, describe(key)
	var item fleet.Key
	if key.Item != nil {
		item = tableForm(*key.Item)
	}
	switch {
	case key.Fields != nil:
		return schema.SingleNestedAttribute{Required: required, Optional: optional, MarkdownDescription: doc, Attributes: attributesOf(key.Fields, inCollection)}
	case item.Fields != nil && key.Type == "array":
		nested := schema.NestedAttributeObject{Attributes: attributesOf(item.Fields, true)}
		return schema.ListNestedAttribute{Required: required, Optional: optional, MarkdownDescription: doc, NestedObject: nested}
	case item.Fields != nil:
		nested := schema.NestedAttributeObject{Attributes: attributesOf(item.Fields, true)}
		return schema.MapNestedAttribute{Required: required, Optional: optional, MarkdownDescription: doc, NestedObject: nested}
	case !inCollection && (key.Choices != nil || slices.ContainsFunc(item.Choices, isCompound)):
		return schema.DynamicAttribute{Required: required, Optional: optional, MarkdownDescription: doc}
	case key.Type == "array":
		return schema.ListAttribute{Required: required, Optional: optional, MarkdownDescription: doc, ElementType: scalarType(item)}
	case key.Type == "object":
		return schema.MapAttribute{Required: required, Optional: optional, MarkdownDescription: doc, ElementType: scalarType(item)}
	case key.Type == "boolean":
		return schema.BoolAttribute{Required: required, Optional: optional, MarkdownDescription: doc}
	case key.Type == "integer" || key.Type == "number":
		return schema.NumberAttribute{Required: required, Optional: optional, MarkdownDescription: doc}
	}
	return schema.StringAttribute{Required: required, Optional: optional, MarkdownDescription: doc}
}

func isCompound(key fleet.Key) bool { return key.Type == "array" || key.Type == "object" }

// tableForm returns the table of a key that is a table, or a string for short.
func tableForm(key fleet.Key) fleet.Key {
	if len(key.Choices) == 2 && key.Choices[0].Type == "string" && key.Choices[1].Fields != nil {
		return key.Choices[1]
	}
	return key
}

func scalarType(key fleet.Key) attr.Type {
	switch key.Type {
	case "boolean":
		return types.BoolType
	case "integer", "number":
		return types.NumberType
	}
	return types.StringType
}

func describe(key fleet.Key) string {
	doc := key.Doc
	if len(key.Words) > 0 {
		doc += " One of `" + strings.Join(key.Words, "`, `") + "`."
	}
	if key.Default != nil {
		doc += fmt.Sprintf(" By default, `%v`.", key.Default)
	}
	return doc
}

const hostsDoc = "The whole fleet, by name. Each may have `address` (by default its name), `user`, `port`, `vars`, `groups`, " +
	"`host_key` (the only key accepted for it) and `instance` (anything that changes when the machine is replaced)."

// stateVersion must change, with an upgrader, if a released attribute's type does.
const stateVersion = 1

func fleetSchema() schema.Schema {
	attributes := attributesOf(fileKeys(), false)
	// It is dynamic so that vars keep their types.
	attributes["hosts"] = schema.DynamicAttribute{Required: true, MarkdownDescription: hostsDoc}
	attributes["file"] = schema.StringAttribute{
		Optional: true, MarkdownDescription: "A TOML or CUE file, in place of `ssh`, `secrets`, `provision`, `query` and `test`. `vars` then act as `--var` does.",
	}
	attributes["host_keys"] = schema.StringAttribute{
		Optional: true, MarkdownDescription: "`known`, the default, refuses an unknown host key. `accept-new` accepts it, and keeps it in `pinned_keys`.",
	}
	attributes["wait"] = schema.StringAttribute{Optional: true, MarkdownDescription: "How long an apply keeps trying a machine that is still booting. By default, `5m`."}
	attributes["allow"] = schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Refusals to go on despite, as `--allow` does."}
	attributes["id"] = schema.StringAttribute{Computed: true, MarkdownDescription: "The generation."}
	attributes["pending"] = schema.MapAttribute{
		Computed: true, ElementType: types.ListType{ElemType: types.StringType},
		MarkdownDescription: "The hosts that had something to do at the last refresh, each with its steps. An apply empties it.",
	}
	attributes["pinned_keys"] = schema.MapNestedAttribute{
		Computed: true, MarkdownDescription: "The host keys that were accepted, by host.",
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"key":      schema.StringAttribute{Computed: true, MarkdownDescription: "As `host_key` takes it."},
			"instance": schema.StringAttribute{Computed: true, MarkdownDescription: "The host's `instance` at the time."},
		}},
	}
	return schema.Schema{
		Version: stateVersion, Attributes: attributes,
		MarkdownDescription: "Runs one generation's steps on a set of hosts. Their ledgers say what each lacks, so a plan is exact. Destroying it changes no host.",
	}
}
