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
	// Built is false if the files with steps only read it, so that it stays blank.
	Built bool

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
	switch {
	case len(cast) == 0 || !cast[0].Built:
		return nil, errors.New("none of the chosen hosts has steps, so there is nothing to rehearse")
	case len(cast) > standin.MostHosts:
		return nil, fmt.Errorf("there are %d hosts, and a rehearsal has at most %d stand-ins; choose one or two of each kind, as with:%s",
			len(cast), standin.MostHosts, option.Limit.With(cast.sample()))
	}
	return cast, nil
}

func rolesFirst(members []*estate.Member) []*estate.Member {
	return slices.SortedStableFunc(slices.Values(members), func(a, b *estate.Member) int { return min(len(a.Roles), 1) - min(len(b.Roles), 1) })
}

func (p *Part) add(m *estate.Member, host inventory.Host) {
	p.Names = append(p.Names, host.Name, host.Target.Host)
	if p.Built && host.Unmanaged {
		return
	} else if len(m.Roles) == 0 {
		p.roles = append(p.roles, m.Config)
	} else {
		p.required = append(p.required, m.Config)
	}
}

// sample names the first host of each set of files, as a limit.
func (c Cast) sample() (limit string) {
	kinds := lists.GroupBy(c, func(p *Part) string {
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
