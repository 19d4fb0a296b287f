package sequence

import (
	"cmp"
	"slices"

	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Hosts returns a file's chosen hosts, less those that came from roles which all skip them.
func (r *Run) Hosts(m *estate.Member) []inventory.Host { return r.hosts[m] }

// SoFar returns what has become of a file on those of some hosts that it has run on.
func (r *Run) SoFar(m *estate.Member, hosts []inventory.Host) (results []provision.Result) {
	for _, host := range hosts {
		if result, known := r.results[m][m.Server(host.Name)]; known {
			results = append(results, result)
		}
	}
	return results
}

// Results returns one for each of a file's Hosts, and then those of the dropped hosts that it has counted.
func (r *Run) Results(m *estate.Member) []provision.Result {
	return append(lists.Map(r.hosts[m], func(host inventory.Host) provision.Result {
		if result, known := r.results[m][m.Server(host.Name)]; known {
			return result
		}
		return provision.Result{Host: host.Name, Status: provision.NotStarted, Note: cmp.Or(r.halt, "the run was interrupted")}
	}), r.dropped[m]...)
}

// Seen returns the servers for which any file has a result.
func (r *Run) Seen() map[estate.Server]bool {
	seen := map[estate.Server]bool{}
	for _, results := range r.results {
		for server := range results {
			seen[server] = true
		}
	}
	return seen
}

// LeftMarked names, in order, the hosts of a file that the other had left marked, and has not run on since. The names are the other's.
func (r *Run) LeftMarked(m, other *estate.Member) (names []string) {
	for server, found := range r.surveyed[other] {
		if _, hasRun := r.results[other][server]; other != m && found.Marked && found.MarkedBy.IsZero() && !hasRun && m.Name(server) != "" {
			names = append(names, found.Host)
		}
	}
	slices.Sort(names)
	return names
}

// OthersHosts returns, by name, those of a file's hosts that belong to another with the same ledger.
func (r *Run) OthersHosts(m *estate.Member) map[string]bool {
	return estate.OthersHosts(r.members, m, func(other *estate.Member, server estate.Server) bool {
		result, acts := r.results[other][server]
		return acts && result.Reason != lockfile.OtherGeneration
	})
}
