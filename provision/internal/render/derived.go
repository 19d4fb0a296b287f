package render

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/value"
)

// Secrecy follows secrets through a template's helpers, since no mask finds what b64enc made of one.
type Secrecy struct {
	// Is tells the texts in the Data that are secret.
	Is func(text string) bool
	// Derived is told each text that a helper makes of one, also if the rendering then fails.
	Derived func(text string)
}

// movers are the helpers that only pass values on, or test them.
var movers = strings.Fields(`index get first last rest initial append prepend concat reverse uniq without compact pluck keys hasKey has
	list dict default coalesce ternary empty eq ne lt le gt ge not contains hasPrefix hasSuffix regexMatch`)

// noteHelper keeps the names of those that make new values.
func (t *Template) noteHelper(name string) {
	if helpers()[name] != nil && !slices.Contains(movers, name) && !slices.Contains(t.makers, name) {
		t.makers = append(t.makers, name)
	}
}

// watched returns the template with helpers that report to a Secrecy, for one rendering.
func (t *Template) watched(secrecy Secrecy) (*template.Template, error) {
	if secrecy.Is == nil || len(t.makers) == 0 {
		return t.parsed, nil
	}
	derived := map[string]bool{}
	isSecret := func(text string) bool { return text != "" && (derived[text] || secrecy.Is(text)) }
	holdsSecret := func(arg reflect.Value) bool { return slices.ContainsFunc(value.Leaves(arg.Interface()), isSecret) }
	watchers := template.FuncMap{}
	for _, name := range t.makers {
		helper := reflect.ValueOf(helpers()[name])
		call := helper.Call
		if helper.Type().IsVariadic() {
			call = helper.CallSlice
		}
		watchers[name] = reflect.MakeFunc(helper.Type(), func(args []reflect.Value) []reflect.Value {
			results := call(args)
			if slices.ContainsFunc(args, holdsSecret) {
				for _, text := range value.Leaves(results[0].Interface()) {
					derived[text] = true
					if !onlyJoins(name, args, isSecret) {
						secrecy.Derived(text)
					}
				}
			}
			return results
		}).Interface()
	}
	own, err := t.parsed.Clone()
	if err != nil {
		return nil, err
	}
	return own.Option("missingkey=error").Funcs(watchers), nil
}

// plainFormat has only verbs that leave a text as it is.
var plainFormat = regexp.MustCompile(`^([^%]|%[sdv%])*$`)

// onlyJoins reports whether a call's result holds its secrets whole, each long enough to be masked there. The text around them then need not be.
func onlyJoins(helper string, args []reflect.Value, isSecret func(string) bool) bool {
	if !slices.Contains([]string{"print", "println", "cat", "join"}, helper) && (helper != "printf" || !plainFormat.MatchString(value.Format(args[0].Interface()))) {
		return false
	}
	return !slices.ContainsFunc(args, func(arg reflect.Value) bool {
		return slices.ContainsFunc(value.Leaves(arg.Interface()), func(text string) bool { return isSecret(text) && len(text) < mask.Shortest })
	})
}
