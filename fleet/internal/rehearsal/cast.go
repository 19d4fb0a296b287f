// Package rehearsal works out what a rehearsal needs: which servers get stand-ins, what those are made of, and what they must not reach.
package rehearsal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
)

// Part is a server that gets a stand-in.
type Part struct {
	Server estate.Server
	// Names are all that the files call it or dial for it. A role's comes first.
	Names []string
	// Built is whether today's files give it steps. If not, they only read it, or it is retired.
	Built   bool
	retired bool

	// roles and required are the files that have it: those that manage it, if any does.
	roles, required []*config.File
}

// Cast is the parts of one rehearsal.
type Cast []*Part

// NewCast gives a part to each wanted host of the files that have steps.
func NewCast(members []*estate.Member, wanted func(*estate.Member, inventory.Host) bool) (Cast, error) {
	var cast Cast
	parts := map[estate.Server]*Part{}
	for _, managed := range []bool{true, false} {
		for _, m := range rolesFirst(members) {
			for _, host := range m.Hosts {
				part := parts[m.Server(host.Name)]
				if m.Config.Provision == nil || host.Unmanaged == managed || !wanted(m, host) {
					continue
				} else if part == nil {
					part = &Part{Server: m.Server(host.Name), Built: managed}
					cast, parts[part.Server] = append(cast, part), part
				}
				part.add(m, host)
			}
		}
	}
	if len(cast) == 0 || !cast[0].Built {
		return nil, errors.New("none of the chosen hosts has steps, so there is nothing to rehearse")
	}
	return cast, cast.checkSize("")
}

func (c Cast) checkSize(which string) error {
	if len(c) <= standin.MostHosts {
		return nil
	}
	return fmt.Errorf("there are %d hosts%s, and a rehearsal has at most %d stand-ins; choose one or two of each kind, as with:%s",
		len(c), which, standin.MostHosts, option.Limit.With(c.sample()))
}

// WithRetired adds the hosts that the past had beside the cast's, and that today's files with steps lack: others may keep traces of them.
// Where the cast is only a sample, so are they: one for each set of files.
func (c Cast) WithRetired(today, past []*estate.Member, sample bool) (Cast, error) {
	hasSteps := func(members []*estate.Member) []*estate.Member {
		return slices.DeleteFunc(rolesFirst(members), func(m *estate.Member) bool { return m.Config.Provision == nil })
	}
	today, past = hasSteps(today), hasSteps(past)
	all, kinds := slices.Clone(c), map[string]bool{}
	for _, m := range past {
		kin := slices.IndexFunc(m.Hosts, func(host inventory.Host) bool { return c.Find(past, m, host.Name) >= 0 })
		for _, host := range m.Hosts {
			server := m.Server(host.Name)
			stays := func(now *estate.Member) bool { return now.Name(server) != "" || now.Server(host.Name) != "" }
			if kin < 0 || slices.ContainsFunc(today, stays) || all.Find(past, m, host.Name) >= 0 {
				continue
			}
			kind := fmt.Sprint(lists.Map(past, func(then *estate.Member) bool { return then.Name(server) != "" }))
			if sample && kinds[kind] {
				continue
			}
			like := c[c.Find(past, m, m.Hosts[kin].Name)]
			kinds[kind], all = true, append(all, &Part{Server: server, Names: []string{host.Name, host.Target.Host}, retired: true, roles: like.roles, required: like.required})
			if len(all) > standin.MostHosts {
				return nil, all.checkSize(" or more, with those that only it has")
			}
		}
	}
	return all, nil
}

func rolesFirst(members []*estate.Member) []*estate.Member {
	return slices.SortedStableFunc(slices.Values(members), func(a, b *estate.Member) int { return min(len(a.RequiredBy), 1) - min(len(b.RequiredBy), 1) })
}

func (p *Part) add(m *estate.Member, host inventory.Host) {
	p.Names = append(p.Names, host.Name, host.Target.Host)
	if p.Built && host.Unmanaged {
		return
	} else if len(m.RequiredBy) == 0 {
		p.roles = append(p.roles, m.Config)
	} else {
		p.required = append(p.required, m.Config)
	}
}

// sample names the first host of each set of files, as a limit.
func (c Cast) sample() (limit string) {
	kinds := lists.GroupBy(slices.DeleteFunc(slices.Clone(c), func(p *Part) bool { return p.retired }), func(p *Part) string {
		return fmt.Sprint(p.Built, lists.Map(p.roles, func(f *config.File) string { return f.ID }))
	})
	for _, kind := range kinds[:min(len(kinds), standin.MostHosts)] {
		limit += "," + kind.Items[0].Names[0]
	}
	return limit[1:]
}

// Find returns the index of the part that one of a member's hosts has, or -1. Where the members are of
// another commit, a host that has moved to a new address is known by its name.
func (c Cast) Find(members []*estate.Member, m *estate.Member, name string) int {
	if i := slices.IndexFunc(c, func(p *Part) bool { return p.Server == m.Server(name) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(c, func(p *Part) bool {
		return p.Names[0] == name && !slices.ContainsFunc(members, func(other *estate.Member) bool { return other.Name(p.Server) != "" })
	})
}

// Image returns the name of the part's: that of its roles, or else of their required files, or else of the estate.
func (p *Part) Image(estates []*config.File) (string, error) {
	for _, files := range [][]*config.File{p.roles, p.required, estates} {
		if image, err := agreed("image for "+p.Names[0], files, func(r config.Rehearsal) config.Setting { return r.Image }); image != "" || err != nil {
			return image, err
		}
	}
	return "", fmt.Errorf("there is no image to make a stand-in for %s of; give one with %s, or add to %s:\n[rehearse]\nimage = \"debian:12\"",
		plaintext.Shorten(p.Names[0]), option.Image, cmp.Or(slices.Concat(estates, p.roles, p.required)...).Path)
}

// agreed returns what those of the files say that say anything.
func agreed(what string, files []*config.File, key func(config.Rehearsal) config.Setting) (string, error) {
	var first config.Setting
	for _, file := range files {
		said := key(file.Rehearsal())
		if first = cmp.Or(first, said); said.Text != "" && said.Text != first.Text {
			return "", config.Error{{Position: said.At, Err: fmt.Errorf("the %s is %q here, and %q at %s; make them agree", what, said.Text, first.Text, first.At)}}
		}
	}
	return first.Text, nil
}
