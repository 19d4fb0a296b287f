package render

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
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
		"print":      fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	}
	for name := range strings.FieldsSeq(`
		upper lower title trim trimAll trimPrefix trimSuffix trunc substr repeat replace contains hasPrefix hasSuffix
		quote squote cat indent nindent split splitList splitn join sortAlpha toString toStrings
		regexMatch regexFind regexFindAll regexReplaceAll regexSplit regexQuoteMeta base dir ext
		b64enc b64dec sha1sum sha256sum toJson toPrettyJson fromJson
		fail until untilStep
		first last rest initial append prepend concat reverse uniq without has compact get hasKey pluck`) {
		chosen[name] = all[name]
	}
	for name, helper := range chosen {
		chosen[name] = checked(helper, mustBeSet)
	}
	chosen["int"] = checked(all["int"], func(arg any) error { // it may cut a fraction off a number
		if _, isText := arg.(string); isText {
			return mustBeWhole(arg)
		}
		return mustBeSet(arg)
	})
	for name := range strings.FieldsSeq("atoi add add1 sub mul div mod max min") {
		chosen[name] = checked(all[name], mustBeWhole)
	}
	chosen["float64"] = checked(all["float64"], mustBeNumber)
	for _, name := range []string{"default", "empty", "coalesce", "ternary", "list", "dict"} { // for what may be missing
		chosen[name] = all[name]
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

func mustBeWhole(arg any) error {
	switch arg.(type) {
	case string, decimal, float64:
		if _, err := strconv.Atoi(fmt.Sprint(arg)); err != nil {
			return fmt.Errorf("%.40q is not a whole number", fmt.Sprint(arg))
		}
	}
	return mustBeSet(arg)
}

func mustBeNumber(arg any) error {
	if text, isText := arg.(string); isText {
		if _, err := strconv.ParseFloat(text, 64); err != nil {
			return fmt.Errorf("%.40q is not a number", text)
		}
	}
	return mustBeSet(arg)
}

// checked wraps a helper so that it fails on an argument that it would quietly turn into
// "", 0 or "<nil>".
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
		return function.Call(args)
	}).Interface()
}
