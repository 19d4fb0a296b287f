package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/rehearsal"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// castIn returns those of a file's hosts that have a part. A file without steps gets none that stays blank.
func (s *stage) castIn(m *member) []inventory.Host {
	members := related(m.fleets.members)
	hosts := slices.DeleteFunc(slices.Clone(m.Hosts), func(host inventory.Host) bool {
		i := s.cast.Find(members, m.Member, host.Name)
		return i < 0 || m.Config.Provision == nil && !s.cast[i].Built || m.file.lacksShell(host)
	})
	if len(choose.Managed(hosts)) == 0 && len(choose.Managed(m.Hosts)) > 0 { // it has none left to read the others
		return nil
	}
	return hosts
}

// warnOfUnbuilt is for a file whose steps and tests will miss the hosts that it only reads.
func (s *stage) warnOfUnbuilt() {
	for _, m := range s.today.members {
		var read []string
		anyBuilt := false
		for _, host := range m.Hosts {
			if host.Unmanaged && !m.file.lacksShell(host) {
				i := s.cast.Find(related(s.today.members), m.Member, host.Name)
				read, anyBuilt = append(read, host.Name), anyBuilt || i >= 0 && s.cast[i].Built
			}
		}
		if len(read) > 0 && !anyBuilt && len(m.chosen.hosts) > 0 && len(m.Roles) == 0 {
			m.file.warn(fmt.Sprintf("%s reads %s, and none of those is built here; if it needs one, rehearse that host's file too, and have any %s choose it",
				m.Config.Path, plaintext.Some(read, 3), option.Limit))
		}
	}
}

// moveIn makes the stand-ins the whole fleet of every file.
func (s *stage) moveIn(ctx context.Context) error {
	all := []*Fleets{s.today}
	if s.past != nil {
		all = append(all, s.past.Fleets)
	}
	for _, f := range all {
		for _, m := range f.members {
			hosts := s.castIn(m)
			if err := m.replaceVaultVars(ctx, hosts); err != nil {
				return f.first().masker.Err(err)
			}
			m.replaceHosts(hosts, func(name string) netip.Addr {
				return s.site.Addresses()[s.cast.Find(related(f.members), m.Member, name)]
			})
		}
		for _, m := range f.members {
			m.yieldClaim()
		}
	}
	return nil
}

func (m *member) replaceHosts(hosts []inventory.Host, addressOf func(name string) netip.Addr) {
	for i := range hosts {
		hosts[i].Target = remote.Target{Host: addressOf(hosts[i].Name).String()}
	}
	m.Hosts, m.Dropped, m.file.hostPatterns = hosts, nil, nil
	m.file.found = &inventory.Inventory{Hosts: hosts, Names: m.file.found.Names}
	m.file.admit(hosts)
	m.chosen = selection{hosts: choose.Managed(m.file.all)}
}

// replaceVaultVars gives each the value that [rehearse] has a source for, or else a made-up one.
func (m *member) replaceVaultVars(ctx context.Context, hosts []inventory.Host) error {
	file := m.file
	sourced := slices.DeleteFunc(slices.Clone(file.secretVars), func(name string) bool { return !m.Config.HasSubstitute(name) })
	reading, err := file.store.Read(ctx, secrets.Request{Names: sourced, Vars: file.scope.Vars(), Hosts: file.scope.Apply(hosts), Parallel: file.parallel()})
	if err != nil {
		return err
	} else if reading.Missing != nil {
		return inputError(reading.Missing)
	}
	for i, host := range hosts {
		hosts[i].Vars = maps.Clone(host.Vars)
		for _, name := range file.secretVars {
			if secret, has := host.Vars[name]; has && slices.Contains(sourced, name) {
				hosts[i].Vars[name] = cmp.Or(reading.ByHost[host.Name][name], reading.Shared[name]).Text
			} else if has {
				hosts[i].Vars[name] = rehearsal.MadeUpLike(name, secret)
				file.masker.AddUnlisted(hosts[i].Vars[name])
			}
		}
	}
	return nil
}

// yieldClaim has a file with claim = false leave blank hosts to another generation that wants them, as in production.
func (m *member) yieldClaim() {
	if m.Config.Provision == nil || m.Config.WantsBlankHosts() {
		return
	}
	yields := slices.ContainsFunc(m.fleets.members, func(other *member) bool {
		shares := func(host inventory.Host) bool { return m.Name(other.Server(host.Name)) != "" }
		return other.Config.WantsBlankHosts() && other.Config.Ledger() == m.Config.Ledger() && slices.ContainsFunc(other.chosen.hosts, shares)
	})
	if yields {
		m.Config.Provision.Claim = false
		m.file.programs.Clear()
	}
}
