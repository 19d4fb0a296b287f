package joint

import (
	"cmp"
	"maps"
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

// Listing is one file's hosts.
type Listing struct {
	Hosts []inventory.Host
	// Machine is that of the file's dialer, which sees through ssh aliases.
	Machine func(remote.Target) string
}

// Merge returns the required file's own hosts, and those of the outer file that it lacks. Where one name has two
// addresses, it is the outer file's that was chosen. With ownLogin, a host is not reached as the outer file's lender would.
func (r Roster) Merge(own, outer Listing, ownLogin bool) []inventory.Host {
	merged, positions := slices.Clone(own.Hosts), match(own, outer)
	for _, host := range outer.Hosts {
		if ownLogin {
			host.Target.Via = ""
		}
		i, known := positions[host.Name]
		switch {
		case !known:
			i, merged = len(merged), append(merged, host)
			r.Added[host.Name] = true
		case merged[i].Name == host.Name && address(merged[i]) != address(host):
			merged[i].Target, r.Added[host.Name] = host.Target, true
		}
		merged[i].Unmanaged = merged[i].Unmanaged && host.Unmanaged
		merged[i].Target.Refusal = cmp.Or(merged[i].Target.Refusal, host.Target.Refusal)
		r.Names[merged[i].Name], r.Targets[merged[i].Name] = host.Name, merged[i].Target
	}
	return merged
}

func address(host inventory.Host) remote.Target {
	return remote.Target{Host: host.Target.Host, Port: host.Target.Port}
}

// match returns, by the outer file's names, where its hosts are among the required file's. It knows
// a host by its name, or else by its address as written, or else by the machine that this leads to.
func match(own, outer Listing) map[string]int {
	positions, byAddress, isOuter := map[string]int{}, map[remote.Target]int{}, choose.Among(outer.Hosts)
	for i, host := range own.Hosts {
		if isOuter(host.Name) {
			positions[host.Name] = i
		} else {
			byAddress[address(host)] = i
		}
	}
	left := slices.DeleteFunc(slices.Clone(outer.Hosts), func(host inventory.Host) bool { _, known := positions[host.Name]; return known })
	left = pair(left, byAddress, address, positions)
	if len(left) > 0 && len(byAddress) > 0 { // only then is ssh asked
		byMachine := map[string]int{}
		for _, i := range slices.Sorted(maps.Values(byAddress)) {
			byMachine[own.Machine(own.Hosts[i].Target)] = i
		}
		pair(left, byMachine, func(host inventory.Host) string { return outer.Machine(host.Target) }, positions)
	}
	return positions
}

// pair gives each host the free position that has its key, which is then taken. It returns the hosts that get none.
func pair[Key comparable](hosts []inventory.Host, free map[Key]int, keyOf func(inventory.Host) Key, positions map[string]int) (left []inventory.Host) {
	for _, host := range hosts {
		key := keyOf(host)
		if i, found := free[key]; found {
			positions[host.Name] = i
			delete(free, key)
		} else {
			left = append(left, host)
		}
	}
	return left
}
