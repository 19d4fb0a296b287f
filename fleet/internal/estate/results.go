package estate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Results holds what is known of each member on each server that it acts on.
type Results map[*Member]map[Server]provision.Result

// Record adds or replaces some of a member's.
func (r Results) Record(m *Member, results []provision.Result) {
	if r[m] == nil {
		r[m] = map[Server]provision.Result{}
	}
	for _, result := range results {
		r[m][m.Server(result.Host)] = result
	}
}

// Unwanted reports whether a member has a host only for the sake of roles that all skip it.
func (r Results) Unwanted(m *Member, name string) bool {
	server := m.Server(name)
	return !m.Lists(name) && !slices.ContainsFunc(m.RequiredBy, func(role *Member) bool {
		result, acts := r[role][server]
		return acts && role.Lists(result.Host) && result.Status != provision.Skipped
	})
}

// Rivalry is a host on which two members have one ledger, and would each claim it if it were blank.
type Rivalry struct {
	Server        Server
	Name, Ledger  string
	First, Second *Member
	// Unread is why it is not known to be blank, or nil if it is.
	Unread error
}

// Rivalries goes by the results of a plan. With claim, every file claims blank hosts.
func (r Results) Rivalries(members []*Member, claim bool) (found []Rivalry) {
	claimed := map[place]*Member{}
	for _, m := range members {
		for _, host := range m.Hosts {
			result, acts := r[m][m.Server(host.Name)]
			isBlank := result.Status == provision.Pending || slices.Contains([]lockfile.Reason{lockfile.Requires, lockfile.Blocked, lockfile.Moved}, result.Reason)
			isUnread := result.Status.Bad() && result.Reason == ""
			if !acts || result.Generation != "" || !claim && !m.Config.Provision.Claim || !isBlank && !isUnread {
				continue
			}
			at := m.placeOf(host)
			if first := claimed[at]; first == nil {
				claimed[at] = m
			} else if isBlank {
				found = append(found, Rivalry{at.server, host.Name, m.Config.Ledger(), first, m, nil})
			} else {
				found = append(found, Rivalry{at.server, host.Name, m.Config.Ledger(), first, m, result.Err})
			}
		}
	}
	return found
}

// RivalryError returns the mistake that the rivalries over blank hosts are, or nil.
func RivalryError(all []Rivalry) error {
	blank := slices.DeleteFunc(slices.Clone(all), func(r Rivalry) bool { return r.Unread != nil })
	if len(blank) == 0 {
		return nil
	}
	lines := lists.Map(lists.GroupBy(blank, func(r Rivalry) string { return r.First.Config.Path + " and " + r.Second.Config.Path }), func(same lists.Group[Rivalry]) string {
		names := lists.Map(same.Items, func(r Rivalry) string { return r.Name })
		return fmt.Sprintf("%s would both claim the blank ledger in %s, on %s", same.Key, same.Items[0].Ledger, plaintext.Some(names, 5))
	})
	return errors.New(strings.Join(lines, "\n") + "\nleave each host to one of them; or set claim = false in one; or, if a host is to have both, give one a ledger of its own, with layer = \"NAME\"")
}

// OthersHosts returns, by name, those of a member's hosts that another with the same ledger there has taken.
func OthersHosts(members []*Member, m *Member, takes func(*Member, Server) bool) map[string]bool {
	taken := map[place]bool{}
	for _, other := range members {
		if other == m || other.Config.Provision == nil || other.Config.Ledger() != m.Config.Ledger() {
			continue
		}
		for _, host := range other.Hosts {
			if at := other.placeOf(host); takes(other, at.server) {
				taken[at] = true
			}
		}
	}
	names := map[string]bool{}
	for _, host := range m.Hosts {
		names[host.Name] = taken[m.placeOf(host)]
	}
	return names
}

// place is one ledger on one server.
type place struct {
	server Server
	ledger string
}

func (m *Member) placeOf(host inventory.Host) place {
	return place{m.Server(host.Name), m.Config.LedgerOn(host)}
}
