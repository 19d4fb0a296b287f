package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
)

// choose applies the limit and the conditions to servers, so that every file acts on the same ones.
func (f *Fleets) choose(ctx context.Context, patterns []string) error {
	chosen, err := estate.Limit(f.related(), patterns)
	if err != nil {
		return limitError(err)
	}
	f.keep(chosen)
	if len(patterns) > 0 && len(f.chosenNames()) == 0 {
		return limitError(errOnlyUnmanaged)
	}
	byFacts := false
	for _, source := range f.options.Where {
		asked, err := f.narrow(ctx, source)
		if err != nil {
			return err
		}
		byFacts = byFacts || asked
	}
	if byFacts { // which a run may change
		f.limit, f.where = []string{strings.Join(f.chosenNames(), ",")}, nil
	}
	for _, m := range f.members { // by itself, a file may know none of the estate's names
		if len(m.chosen.hosts) < len(managed(m.file.all)) {
			m.chosen.limit = []string{strings.Join(namesOf(m.chosen.hosts), ",")}
		}
	}
	return nil
}

func (f *Fleets) related() []*estate.Member {
	return lists.Map(f.members, func(m *member) *estate.Member { return m.Member })
}

func (f *Fleets) keep(servers map[estate.Server]bool) {
	f.servers = servers
	for _, m := range f.members {
		m.chosen = selection{hosts: m.among(managed(m.file.all), servers), dropped: m.among(m.file.probedOut(), servers)}
	}
}

// chosenNames returns one for each server, in the order of the files. A role's comes before a required file's.
func (f *Fleets) chosenNames() []string {
	return lists.Map(f.chosenServers(), func(server namedServer) string { return server.name })
}

type namedServer struct {
	estate.Server
	name string
}

func (f *Fleets) chosenServers() (servers []namedServer) {
	seen := map[estate.Server]bool{}
	for _, required := range []bool{false, true} {
		for _, m := range f.members {
			for _, host := range m.chosen.hosts {
				if server := m.Server(host.Name); !seen[server] && required == (len(m.Roles) > 0) {
					seen[server], servers = true, append(servers, namedServer{server, host.Name})
				}
			}
		}
	}
	return servers
}

// narrow has each server judged once, by the first of judges that has the facts which the condition reads. It reports whether facts were asked for.
func (f *Fleets) narrow(ctx context.Context, source string) (byFacts bool, err error) {
	verdicts, whole := map[estate.Server]bool{}, f.wholeHosts()
	for _, m := range f.judges() {
		if conditions, unfit := m.file.file.conditions([]string{source}); unfit == nil {
			asked, err := m.judge(ctx, conditions[0], whole, verdicts)
			if err != nil {
				return false, err
			}
			byFacts = byFacts || asked
		}
	}
	for _, m := range f.judges() {
		if unjudged := m.unjudged(m.chosen.hosts, verdicts); len(unjudged) > 0 {
			_, why := m.file.file.conditions([]string{source})
			return false, badInput("%s cannot be judged for %s, of %s; choose other hosts with %s, or give that file the fact\n%w",
				option.Where, plaintext.Some(namesOf(unjudged), 3), m.Config.Path, option.Limit, why)
		}
		for _, host := range m.unjudged(m.chosen.dropped, verdicts) {
			verdicts[m.Server(host.Name)] = true
		}
	}
	f.keep(verdicts)
	if len(f.chosenNames()) == 0 {
		return false, fmt.Errorf("%s: %w %s", option.Where, choose.ErrNoMatch, strings.TrimSpace(source))
	}
	return byFacts, nil
}

// judges returns the files from the last to the first, but those that keep a host's main ledger before any other.
func (f *Fleets) judges() []*member {
	var roles, others []*member
	for _, m := range slices.Backward(f.members) {
		if m.Config.Provision != nil && m.Config.Layer() == "" {
			roles = append(roles, m)
		} else {
			others = append(others, m)
		}
	}
	return append(roles, others...)
}

// wholeHosts gives each server the groups that it has in any file, and the vars of those that manage it. The earlier of judges wins.
func (f *Fleets) wholeHosts() map[estate.Server]inventory.Host {
	whole := map[estate.Server]inventory.Host{}
	for _, m := range slices.Backward(f.judges()) {
		for _, host := range slices.Concat(m.file.all, m.file.probedOut()) {
			known := whole[m.Server(host.Name)]
			if known.Vars == nil {
				known.Vars = inventory.Vars{}
			}
			if !host.Unmanaged {
				maps.Copy(known.Vars, host.Vars)
			}
			known.Groups = slices.Compact(slices.Sorted(slices.Values(slices.Concat(known.Groups, host.Groups))))
			whole[m.Server(host.Name)] = known
		}
	}
	return whole
}

// judge adds a verdict for each of the member's chosen servers that has none.
func (m *member) judge(ctx context.Context, condition choose.Condition, whole map[estate.Server]inventory.Host, verdicts map[estate.Server]bool) (byFacts bool, err error) {
	c := m.newCall(m.fleets.options.For)
	c.hosts, c.dropped = m.unjudged(c.hosts, verdicts), m.unjudged(c.dropped, verdicts)
	for _, host := range slices.Concat(c.hosts, c.dropped) {
		verdicts[m.Server(host.Name)] = false
	}
	asWhole := func(host inventory.Host) inventory.Host {
		if known := whole[m.Server(host.Name)]; !host.Unmanaged {
			host.Vars, host.Groups = known.Vars, known.Groups
		}
		return host
	}
	if byFacts, err = c.narrow(ctx, condition, asWhole); err != nil && !errors.Is(err, choose.ErrNoMatch) {
		return false, err
	}
	for _, host := range slices.Concat(c.hosts, c.dropped) {
		verdicts[m.Server(host.Name)] = true
	}
	return byFacts, nil
}

func (m *member) unjudged(hosts []inventory.Host, verdicts map[estate.Server]bool) []inventory.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host inventory.Host) bool { _, judged := verdicts[m.Server(host.Name)]; return judged })
}
