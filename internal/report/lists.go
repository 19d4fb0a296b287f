package report

func convert[From, To any](items []From, each func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = each(item)
	}
	return converted
}

// group is some items that have something in common.
type group[Item any] struct {
	key   string
	items []Item
}

// groupBy keeps the groups in the order in which they first appear.
func groupBy[Item any](items []Item, key func(Item) string) []group[Item] {
	var groups []group[Item]
	positions := map[string]int{}
	for _, item := range items {
		shared := key(item)
		if _, seen := positions[shared]; !seen {
			positions[shared], groups = len(groups), append(groups, group[Item]{key: shared})
		}
		groups[positions[shared]].items = append(groups[positions[shared]].items, item)
	}
	return groups
}
