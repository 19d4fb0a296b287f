package expr

import (
	"cmp"
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/value"
)

// versionOption adds version(), unless the expression has a variable of that name.
func versionOption(tree ast.Node) []expr.Option {
	taken := ast.Find(tree, func(node ast.Node) bool {
		variable, is := node.(*ast.VariableDeclaratorNode)
		return is && variable.Name == "version"
	})
	if taken != nil {
		return nil
	}
	return []expr.Option{expr.Function("version", func(args ...any) (any, error) { return value.ParseVersion(args[0]) }, new(func(any) any))}
}

type entry struct{ key, item any }

// sortedEntries has numbers in their order, and other keys in that of their text, as JSON and templates do.
func sortedEntries(table reflect.Value) []entry {
	entries := make([]entry, 0, table.Len())
	for key, item := range table.Seq2() {
		entries = append(entries, entry{key.Interface(), item.Interface()})
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if x, y, both := pairOf[string](a.key, b.key); both {
			return strings.Compare(x, y)
		} else if n, err := compare(a.key, b.key); err == nil && n != 0 {
			return n
		}
		return cmp.Or(strings.Compare(keyKind(a.key), keyKind(b.key)), strings.Compare(value.Format(a.key), value.Format(b.key)))
	})
	return entries
}

func keyKind(key any) string {
	if _, err := value.Number(key); err == nil {
		return "number"
	}
	return fmt.Sprintf("%T", key)
}

func walkTable(part func(entry) any) function {
	return func(_ scope, args []any) (any, error) {
		table := reflect.ValueOf(args[0])
		if table.Kind() != reflect.Map {
			return nil, fmt.Errorf("%s is not a table", value.Describe(args[0]))
		}
		return append([]any{}, lists.Map(sortedEntries(table), part)...), nil
	}
}

func itemsOf(list any) ([]any, error) {
	typed := reflect.ValueOf(list)
	if !value.IsData(list) || typed.Kind() == reflect.Map {
		return nil, fmt.Errorf("%s is not a list", value.Describe(list))
	}
	items := make([]any, typed.Len())
	for i := range items {
		items[i] = typed.Index(i).Interface()
	}
	return items, value.CheckWhole(items)
}

func uniq(_ scope, args []any) (any, error) {
	items, err := itemsOf(args[0])
	if err != nil {
		return nil, err
	}
	return value.Unique(items), nil
}

func sortItems(_ scope, args []any) (any, error) {
	items, err := itemsOf(args[0])
	if err != nil {
		return nil, err
	}
	return sortEntries(lists.Map(items, func(item any) entry { return entry{item, item} }), args[1:])
}

// sortPairs is sortBy, given each item with its key.
func sortPairs(_ scope, args []any) (any, error) {
	pairs, _ := args[0].([]any)
	return sortEntries(lists.Map(pairs, func(pair any) entry {
		both, _ := pair.([]any)
		return entry{key: both[1], item: both[0]}
	}), args[1:])
}

func sortEntries(entries []entry, direction []any) (sorted any, err error) {
	descending := len(direction) > 0 && value.Format(direction[0]) == "desc"
	if len(direction) > 0 && !descending && value.Format(direction[0]) != "asc" {
		return nil, fmt.Errorf(`the order is "asc" or "desc", not %s`, value.Describe(direction[0]))
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if descending {
			a, b = b, a
		}
		n, failure := compareForSorting(a.key, b.key)
		err = cmp.Or(err, failure)
		return n
	})
	return append([]any{}, lists.Map(entries, func(e entry) any { return e.item })...), err
}

// compareForSorting lets texts that look like versions be sorted as text, where that comes to
// the same. Addresses always are: they are sorted to have some order, and not for which is last.
func compareForSorting(a, b any) (int, error) {
	x, xText := value.AsText(a)
	y, yText := value.AsText(b)
	if !xText || !yText {
		return compare(a, b)
	}
	asText := strings.Compare(x, y)
	if _, err := netip.ParseAddr(x); err == nil || !value.LooksOrdered(x) || !value.LooksOrdered(y) {
		return asText, nil
	}
	meant, err := value.Number(value.Text(x))
	if err != nil || !strings.HasPrefix(x, "-") {
		meant, err = value.ParseVersion(x)
	}
	if n, failure := value.Compare(meant, value.Text(y)); err == nil && failure == nil && n == -asText && n != 0 {
		return 0, fmt.Errorf("%w, as in sortBy(LIST, version(#))", value.OrderOfTextError(x, y))
	}
	return asText, nil
}
