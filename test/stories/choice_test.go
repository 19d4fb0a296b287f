package stories

import (
	"slices"
	"strings"

	"github.com/sub/sub/test/stories/internal/dice"
	"github.com/sub/sub/test/stories/internal/site"
)

// choice is a flag that chooses hosts, and what it means.
type choice struct {
	flag, value string
	holds       func(*site.Host) bool
}

func named(names ...string) func(*site.Host) bool {
	return func(h *site.Host) bool { return slices.Contains(names, h.Name) }
}

// choose returns a --limit or a --where that leaves some host, or nil.
func (s *story) choose(d dice.Dice) []string {
	name, condition := s.someHost(d.In("choice")).Name, dice.Pick(d, "where", site.Conditions...)
	others := func(h *site.Host) bool { return h.Name != name }
	chosen := dice.Pick(d, "choice",
		choice{"--limit", name, named(name)},
		choice{"--limit", name, named(name)},
		choice{"--limit", "!" + name, others},
		choice{"--limit", "group:web,!" + name, others},
		choice{"--limit", "group:edge", named("web1")},
		choice{"--limit", "web1*", named("web1", "web12")},
		choice{"--limit", "web?", named("web1", "web2")},
		choice{"--where", condition.Expr, condition.Holds},
		choice{"--where", condition.Expr, condition.Holds},
		choice{"--where", "host.seen_rack > 7", func(h *site.Host) bool { return h.Rack > 7 }},
	)
	leaves := func(h *host) bool { return s.inInventory(h) && chosen.holds(h.values) }
	if !slices.ContainsFunc(s.hosts, leaves) || strings.Contains(chosen.value, "!"+name) && !s.inInventory(s.host(name)) {
		return nil
	}
	return s.remember(chosen)
}

// chooseDoubtfully returns a choice in a spelling that sub may refuse, or nil.
func (s *story) chooseDoubtfully(d dice.Dice) []string {
	condition := dice.Pick(d, "where", site.DoubtfulConditions...)
	where := choice{"--where", condition.Expr, condition.Holds}
	return s.remember(dice.Pick(d, "doubt",
		choice{}, choice{}, choice{}, where, where, where, where,
		choice{"--limit", "web[10:12]", named("web12")},
		choice{"--limit", "web[10-12]", named("web12")},
		choice{"--limit", "web:!edge", named("web12", "web2")},
	))
}

func (s *story) remember(chosen choice) []string {
	if chosen.flag == "" {
		return nil
	}
	s.choices[chosen.value] = chosen.holds
	return []string{chosen.flag, chosen.value}
}

// inInventory applies the file's filters, and is false for a host that is only read.
func (s *story) inInventory(h *host) bool {
	return !h.values.Unmanaged && (s.site.Match == nil || s.site.Match.Holds(h.values)) && (!s.site.DropsUnreachable || !h.Down())
}

// host finds a host by its name, or by its address and port. It is nil if there is none.
func (s *story) host(name string) *host {
	for _, h := range s.hosts {
		if h.Name == name || strings.Contains(name, s.access.Addresses[h.Name]+":") {
			return h
		}
	}
	return nil
}

// chosenBy returns the hosts that a command is to act on.
func (s *story) chosenBy(c command) []*host {
	return slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool {
		if !s.inInventory(h) && c.flags["--hosts"] == nil {
			return true
		}
		for _, value := range slices.Concat(c.flags["--limit"], c.flags["--where"], c.flags["--hosts"]) {
			if !s.meaning(value)(h.values) {
				return true
			}
		}
		return false
	})
}

// meaning reads a choice that the story made up, or else a list of hosts from a hint.
func (s *story) meaning(value string) func(*site.Host) bool {
	if holds := s.choices[value]; holds != nil {
		return holds
	}
	var taken, leftOut []string
	for item := range strings.SplitSeq(value, ",") {
		name, leaves := strings.CutPrefix(item, "!")
		switch h := s.host(name); {
		case h == nil:
			s.fail(hintNamesNoHost, "%q in %q", item, value)
		case leaves:
			leftOut = append(leftOut, h.Name)
		default:
			taken = append(taken, h.Name)
		}
	}
	return func(h *site.Host) bool { return (taken == nil || named(taken...)(h)) && !named(leftOut...)(h) }
}
