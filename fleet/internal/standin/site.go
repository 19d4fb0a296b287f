package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/fence"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote"
)

// MostHosts is how many stand-ins a site may have.
const MostHosts = 12

// Layout is what a Site is to have.
type Layout struct {
	Engine Engine
	// Subject is the same for all rehearsals of one file. They get the same addresses if they can, and share a cache.
	Subject string
	Hosts   []Host
	Network Network
	// Production and Reach are as in fence.Fence.
	Production []netip.Addr
	Reach      []netip.Prefix
	// Unresolved holds the names in the inventory whose addresses are not known. In a stand-in they lead nowhere.
	Unresolved []string
}

// Host is one that gets a stand-in.
type Host struct {
	Name string
	// Aliases are other names by which the stand-ins find it.
	Aliases []string
	Image   Image
}

// Site is one rehearsal's network, with a place in it for each host. Stand-ins come and go at those places.
// Only Enter is safe for concurrent use.
type Site struct {
	Layout
	id     runID
	places []*place
	// sweptUp is whether a rehearsal had been killed. The engine may then still be starting something for it.
	sweptUp bool
}

// place is a host's address, behind its fence.
type place struct {
	Host
	name    string // of its stand-ins
	address netip.Addr
	holder  holder
	held    bool       // whether that runs, and has put up any fence
	standIn *container // nil while there is none
}

// NewSite has started nothing. Close it, whatever Open returns.
func NewSite(layout Layout) *Site {
	s := &Site{Layout: layout, id: newRunID()}
	for i, host := range layout.Hosts {
		p := &place{Host: host, holder: holder{name: s.id.holder(i)}}
		p.name = s.id.standIn(p.hostname())
		if slices.ContainsFunc(s.places, func(other *place) bool { return other.name == p.name }) {
			p.name += fmt.Sprint("_", i)
		}
		s.places = append(s.places, p)
	}
	return s
}

// Open makes the network. What the engine has begun, it lets it finish, so that Close finds it.
func (s *Site) Open(ctx context.Context) error {
	s.sweptUp, _ = sweep(ctx, s.Engine, "") // Close tries again
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return s.createNetwork(context.WithoutCancel(ctx))
}

// hold gives a place its address and its fence, unless it has them.
func (s *Site) hold(p *place) (err error) {
	if p.held {
		return nil
	} else if err = s.startHolder(p); err == nil && s.Network == Fenced {
		err = p.holder.putUp(fence.Fence{Production: s.Production, Reach: s.Reach, Peers: s.Addresses()})
	}
	p.held = err == nil
	return err
}

func (s *Site) atEachPlace(work func(*place) error) error {
	return cmp.Or(parallel.Map(MostHosts, s.places, work)...)
}

// Addresses returns one for each of the Hosts.
func (s *Site) Addresses() []netip.Addr {
	return lists.Map(s.places, func(p *place) netip.Addr { return p.address })
}

func (s *Site) containerNames() []string {
	return lists.Map(s.places, func(p *place) string { return p.name })
}

// StartBlank replaces the stand-ins with new ones, of their hosts' images.
func (s *Site) StartBlank(ctx context.Context) error {
	return s.start(ctx, func(p *place) string { return p.Image.ID })
}

func (s *Site) start(ctx context.Context, imageFor func(*place) string) error {
	lasting := context.WithoutCancel(ctx)
	if slices.ContainsFunc(s.places, func(p *place) bool { return p.standIn != nil }) {
		if err := s.Engine.remove(lasting, s.containerNames()); err != nil {
			return err
		}
		s.detachStandIns()
	}
	err := s.atEachPlace(func(p *place) (err error) {
		if err := cmp.Or(s.hold(p), context.Cause(ctx)); err != nil {
			return err
		}
		p.standIn, err = s.createContainer(lasting, p, imageFor(p))
		return err
	})
	if err != nil {
		return err
	} else if err := s.checkMounts(ctx); err != nil {
		return err
	}
	return s.atEachPlace(func(p *place) error {
		if err := p.standIn.up(ctx); err != nil {
			return fmt.Errorf("the stand-in for %s, of %s: %w", p.Name, p.Image.Name, err)
		}
		return nil
	})
}

// Enter is remote.Options.StandIns.
func (s *Site) Enter(ctx context.Context, address string) ([]string, error) {
	i := slices.IndexFunc(s.places, func(p *place) bool { return p.address.String() == address && p.standIn != nil })
	if i < 0 {
		return nil, errors.New("it has no stand-in, and a rehearsal dials no host")
	} else if err := s.places[i].standIn.up(ctx); err != nil {
		return nil, fmt.Errorf("its stand-in has stopped, and cannot be started again: %w", err)
	}
	return []string{string(s.Engine), "exec", "--interactive", s.places[i].name, "/bin/sh", scriptPath, "login"}, nil
}

// Kept says how to use stand-ins that outlast their rehearsal.
type Kept struct {
	// Enter holds a command for each of the Hosts.
	Enter  []string
	Remove string
}

// Keep takes the place of Close. If it fails, or there are no stand-ins yet, it returns nil.
func (s *Site) Keep(ctx context.Context) (*Kept, error) {
	if slices.ContainsFunc(s.places, func(p *place) bool { return p.standIn == nil }) {
		return nil, s.Close(ctx)
	}
	marked := &s.places[0].holder
	err := s.atEachPlace(func(p *place) error { return p.holder.outlive() })
	if err == nil {
		_, err = s.Engine.run(ctx, "rename", marked.name, s.id.keptMark())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot keep the stand-ins: %w", err), s.Close(ctx))
	}
	marked.name = s.id.keptMark()
	s.detach()
	return &Kept{
		Enter:  lists.Map(s.places, func(p *place) string { return remote.Quote(string(s.Engine), "exec", "-it", p.name, "sh") }),
		Remove: s.removal(),
	}, nil
}

// removal returns the shell that removes the site.
func (s *Site) removal() string {
	holders := lists.Map(s.places, func(p *place) string { return p.holder.name })
	commands := []string{remote.Quote(append([]string{string(s.Engine)}, s.Engine.removal(slices.Concat(s.containerNames(), holders))...)...)}
	if s.Network != NoNetwork {
		commands = append(commands, remote.Quote(string(s.Engine), "network", "rm", s.id.String()))
	}
	return strings.Join(commands, "; ")
}

// Close removes the site, even if ctx has ended, and whatever killed rehearsals have left.
func (s *Site) Close(ctx context.Context) error {
	defer s.detach()
	ctx = context.WithoutCancel(ctx)
	if s.removeAllAtOnce(ctx) == nil && !s.sweptUp {
		return nil
	} else if _, err := sweep(ctx, s.Engine, s.id.String()); err != nil {
		return fmt.Errorf("cannot remove the stand-ins: %w\nthe next rehearsal tries again; or run: %s", err, s.removal())
	}
	return nil
}

// removeAllAtOnce is quicker than a sweep. It fails for a site that is not whole.
func (s *Site) removeAllAtOnce(ctx context.Context) error {
	err := s.atEachPlace(func(p *place) error {
		if p.standIn == nil {
			return errors.New("it has no stand-in")
		}
		p.standIn.detach()
		p.holder.detach()
		return s.Engine.remove(ctx, []string{p.name, p.holder.name})
	})
	if err == nil && s.Network != NoNetwork {
		_, err = s.Engine.run(ctx, "network", "rm", s.id.String())
	}
	return err
}

func (s *Site) detachStandIns() {
	for _, p := range s.places {
		if p.standIn != nil {
			p.standIn.detach()
			p.standIn = nil
		}
	}
}

func (s *Site) detach() {
	s.detachStandIns()
	for _, p := range s.places {
		if p.holder.attachment != nil {
			p.holder.detach()
		}
	}
}
