package planwords

import (
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/value"
)

// changedItems returns, as the lines of a diff, what differs between two lists or two tables in JSON. For other texts it returns "".
func changedItems(before, after *string) string {
	if before == nil || after == nil {
		return ""
	}
	old, _ := jsonvalue.Parse([]byte(*before))
	now, _ := jsonvalue.Parse([]byte(*after))
	if !value.IsData(old) || !value.IsData(now) {
		return ""
	}
	return strings.Join(differences("", old, now), "\n")
}

// differences starts each line with the path to the part that it is about.
func differences(path string, old, now any) []string {
	oldList, wasList := old.([]any)
	list, isList := now.([]any)
	oldTable, wasTable := old.(map[string]any)
	table, isTable := now.(map[string]any)
	switch {
	case plaintext.CompactJSON(old) == plaintext.CompactJSON(now):
		return nil
	case wasList && isList:
		return listDifferences(path, oldList, list)
	case wasTable && isTable:
		return tableDifferences(path, oldTable, table)
	}
	return []string{itemLine("-", path, old), itemLine("+", path, now)}
}

func itemLine(sign, path string, item any) string {
	return sign + " " + label(path) + plaintext.CompactJSON(item)
}

func label(path string) string { return strings.TrimPrefix(path+": ", ": ") }

// below quotes a key that could be taken for more than a key.
func below(path, key string) string {
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r == ':' }) {
		key = plaintext.CompactJSON(key)
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

func tableDifferences(path string, old, now map[string]any) (lines []string) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		before, was := old[key]
		after, is := now[key]
		switch {
		case !is:
			lines = append(lines, itemLine("-", below(path, key), before))
		case !was:
			lines = append(lines, itemLine("+", below(path, key), after))
		default:
			lines = append(lines, differences(below(path, key), before, after)...)
		}
	}
	return lines
}

// listDifferences takes an item that is gone and one that is new for the same, if they are tables with one name.
func listDifferences(path string, old, now []any) (lines []string) {
	removed, added := without(old, now), without(now, old)
	if len(removed)+len(added) == 0 {
		return []string{"  " + label(path) + "the same items, in another order"}
	}
	successors := map[string]int{}
	for i, item := range added {
		successors[nameOf(item)] = i
	}
	paired := map[int]bool{}
	for _, item := range removed {
		if i, named := successors[nameOf(item)]; named && nameOf(item) != "" && !paired[i] {
			lines, paired[i] = append(lines, differences(below(path, nameOf(item)), item, added[i])...), true
		} else {
			lines = append(lines, itemLine("-", path, item))
		}
	}
	for i, item := range added {
		if !paired[i] {
			lines = append(lines, itemLine("+", path, item))
		}
	}
	return lines
}

func nameOf(item any) string {
	table, _ := item.(map[string]any)
	name, _ := table["name"].(string)
	return name
}

// without returns the items that are left once each of the others has taken away one like it.
func without(items, others []any) []any {
	counts := map[string]int{}
	for _, other := range lists.Map(others, plaintext.CompactJSON) {
		counts[other]++
	}
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		text := plaintext.CompactJSON(item)
		counts[text]--
		return counts[text] >= 0
	})
}
