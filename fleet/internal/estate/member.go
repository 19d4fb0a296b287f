// Package estate relates the files of an estate: their order, the servers that they have in common, and
// what follows from that. It dials no host.
package estate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// Server is one machine, whatever each file calls it.
type Server string

// Member is one file of an estate.
type Member struct {
	Config *config.File
	// RequiredBy holds the members that require it, directly or not, in order.
	RequiredBy []*Member
	// Hosts have only their own vars. Dropped are those that a filter has found down.
	Hosts   []inventory.Host
	Dropped []inventory.ProbedOut

	servers map[string]Server // by the name of a host, dropped or not
	names   map[Server]string
	// listed holds the servers that its own inventory manages.
	listed map[Server]bool
}

// New returns a member for each file, in the order in which they run: first those that are
// required, then the others as they are given. Within each, one that lends hosts precedes those that read them.
// Every file that one requires must be among them.
func New(files []*config.File) (members []*Member) {
	byID, isRequired := map[string]*Member{}, map[string]bool{}
	for _, file := range files {
		byID[file.ID] = &Member{Config: file}
		for _, required := range file.Required {
			isRequired[required.ID] = true
		}
	}
	begun := map[string]bool{}
	var place func(*Member)
	place = func(m *Member) {
		if begun[m.Config.ID] {
			return
		}
		begun[m.Config.ID] = true
		for _, required := range m.Config.Required {
			place(byID[required.ID])
		}
		for _, lender := range m.Config.Lenders {
			if other := byID[lender.ID]; other != nil && !isRequired[m.Config.ID] && !isRequired[lender.ID] {
				place(other)
			}
		}
		members = append(members, m)
	}
	for _, wanted := range []bool{true, false} {
		for _, file := range files {
			if isRequired[file.ID] == wanted {
				place(byID[file.ID])
			}
		}
	}
	for _, role := range members {
		for _, required := range role.Config.Required {
			byID[required.ID].RequiredBy = append(byID[required.ID].RequiredBy, role)
		}
	}
	return members
}

// Server returns that of one of the member's hosts.
func (m *Member) Server(name string) Server { return m.servers[name] }

// Name returns what the member calls a server, or "" if it has no such host.
func (m *Member) Name(server Server) string { return m.names[server] }

// Lists reports whether its own inventory has a host, which it would therefore have without any role.
func (m *Member) Lists(name string) bool { return m.listed[m.servers[name]] }

// Among returns those of some of its hosts that are these servers.
func (m *Member) Among(hosts []inventory.Host, servers map[Server]bool) []inventory.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host inventory.Host) bool { return !servers[m.Server(host.Name)] })
}

// Resident returns the member with some of its hosts, which have all their vars.
func (m *Member) Resident(hosts []inventory.Host) config.Resident {
	return config.Resident{File: m.Config, Hosts: hosts, Machines: lists.Map(hosts, func(host inventory.Host) string { return string(m.Server(host.Name)) })}
}

// Enrol gives the member what its own inventory has found, and what tells one machine from another.
func (m *Member) Enrol(found *inventory.Inventory, machine func(remote.Target) string) {
	m.Hosts, m.Dropped = slices.Clone(found.Hosts), slices.Clone(found.ProbedOut)
	m.servers, m.names, m.listed = map[string]Server{}, map[Server]string{}, map[Server]bool{}
	for _, host := range slices.Concat(m.Hosts, lists.Map(m.Dropped, func(out inventory.ProbedOut) inventory.Host { return out.Host })) {
		server := Server(machine(host.Target))
		if m.names[server] != "" { // another account of one machine
			server += Server(host.Name)
		}
		m.identify(host.Name, server)
		m.listed[server] = !host.Unmanaged
	}
}

func (m *Member) identify(name string, server Server) {
	m.servers[name], m.names[server] = server, name
}

// TakeRolesHosts adds those that its own inventory lacks, once all its roles have theirs. It is
// given what returns the way of logging in to a role's host.
func (m *Member) TakeRolesHosts(via func(role *Member, host inventory.Host) string) error {
	own, positions, takenFrom := len(m.Hosts), map[string]int{}, map[string]*Member{}
	for i, host := range m.Hosts {
		positions[host.Name] = i
	}
	for _, role := range m.RequiredBy {
		for _, host := range role.Hosts {
			server := role.Server(host.Name)
			host.Target.Via = via(role, host)
			i, known := positions[cmp.Or(m.names[server], host.Name)]
			switch {
			case !known:
				host.Name = cmp.Or(m.names[server], host.Name)
				i, m.Hosts = len(m.Hosts), append(m.Hosts, host)
			case m.names[server] == "" && takenFrom[host.Name] != nil:
				return fmt.Errorf("%s and %s each have a host called %s, at different addresses, and %s would get both; give each machine a name of its own",
					takenFrom[host.Name].Config.Path, role.Config.Path, host.Name, m.Config.Path)
			case i >= own:
				m.Hosts[i] = m.Hosts[i].JoinedWith(host)
			default:
				m.matchOwn(&m.Hosts[i], host, server)
			}
			name := m.Hosts[i].Name
			positions[name], takenFrom[name] = i, role
			m.identify(name, server)
		}
	}
	m.Dropped = slices.DeleteFunc(m.Dropped, func(out inventory.ProbedOut) bool { _, isBack := positions[out.Name]; return isBack })
	for _, role := range m.RequiredBy {
		for _, out := range role.Dropped {
			if server := role.Server(out.Name); m.names[server] == "" && m.servers[out.Name] == "" {
				out.Target.Via = via(role, out.Host)
				m.Dropped = append(m.Dropped, out)
				m.identify(out.Name, server)
			}
		}
	}
	return nil
}

// matchOwn is for a host that both the member and a role list. Where one name has two addresses, the role's counts.
func (m *Member) matchOwn(own *inventory.Host, ofRole inventory.Host, server Server) {
	if before := m.servers[own.Name]; before != server {
		m.listed[server] = m.listed[before]
		delete(m.names, before)
		if own.Target.Host != ofRole.Target.Host || own.Target.Port != ofRole.Target.Port {
			own.Target = ofRole.Target
		}
	}
	own.Target.Refusal, own.Unmanaged = cmp.Or(own.Target.Refusal, ofRole.Target.Refusal), own.Unmanaged && ofRole.Unmanaged
}
