package document

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
)

// valueReader makes of Go values the same nodes that TOML gives.
type valueReader struct {
	count, size int
	mistakes    Error
}

// FromValues reads a tree of maps, slices and scalars. Its positions are paths of keys, and its error is an Error.
func FromValues(file string, values map[string]any) (*Node, error) {
	var r valueReader
	root := r.read(reflect.ValueOf(values), Position{File: file}, 0)
	return root, r.mistakes.OrNil()
}

// concrete looks through interfaces and a pointer. For nil, its result is not valid.
func concrete(value reflect.Value) reflect.Value {
	if value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	return reflect.Indirect(value)
}

// read stops at the first mistake, so that a tree that holds itself ends quickly.
func (r *valueReader) read(value reflect.Value, at Position, depth int) *Node {
	r.count++
	switch kind := value.Kind(); {
	case len(r.mistakes) > 0:
	case r.count > MaxValues:
		r.mistakes.Add(at, "%w", errTooManyValues)
	case depth > MaxDepth:
		r.mistakes.Add(at, "%w", ErrTooDeep)
	case !value.IsValid():
		r.mistakes.Add(at, "null has no meaning here")
	case kind == reflect.Map && value.Type().Key().Kind() == reflect.String:
		return r.table(value, at, depth)
	case kind == reflect.Slice || kind == reflect.Array:
		list := &Node{Kind: List, At: at}
		for i := 0; i < value.Len() && len(r.mistakes) == 0; i++ {
			list.Items = append(list.Items, r.read(concrete(value.Index(i)), at.below(KeyPart{Index: i}), depth+1))
		}
		return list
	default:
		return Scalar(r.scalar(value, at), at)
	}
	return nil
}

// table takes the keys in sorted order. One whose value is nil is absent.
func (r *valueReader) table(value reflect.Value, at Position, depth int) *Node {
	table, keys := NewTable(at), value.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		if item := concrete(value.MapIndex(key)); item.IsValid() {
			table.Set(key.String(), r.read(item, at.below(KeyPart{Name: key.String(), Index: -1}), depth+1))
		}
	}
	return table
}

func (r *valueReader) scalar(value reflect.Value, at Position) any {
	switch {
	case value.Type() == reflect.TypeFor[json.Number]():
		if whole, err := json.Number(value.String()).Int64(); err == nil {
			return int(whole)
		} else if number, err := json.Number(value.String()).Float64(); err == nil {
			return r.number(number, at)
		}
		return r.number(math.NaN(), at)
	case value.Kind() == reflect.String:
		if r.size += value.Len(); r.size > MaxSize {
			r.mistakes.Add(at, "the values are larger than the limit of %d MiB", MaxSize>>20)
		}
		return value.String()
	case value.Kind() == reflect.Bool:
		return value.Bool()
	case value.CanInt():
		return int(value.Int())
	case value.CanUint() && value.Uint() <= math.MaxInt:
		return int(value.Uint())
	case value.CanFloat():
		return r.number(value.Float(), at)
	}
	r.mistakes.Add(at, "this %s cannot be used; give a string, number, boolean, slice or map", value.Type())
	return nil
}

// number makes an int of a whole number, since JSON gives every number as a float64.
func (r *valueReader) number(number float64, at Position) any {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		r.mistakes.Add(at, "it is not a finite number")
	} else if number == math.Trunc(number) && math.Abs(number) <= 1<<53 {
		return int(number)
	}
	return number
}
