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

// ansibleMemberships returns each host's groups, with their parents. Like Ansible's
// group_names, it leaves out "all".
func ansibleMemberships(groups map[string]ansibleGroup) map[string][]string {
	memberships := map[string][]string{}
	for name := range groups {
		if name != everyHost {
			for _, member := range ansibleMembers(groups, name) {
				memberships[member] = append(memberships[member], name)
			}
		}
	}
	return memberships
}

// ansibleMembers returns the hosts of a group and of its children, in order and each once.
func ansibleMembers(groups map[string]ansibleGroup, root string) (members []string) {
	visited, listed := map[string]bool{}, map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if visited[name] {
			return
		}
		visited[name] = true
		for _, member := range groups[name].Hosts {
			if !listed[member] {
				listed[member], members = true, append(members, member)
			}
		}
		for _, child := range groups[name].Children {
			visit(child)
		}
	}
	visit(root)
	return members
}
