// Package param holds a value against what a recipe says of its param, and words it for a shell.
package param

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/internal/value"
)

// Type is what a param takes. The zero Type takes anything.
type Type string

// The types.
const (
	String  Type = "string"
	Int     Type = "int"
	Boolean Type = "boolean"
	List    Type = "list"
	Table   Type = "table"
)

// Param is one of a recipe's, or a key of the items of one.
type Param struct {
	Name, Doc string
	Type      Type
	// Default is nil if there is none. A value is then required, unless it is Optional.
	Default  any
	Optional bool
	// Pattern, if set, matches the whole of a text, or of each item of a list or a table.
	Pattern *regexp.Regexp
	// Keys, if set, are those of each item, which is a table.
	Keys []Param
}

// Names returns those of some params.
func Names(params []Param) []string { return lists.Map(params, func(p Param) string { return p.Name }) }

// Required reports whether it is a mistake to give no value.
func (p Param) Required() bool { return p.Default == nil && !p.Optional }

// Misfit is the error of a value that its param does not take.
type Misfit struct {
	// Path leads to the part at fault, by keys and by indexes.
	Path []string
	text string
}

func (m *Misfit) Error() string { return m.text }

// place is where in a param's value a part is.
type place struct {
	path []string
	name string
}

func (at place) key(key string) place {
	return place{append(slices.Clip(at.path), key), fmt.Sprintf("%s.%.120s", at.name, key)}
}

func (at place) index(i int) place {
	return place{append(slices.Clip(at.path), strconv.Itoa(i)), fmt.Sprintf("%s[%d]", at.name, i)}
}

func (at place) misfit(format string, args ...any) error {
	return &Misfit{at.path, at.name + " " + fmt.Sprintf(format, args...)}
}

// Fit returns a value as a step gets it: with the param's type, and with the defaults of its
// items' keys. Text may spell any type, a list or a table in JSON. The error is a *Misfit, or a value.Broken.
func (p Param) Fit(given any) (any, error) { return p.fit(given, place{name: p.Name}) }

func (p Param) fit(given any, at place) (any, error) {
	if err := value.CheckWhole(given); err != nil {
		return nil, err
	} else if at.path == nil && slices.ContainsFunc(value.Leaves(fromJSON(given)), func(text string) bool { return strings.Contains(text, "\x00") }) {
		return nil, at.misfit("holds a NUL byte, which no shell can carry")
	}
	switch p.Type {
	case String:
		return p.fitText(given, at)
	case Int:
		if whole, is := value.Like(0, given).(int); is {
			return whole, nil
		}
		return nil, at.misfit("must be a whole number, not %s", value.Describe(given))
	case Boolean:
		if truth, is := value.Like(false, given).(bool); is {
			return truth, nil
		}
		return nil, at.misfit("must be true or false, not %s", value.Describe(given))
	case List:
		return p.fitList(given, at)
	case Table:
		return p.fitTable(given, at)
	}
	return value.Like(p.Default, given), nil
}

func (p Param) fitText(given any, at place) (any, error) {
	_, isBoolean := given.(bool)
	switch text := value.Format(given); {
	case given == nil || isBoolean || value.IsData(given):
		return nil, at.misfit("must be text or a number, not %s", value.Describe(given))
	case p.Pattern != nil && !p.Pattern.MatchString(text):
		return nil, at.misfit("cannot be %s; the recipe says of %s: %s", value.Describe(given), p.Name, p.Doc)
	default:
		return text, nil
	}
}

func fromJSON(given any) any {
	if text, isText := value.AsText(given); isText {
		if data, err := jsonvalue.Parse([]byte(text)); err == nil {
			return data
		}
	}
	return given
}

func (p Param) fitList(given any, at place) (_ any, err error) {
	items, isList := fromJSON(given).([]any)
	if !isList {
		return nil, at.misfit("must be a list, in [ ], not %s", value.Describe(given))
	}
	fitted := make([]any, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		fitted[i], err = p.fitItem(items[i], at.index(i))
	}
	return fitted, err
}

func (p Param) fitTable(given any, at place) (any, error) {
	table, isTable := fromJSON(given).(map[string]any)
	if !isTable {
		return nil, at.misfit("must be a table, in { }, not %s", value.Describe(given))
	}
	fitted := map[string]any{}
	return fitted, p.addEntries(fitted, "", table, at)
}

// addEntries takes a table where the Pattern asks for text to be TOML's reading of a key with dots, such as net.core.somaxconn.
func (p Param) addEntries(fitted map[string]any, prefix string, table map[string]any, at place) (err error) {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		if inner, dotted := table[key].(map[string]any); dotted && p.Pattern != nil {
			err = p.addEntries(fitted, prefix+key+".", inner, at.key(key))
		} else if _, twice := fitted[prefix+key]; twice {
			err = at.key(key).misfit("is given twice")
		} else {
			fitted[prefix+key], err = p.fitItem(table[key], at.key(key))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Param) fitItem(given any, at place) (any, error) {
	switch {
	case p.Keys != nil:
		return p.fitKeys(given, at)
	case p.Pattern != nil:
		return p.fitText(given, at)
	}
	return given, nil
}

func (p Param) fitKeys(given any, at place) (_ any, err error) {
	item, isTable := given.(map[string]any)
	if !isTable {
		return nil, at.misfit("must be a table with the keys %s, not %s", strings.Join(Names(p.Keys), ", "), value.Describe(given))
	}
	for _, name := range slices.Sorted(maps.Keys(item)) {
		if known := Names(p.Keys); !slices.Contains(known, name) {
			return nil, &Misfit{at.key(name).path, fmt.Sprintf("unknown key %.120q in %s%s", name, at.name, suggest.Hint(name, known))}
		}
	}
	fitted := map[string]any{}
	for _, key := range p.Keys {
		switch {
		case item[key.Name] != nil:
			fitted[key.Name], err = key.fit(item[key.Name], at.key(key.Name))
		case key.Required():
			err = at.misfit("needs the key %q: %s", key.Name, key.Doc)
		case key.Default != nil:
			fitted[key.Name] = key.Default
		}
		if err != nil {
			return nil, err
		}
	}
	return fitted, nil
}
