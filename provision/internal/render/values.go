package render

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/value"
)

// This file has templates read values by package value's rules.

// printable refuses what Go would print in a notation of its own, such as [a b].
func printable(v any) (any, error) {
	if err := value.CheckWhole(v); err != nil {
		return nil, err
	} else if reflect.ValueOf(v).Kind() == reflect.Map {
		return nil, value.Unfit("a table has no one spelling; use toJson, or range over it")
	} else if value.IsData(v) {
		return nil, value.Unfit(`a list has no one spelling; use join " " or toJson, or range over it`)
	}
	return v, nil
}

// presence gives false for untyped text that spells it. Anything else is true or false as Go has it.
func presence(v any) (any, error) {
	switch v := v.(type) {
	case value.Broken:
		return nil, v
	case value.Text:
		if truth, spells := value.SpeltBoolean(string(v)); spells && !truth {
			return false, nil
		}
	}
	return v, nil
}

// condition is presence, but refuses "false" in quotes, which would be true.
func condition(v any) (any, error) {
	if text, isString := v.(string); isString && strings.EqualFold(text, "false") {
		return nil, value.Unfit(`%s is no boolean, and would count as true; write it without quotes, or compare it, as in: ne X %q`, value.Describe(v), text)
	}
	return presence(v)
}

// valueHelpers replace those of Go and of Sprig that compare or test values.
var valueHelpers = template.FuncMap{
	"eq": func(v any, others ...any) (bool, error) {
		if len(others) == 0 {
			return false, errors.New("there is nothing to compare with")
		}
		return value.Contains(others, v)
	},
	"ne": func(a, b any) (bool, error) { equal, err := value.Equal(a, b); return !equal, err },
	"lt": order(func(n int) bool { return n < 0 }), "le": order(func(n int) bool { return n <= 0 }),
	"gt": order(func(n int) bool { return n > 0 }), "ge": order(func(n int) bool { return n >= 0 }),
	"not": func(v any) (bool, error) {
		v, err := condition(v)
		truth, _ := template.IsTrue(v)
		return !truth, err
	},
	"ternary": func(yes, no, test any) (any, error) {
		truth, err := value.Truth(test)
		if truth {
			return yes, err
		}
		return no, err
	},
	"default": func(fallback any, given ...any) (any, error) {
		if len(given) == 0 || given[0] == nil {
			return fallback, nil
		} else if text, isText := value.AsText(given[0]); isText && text == "" {
			return fallback, nil
		}
		return given[0], notBroken(given[0])
	},
	"has": func(wanted, list any) (bool, error) { return value.Contains(itemsOf(list), mustHave(wanted)) },
	"without": func(list any, unwanted ...any) (kept []any, failure error) {
		kept = slices.DeleteFunc(itemsOf(list), func(item any) bool {
			has, err := value.Contains(unwanted, item)
			failure = cmp.Or(failure, err)
			return has
		})
		return kept, failure
	},
	"uniq":    func(list any) []any { return value.Unique(itemsOf(list)) },
	"version": func(v any) (value.Version, error) { return value.ParseVersion(mustHave(v)) },
	"index":   index, "slice": slice,
}

func order(holds func(int) bool) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		n, err := value.Compare(mustHave(a), mustHave(b))
		return holds(n), err
	}
}

func notBroken(v any) error {
	if broken, is := v.(value.Broken); is {
		return broken
	}
	return nil
}

// mustHave panics, as the guards do.
func mustHave(v any) any {
	if v == nil {
		panic(ErrNotSet)
	}
	return v
}

func itemsOf(list any) []any {
	typed := reflect.ValueOf(mustHave(list))
	if err := value.CheckWhole(list); err != nil {
		panic(err)
	} else if typed.Kind() != reflect.Slice {
		panic(fmt.Errorf("%s is not a list", describe(list)))
	}
	items := make([]any, typed.Len())
	for i := range items {
		items[i] = typed.Index(i).Interface()
	}
	return items
}

// index is Go's own, but takes untyped text for a key or a position.
func index(v any, keys ...any) (any, error) {
	for _, key := range keys {
		switch typed := reflect.ValueOf(mustHave(v)); typed.Kind() {
		case reflect.Map:
			name, isText := value.AsText(mustHave(key))
			if !isText {
				return nil, cmp.Or(notBroken(key), value.Unfit("a table's keys are texts, and %s is none", value.Describe(key)))
			}
			item := typed.MapIndex(reflect.ValueOf(name))
			if !item.IsValid() {
				item = reflect.Zero(typed.Type().Elem())
			}
			v = item.Interface()
		case reflect.Slice, reflect.String:
			at := position(key)
			if at < 0 || at >= typed.Len() {
				return nil, fmt.Errorf("index out of range: %d", at)
			}
			v = typed.Index(at).Interface()
		default:
			if err := notBroken(v); err != nil {
				return nil, err
			}
			return nil, fmt.Errorf("%s is neither a list nor a table", describe(v))
		}
	}
	return v, notBroken(v)
}

// slice is Go's own, as a helper that a Secrecy can watch.
func slice(v any, given ...any) (any, error) {
	bounds := lists.Map(given, position)
	typed := reflect.ValueOf(mustHave(v))
	if typed.Kind() != reflect.String && typed.Kind() != reflect.Slice {
		return nil, cmp.Or(notBroken(v), fmt.Errorf("%s is neither a text nor a list", describe(v)))
	}
	all := []int{0, typed.Len(), typed.Len()}
	copy(all, bounds)
	if len(bounds) > len(all) || all[0] < 0 || !slices.IsSorted(all) || all[2] > typed.Len() {
		return nil, fmt.Errorf("index out of range: %v", bounds)
	}
	return typed.Slice(all[0], all[1]).Interface(), nil
}

// position panics, as the guards do, for what is not a whole number.
func position(v any) int {
	number, err := value.Number(mustHave(v))
	whole, is := number.(int)
	if !is {
		panic(cmp.Or(err, fmt.Errorf("%s is not a whole number", value.Describe(v))))
	}
	return whole
}
