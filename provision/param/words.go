package param

import (
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

// WordsName names the variable that holds the Words.
func (p Param) WordsName() string { return p.Name + "_words" }

// Words returns a list or a table that Fit has returned as quoted words, for: eval "set -- $words". A list has a
// word for each item, and a table has two: the key, then the item. Users' recipes rely on this form.
func (p Param) Words(fitted any) string {
	var words []string
	switch fitted := fitted.(type) {
	case []any:
		words = lists.Map(fitted, p.word)
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(fitted)) {
			words = append(words, key, p.word(fitted[key]))
		}
	}
	return remote.Quote(words...)
}

// word makes, of an item with Keys, the shell that sets a variable for each key, or unsets it.
func (p Param) word(item any) string {
	table, isTable := item.(map[string]any)
	if !isTable || p.Keys == nil {
		return value.Format(item)
	}
	var unset, assignments []string
	for _, key := range p.Keys {
		switch given := table[key.Name]; {
		case given == nil:
			unset = append(unset, key.Name, key.WordsName())
		case value.IsData(given):
			unset, assignments = append(unset, key.Name), append(assignments, key.WordsName()+"="+remote.Quote(key.Words(given)))
		default:
			unset, assignments = append(unset, key.WordsName()), append(assignments, key.Name+"="+remote.Quote(value.Format(given)))
		}
	}
	return "unset -v " + strings.Join(unset, " ") + "; " + strings.Join(assignments, " ")
}
