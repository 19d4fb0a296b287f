package inventory

import "slices"

// joinGroups returns the groups of both lists, sorted and each once. It changes
// neither, since many hosts share one.
func joinGroups(some, others []string) []string {
	joined := slices.Concat(some, others)
	slices.Sort(joined)
	return slices.Compact(joined)
}

// withGroups puts a generator's hosts in its groups.
func withGroups(groups []string, add func(Host) error) func(Host) error {
	groups = joinGroups(groups, nil)
	return func(host Host) error {
		if len(host.Groups) == 0 {
			host.Groups = groups
		} else {
			host.Groups = joinGroups(host.Groups, groups)
		}
		return add(host)
	}
}
