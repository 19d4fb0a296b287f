package provider

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/sub/sub/fleet"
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

func (b block) table(name string) map[string]any {
	table, _ := b.values[name].(map[string]any)
	return table
}

func (b block) unknownAt(where place) bool { return slices.ContainsFunc(b.unknown, where.overlaps) }

// asInFile turns back into a number what Terraform made a string of, for want of a choice of types.
func asInFile(key fleet.Key, value any) any {
	switch value := value.(type) {
	case string:
		isInteger := func(choice fleet.Key) bool { return choice.Type == "integer" }
		exact := slices.ContainsFunc(key.Choices, isCompound) // so its attribute is dynamic
		if number, err := strconv.Atoi(value); err == nil && strconv.Itoa(number) == value && !exact && slices.ContainsFunc(key.Choices, isInteger) {
			return number
		}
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
	}
	return value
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
