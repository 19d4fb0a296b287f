package estate

import (
	"slices"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// NamedServer is a server, and what reports call it.
type NamedServer struct {
	Server
	Name string
}

// Servers returns those of the members' hosts once each, in the order of the files. A role's name wins over a required file's.
func Servers(members []*Member, hostsOf func(*Member) []inventory.Host) (servers []NamedServer) {
	seen := map[Server]bool{}
	for _, required := range []bool{false, true} {
		for _, m := range members {
			for _, host := range hostsOf(m) {
				if server := m.Server(host.Name); !seen[server] && required == (len(m.RequiredBy) > 0) {
					seen[server], servers = true, append(servers, NamedServer{server, host.Name})
				}
			}
		}
	}
	return servers
}

// Row is fleet.EstateHost, which documents its fields.
type Row struct {
	Name    string
	Results []*provision.Result
	HasRole bool
}

// Rows takes a column of results for each member. It returns a row, which points into those, for each chosen or dropped server that has any.
func Rows(members []*Member, chosen []NamedServer, columns [][]provision.Result) (rows []Row) {
	positions, isRole := map[Server]int{}, roles(members)
	add := func(server Server, name string) {
		positions[server], rows = len(rows), append(rows, Row{Name: name, Results: make([]*provision.Result, len(columns))})
	}
	for _, server := range chosen {
		add(server.Server, server.Name)
	}
	for column, m := range members {
		for i, result := range columns[column] {
			if _, has := positions[m.Server(result.Host)]; !has && result.IsDropped() {
				add(m.Server(result.Host), result.Host)
			}
			if row, has := positions[m.Server(result.Host)]; has {
				rows[row].Results[column] = &columns[column][i]
				rows[row].HasRole = rows[row].HasRole || isRole[m] && result.Reason != lockfile.OtherGeneration
			}
		}
	}
	return slices.DeleteFunc(rows, func(row Row) bool { // it is only in files without steps
		return !slices.ContainsFunc(row.Results, func(result *provision.Result) bool { return result != nil })
	})
}

// roles tells the members that say what a host is for from baselines and layers. A role keeps the host's main ledger, unless
// every other file builds on it; where none does, the roles are the files that nothing requires.
func roles(members []*Member) map[*Member]bool {
	tops := slices.DeleteFunc(slices.Clone(members), func(m *Member) bool { return len(m.RequiredBy) > 0 })
	found := map[*Member]bool{}
	for _, m := range members {
		if m.Config.Layer() == "" && slices.ContainsFunc(tops, func(top *Member) bool { return !slices.Contains(m.RequiredBy, top) }) {
			found[m] = true
		}
	}
	if len(found) == 0 {
		for _, top := range tops {
			found[top] = true
		}
	}
	return found
}
