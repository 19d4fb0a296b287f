package render

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"

	sprig "github.com/go-task/slim-sprig/v3"

	"github.com/sub/sub/remote"
)

// helpers are those of Sprig that give the same answer every time: a template
// that did not would make its step run for ever.
var helpers = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	chosen := template.FuncMap{
		"keys":       func(m map[string]any) []string { return slices.Sorted(maps.Keys(m)) },
		"shellquote": func(value any) string { return remote.Quote(fmt.Sprint(value)) },
		"print":      fmt.Sprint, "printf": printf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
		"b64dec": b64dec, "fromJson": fromJSON, "toJson": toJSON(""), "toPrettyJson": toJSON("  "),
		"until": until, "untilStep": untilStep,
	}
	for name := range strings.FieldsSeq(`
		upper lower title trim trimAll trimPrefix trimSuffix trunc substr contains hasPrefix hasSuffix
		quote squote cat indent nindent split splitList splitn join sortAlpha toString toStrings
		regexQuoteMeta base dir ext
		b64enc sha1sum sha256sum fail
		first last rest initial append prepend concat reverse uniq compact get hasKey pluck`) {
		chosen[name] = all[name]
	}
	guardText(chosen)
	guardPatterns(chosen)
	guardLists(chosen, all)
	for name, helper := range chosen {
		chosen[name] = checked(helper, mustBeSet)
	}
	chosen["int"] = checked(all["int"], func(arg any) error { // it may cut a fraction off a number
		if _, isText := arg.(string); isText {
			return mustBeWhole(arg)
		}
		return mustFitInt(arg)
	})
	maps.Copy(all, arithmetic)
	for name := range strings.FieldsSeq("atoi add add1 sub mul div mod max min") {
		chosen[name] = checked(all[name], mustBeWhole)
	}
	chosen["float64"] = checked(func(arg any) any { return printedWhole(toFloat(arg)) }, mustBeNumber)
	for _, name := range []string{"default", "empty", "coalesce", "ternary", "list"} { // for what may be missing
		chosen[name] = all[name]
	}
	chosen["dict"] = func(pairs ...any) (map[string]any, error) {
		if len(pairs)%2 != 0 {
			return nil, errors.New("the last key has no value")
		}
		return all["dict"].(func(...any) map[string]any)(pairs...), nil //nolint:forcetypeassert // sprig's type is fixed
	}
	return chosen
})

// mustBeSet refuses what "index" gives for a missing key.
func mustBeSet(arg any) error {
	if arg == nil {
		return ErrNotSet
	}
	return nil
}

// checked wraps a helper so that it fails on an argument that it would quietly turn into
// "", 0 or "<nil>", and on a result that is too large to go on with.
func checked(helper any, check func(arg any) error) any {
	function := reflect.ValueOf(helper)
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		if last := len(args) - 1; function.Type().IsVariadic() {
			rest := args[last]
			args = args[:last]
			for _, arg := range rest.Seq2() {
				args = append(args, arg)
			}
		}
		for _, arg := range args {
			if err := check(arg.Interface()); err != nil {
				panic(err) // text/template makes an error of it
			}
		}
		results := function.Call(args)
		if result := results[0]; result.Kind() == reflect.String {
			limitText(float64(result.Len()))
		} else if result.Kind() == reflect.Slice {
			limitList(float64(result.Len()))
		}
		return results
	}).Interface()
}
