package provider

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/value"
)

// block is a block's attributes as plain values. What is null or unknown is nil.
type block struct {
	values map[string]any
	// unknown holds the places of the values that are known only at apply.
	unknown []place
}

// place leads to a value within a block.
type place []fleet.PathStep

func (p place) key(name string) place {
	return append(slices.Clip(p), fleet.PathStep{Key: name, Index: -1})
}
func (p place) item(index int) place { return append(slices.Clip(p), fleet.PathStep{Index: index}) }

// overlaps reports whether one of the two lies within the other.
func (p place) overlaps(other place) bool {
	shared := min(len(p), len(other))
	return slices.Equal(p[:shared], other[:shared])
}

// cutStep splits a place that is in a step, of provision or of a task, or is one.
func (p place) cutStep() (step, rest place, inStep bool) {
	for attribute, depth := range map[string]int{"provision": 1, "task": 2} {
		if len(p) > depth+1 && p[0].Key == attribute && p[depth].Key == "cmds" && p[depth+1].Index >= 0 {
			return p[:depth+2], p[depth+2:], true
		}
	}
	return nil, nil, false
}

func (p place) String() (text string) {
	for i, step := range p {
		switch {
		case step.Index >= 0:
			text += fmt.Sprintf("[%d]", step.Index)
		case i == 0:
			text = step.Key
		default:
			text += "." + step.Key
		}
	}
	return text
}

func at(name string) place { return place{}.key(name) }

func readBlock(raw tftypes.Value) block {
	var b block
	b.values, _ = b.read(raw, nil).(map[string]any)
	return b
}

func (b *block) read(value tftypes.Value, where place) any {
	if !value.IsKnown() {
		b.unknown = append(b.unknown, where)
		return nil
	} else if value.IsNull() {
		return nil
	}
	var (
		text    string
		boolean bool
		number  big.Float
		items   []tftypes.Value
		entries map[string]tftypes.Value
	)
	switch {
	case value.As(&text) == nil:
		return text
	case value.As(&boolean) == nil:
		return boolean
	case value.As(&number) == nil:
		return plainNumber(&number)
	case value.As(&items) == nil:
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = b.read(item, where.item(i))
		}
		return list
	}
	_ = value.As(&entries) // there is no other kind
	table := map[string]any{}
	for name, entry := range entries {
		if read := b.read(entry, where.key(name)); read != nil {
			table[name] = read
		}
	}
	return table
}

// plainNumber makes a string of a whole number that an int cannot hold, so that no digit is lost.
func plainNumber(number *big.Float) any {
	if whole, accuracy := number.Int64(); accuracy == big.Exact {
		return int(whole)
	} else if number.IsInt() {
		return number.Text('f', 0)
	}
	fraction, _ := number.Float64()
	return fraction
}

func (b block) text(name string) string {
	text, _ := b.values[name].(string)
	return text
}

func (b block) table(name string) map[string]any { return tableOf(b.values[name]) }

// tableOf and listOf give nil for any other value.
func tableOf(value any) map[string]any {
	table, _ := value.(map[string]any)
	return table
}

func listOf(value any) []any {
	list, _ := value.([]any)
	return list
}

// valueAt gives nil for a place that is not there.
func (b block) valueAt(where place) any {
	var value any = b.values
	for _, step := range where {
		if step.Index < 0 {
			value = tableOf(value)[step.Key]
		} else if list := listOf(value); step.Index < len(list) {
			value = list[step.Index]
		} else {
			return nil
		}
	}
	return value
}

// unknownAt reports whether any part of a value is unknown, and isUnknown whether the whole of it is.
func (b block) unknownAt(where place) bool { return slices.ContainsFunc(b.unknown, where.overlaps) }

func (b block) isUnknown(where place) bool {
	return slices.ContainsFunc(b.unknown, func(unknown place) bool { return len(unknown) <= len(where) && where.overlaps(unknown) })
}

// unknownIn names the entries of a table that have an unknown part.
func (b block) unknownIn(table place) (names []string) {
	for _, where := range b.unknown {
		if len(where) > len(table) && table.overlaps(where) && where[len(table)].Index < 0 {
			names = append(names, where[len(table)].Key)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// tableForm returns the table of a key that is a table, or a string for short.
func tableForm(key fleet.Key) fleet.Key {
	if len(key.Choices) == 2 && key.Choices[0].Type == "string" && key.Choices[1].Fields != nil {
		return key.Choices[1]
	}
	return key
}

// asInFile converts between strings, numbers and booleans where a key takes only one, as Terraform does everywhere.
func asInFile(key fleet.Key, value any) any {
	switch value := value.(type) {
	case nil:
	case []any:
		for i := 0; key.Item != nil && i < len(value); i++ {
			value[i] = asInFile(*key.Item, value[i])
		}
	case map[string]any:
		fields := tableForm(key).Fields
		for name, entry := range value {
			if i := slices.IndexFunc(fields, func(field fleet.Key) bool { return field.Name == name }); i >= 0 {
				value[name] = asInFile(fields[i], entry)
			} else if key.Item != nil {
				value[name] = asInFile(*key.Item, entry)
			}
		}
	default:
		return asScalar(key, value)
	}
	return value
}

func asScalar(key fleet.Key, scalar any) any {
	types := lists.Map(append(slices.Clip(key.Choices), key), func(choice fleet.Key) string { return choice.Type })
	text := value.Format(scalar)
	number, err := strconv.Atoi(text)
	switch {
	case slices.Contains(types, "array") || slices.Contains(types, "object"): // it takes any
		return scalar
	case slices.Contains(types, "integer") && err == nil && (key.Choices == nil || strconv.Itoa(number) == text):
		return number
	case key.Type == "boolean" && slices.Contains([]string{"true", "false", "1", "0"}, text) && text == scalar:
		return text == "true" || text == "1"
	case slices.Contains(types, "string"):
		return text
	}
	return scalar
}

// terraformValue converts a fact's value. Objects and tuples let each part have its own type.
func terraformValue(value any) tftypes.Value {
	switch value := value.(type) {
	case string:
		return tftypes.NewValue(tftypes.String, value)
	case bool:
		return tftypes.NewValue(tftypes.Bool, value)
	case int, float64:
		return tftypes.NewValue(tftypes.Number, value)
	case []string:
		lines := []tftypes.Value{}
		for _, line := range value {
			lines = append(lines, terraformValue(line))
		}
		return tftypes.NewValue(tftypes.List{ElementType: tftypes.String}, lines)
	case []any:
		kinds, items := []tftypes.Type{}, []tftypes.Value{}
		for _, item := range value {
			converted := terraformValue(item)
			kinds, items = append(kinds, converted.Type()), append(items, converted)
		}
		return tftypes.NewValue(tftypes.Tuple{ElementTypes: kinds}, items)
	case map[string]any:
		kinds, entries := map[string]tftypes.Type{}, map[string]tftypes.Value{}
		for name, entry := range value {
			entries[name] = terraformValue(entry)
			kinds[name] = entries[name].Type()
		}
		return tftypes.NewValue(tftypes.Object{AttributeTypes: kinds}, entries)
	}
	return tftypes.NewValue(tftypes.String, nil) // JSON's null
}
