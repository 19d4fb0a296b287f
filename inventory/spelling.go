package inventory

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/internal/value"
)

// paddedFraction finds 3.10, but not the 2.0 that programs write for any whole float.
var paddedFraction = regexp.MustCompile(`\.\d+0\b`)

// decodeSpellings decodes JSON with its numbers as they are written, or returns nil if none can be padded.
func decodeSpellings(text string) (decoded any) {
	if !paddedFraction.MatchString(text) {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&decoded) != nil {
		return nil
	}
	return decoded
}

// findWithin returns the first value, at any depth of lists and tables, that passes a test, or nil.
func findWithin(v any, test func(any) bool) any {
	var items []any
	switch v := v.(type) {
	case []any:
		items = v
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			items = append(items, v[key])
		}
	default:
		if test(v) {
			return v
		}
	}
	for _, item := range items {
		if found := findWithin(item, test); found != nil {
			return found
		}
	}
	return nil
}

// noteNumber remembers a var that holds a padded number. It takes what decodeSpellings returns.
func (e *entry) noteNumber(name string, spelt any) {
	padded, found := findWithin(spelt, func(v any) bool {
		number, _ := v.(json.Number)
		return paddedFraction.MatchString(number.String())
	}).(json.Number)
	if !found {
		return
	} else if e.respelled == nil {
		e.respelled = map[string]json.Number{}
	}
	e.respelled[name] = padded
}

// noteNumbersIn looks into the vars whose text is to be read as JSON.
func (e *entry) noteNumbersIn(names []string) {
	for _, name := range names {
		e.noteNumber(name, decodeSpellings(value.Format(e.Vars[name])))
	}
}

// breakRespelled makes it an error to read a var whose number would not be printed as it was written.
func (e *entry) breakRespelled(at origin) {
	for name, spelling := range e.respelled {
		number, err := spelling.Float64()
		if arrived, isVar := e.Vars[name]; isVar && err == nil {
			e.Vars[name] = value.Broken{Why: respelledMessage(at.String(), name, spelling.String(), number, `"%s"`), Arrived: arrived}
		}
	}
}

// respelledMessage takes the format that puts a text in quotes at that place.
func respelledMessage(place, name, spelling string, number any, quotes string) string {
	return fmt.Sprintf("%s: %s holds the number %s, which would arrive as %s; write %s to keep its spelling, or %[4]s",
		place, name, spelling, value.Format(number), fmt.Sprintf(quotes, spelling))
}
