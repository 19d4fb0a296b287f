package joint

import (
	"cmp"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Roster relates a required file's hosts to those of the outer file. All is by the required file's names.
type Roster struct {
	// Names holds the outer file's name for each of its hosts.
	Names map[string]string
	// Added holds the hosts to which the required file alone would not lead.
	Added   map[string]bool
	Targets map[string]remote.Target
}

// NewRoster returns a Roster without hosts.
func NewRoster() Roster {
	return Roster{Names: map[string]string{}, Added: map[string]bool{}, Targets: map[string]remote.Target{}}
}

// Merge returns the required file's own hosts, and those of the outer file that it lacks. It knows a host by its name, or
// else by its address. Where one name has two addresses, it is the outer file's that was chosen.
func (r Roster) Merge(own, outer []inventory.Host) []inventory.Host {
	machine := func(host inventory.Host) remote.Target {
		return remote.Target{Host: host.Target.Host, Port: host.Target.Port}
	}
	merged, isOuter := slices.Clone(own), choose.Among(outer)
	byName, byMachine := map[string]int{}, map[remote.Target]int{}
	for i, host := range own {
		byName[host.Name] = i
		if !isOuter(host.Name) {
			byMachine[machine(host)] = i
		}
	}
	for _, host := range outer {
		i, known := byName[host.Name]
		if !known {
			i, known = byMachine[machine(host)]
			delete(byMachine, machine(host))
		}
		switch {
		case !known:
			i, merged = len(merged), append(merged, host)
			r.Added[host.Name] = true
		case machine(merged[i]) != machine(host):
			merged[i].Target, r.Added[host.Name] = host.Target, true
		}
		merged[i].Unmanaged = merged[i].Unmanaged && host.Unmanaged
		merged[i].Target.Refusal = cmp.Or(merged[i].Target.Refusal, host.Target.Refusal)
		r.Names[merged[i].Name], r.Targets[merged[i].Name] = host.Name, merged[i].Target
	}
	return merged
}
