package estate

import (
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/inventory"
)

// Limit returns the servers that patterns choose. A name or a group that any file gives a server counts in all.
func Limit(members []*Member, patterns []string) (map[Server]bool, error) {
	up, down := mentions(members)
	kept, keptDown, err := choose.Limit(up, down, patterns)
	if err != nil {
		return nil, err
	}
	chosen := map[Server]bool{}
	for _, host := range slices.Concat(kept, keptDown) {
		chosen[serverOf(host)] = true
	}
	// A server that is left out under one name must not get in under another.
	for _, pattern := range patterns {
		if unwanted, negated := strings.CutPrefix(pattern, "!"); negated {
			hosts, _ := inventory.Limit(slices.Concat(up, down), []string{unwanted}) // it has matched above
			for _, host := range hosts {
				delete(chosen, serverOf(host))
			}
		}
	}
	return chosen, nil
}

// mentions returns a host for each name of each server, apart from those that only filters know to be down.
func mentions(members []*Member) (up, down []inventory.Host) {
	positions := map[string]int{}
	add := func(hosts *[]inventory.Host, m *Member, host inventory.Host) {
		server := m.Server(host.Name)
		key := host.Name + " " + string(server)
		if i, known := positions[key]; !known {
			positions[key] = len(*hosts)
			*hosts = append(*hosts, inventory.Host{Name: host.Name, Target: host.Target, Groups: host.Groups, Vars: inventory.Vars{"server": server}})
		} else if hosts == &up {
			up[i].Groups = slices.Concat(up[i].Groups, host.Groups)
		}
	}
	for _, m := range members {
		for _, host := range m.Hosts {
			add(&up, m, host)
		}
	}
	for _, m := range members {
		for _, out := range m.Dropped {
			add(&down, m, out.Host)
		}
	}
	return up, down
}

func serverOf(mention inventory.Host) Server {
	server, _ := mention.Vars["server"].(Server)
	return server
}
