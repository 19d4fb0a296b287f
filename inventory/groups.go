package inventory

import "slices"

// joinGroups returns the groups of both lists, sorted and each once. It changes
// neither, since many hosts share one.
func joinGroups(some, others []string) []string {
	joined := slices.Concat(some, others)
	slices.Sort(joined)
	return slices.Compact(joined)
}
