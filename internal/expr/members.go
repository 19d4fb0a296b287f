package expr

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/value"
)

type nothingFoundError struct{ field string }

func (e nothingFoundError) Error() string {
	return fmt.Sprintf("%v, so there is no .%s to read", ErrNothingFound, e.field)
}

func (nothingFoundError) Unwrap() error { return ErrNothingFound }

// member is object.key and object[key].
func (s scope) member(object, key any, optional bool) (any, error) {
	if object != nil {
		return s.fetch(object, key, runtime.Fetch)
	} else if optional {
		return object, nil
	} else if name, _ := key.(string); s.reading.schema.has[name] {
		return nil, nothingFoundError{name}
	}
	return nil, fmt.Errorf("cannot read %s of nil; for what may be missing, write ?. in place of the dot", value.Format(key))
}

// get is member for what may not be there.
func (s scope) get(object, key any) (any, error) {
	return s.fetch(object, key, func(object, key any) any {
		found, _ := builtin.Builtins[builtin.Index["get"]].Func(object, key) // it has its two arguments
		return found
	})
}

// fetch leaves what is neither a host nor a table to expr's own function.
func (s scope) fetch(object, key any, other func(object, key any) any) (found any, err error) {
	if host, is := object.(hostRef); is {
		return s.field(host, value.Format(key))
	} else if broken, is := object.(value.Broken); is {
		return nil, broken
	} else if reflect.ValueOf(object).Kind() == reflect.Map {
		found, _, err = lookUp(object, key)
	} else if key, err = asNumber(key); err == nil {
		found = other(object, key)
	}
	if broken, is := found.(value.Broken); is {
		return nil, broken
	}
	return found, err
}

// lookUp finds a key in a table. Those of a table that groupBy made may be of any type.
func lookUp(table, key any) (item any, has bool, err error) {
	name, isText := value.AsText(key)
	if byName, ok := table.(map[string]any); ok && (isText || key == nil) {
		item, has = byName[name]
		return item, has, nil
	} else if ok {
		return nil, false, value.Unfit("a table's keys are texts, and %s is none; put it in quotes, or in string()", value.Describe(key))
	}
	typed := reflect.ValueOf(table)
	if exact := reflect.ValueOf(key); exact.IsValid() && exact.Comparable() && exact.Type().AssignableTo(typed.Type().Key()) && typed.MapIndex(exact).IsValid() {
		return typed.MapIndex(exact).Interface(), true, nil
	}
	entries := sortedEntries(typed)
	keys := lists.Map(entries, func(e entry) any {
		if name, isString := e.key.(string); isString { // as groupBy makes of a Text
			return value.Text(name)
		}
		return e.key
	})
	if i := slices.IndexFunc(keys, func(each any) bool { same, _ := equal(key, each); return same }); i >= 0 {
		return entries[i].item, true, nil
	}
	_, err = value.Contains(keys, key) // for its error
	return reflect.Zero(typed.Type().Elem()).Interface(), false, err
}

// contains is the operator "in".
func (s scope) contains(whole, part any) (bool, error) {
	switch whole := whole.(type) {
	case nil:
		return false, nil
	case value.Broken:
		return false, whole
	case hostRef:
		return s.reading.schema.has[value.Format(part)], nil
	}
	if reflect.ValueOf(whole).Kind() == reflect.Map {
		_, has, err := lookUp(whole, part)
		return has, err
	} else if !value.IsData(whole) {
		return false, fmt.Errorf(`"in" looks in a list or a table, and was given %s; for a part of a text, use contains`, value.Describe(whole))
	}
	return value.Contains(whole, part)
}
