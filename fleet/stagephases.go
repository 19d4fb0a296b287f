package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sub/sub/fleet/internal/compare"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// phases returns them all. After one has failed, the others are skipped.
func (s *stage) phases(ctx context.Context) ([]Phase, error) {
	fresh := s.phase(FreshPhase, "building blank stand-ins from the whole history", true, func(p *Phase) error { return s.build(ctx, p) })
	if _, isMistake := errors.AsType[*InputError](fresh.Err); isMistake {
		return nil, fresh.Err
	}
	again := s.phase(AgainPhase, "planning once more", fresh.OK, func(p *Phase) error { return s.planAgain(ctx, p) })
	if s.past == nil {
		return []Phase{fresh, again}, nil
	}
	var freshStates []*surveyed
	if again.OK {
		freshStates = s.surveyFresh(ctx)
	}
	grow := func(mayUseCache bool) (upgrade, compared Phase) {
		upgrade = s.phase(UpgradePhase, "building stand-ins from "+s.how.From, again.OK, func(p *Phase) error { return s.upgrade(ctx, p, fresh.Run, mayUseCache) })
		return upgrade, s.phase(ComparePhase, "comparing the grown hosts with the fresh ones", upgrade.OK, func(p *Phase) error { return s.compare(ctx, p, freshStates) })
	}
	upgrade, compared := grow(true)
	if upgrade.Cached && !compared.OK && ctx.Err() == nil { // a mirror may have moved on, or the image may lack what was in memory
		s.announce("that failed on cached stand-ins, so it is tried without them")
		upgrade, compared = grow(false)
	}
	return []Phase{fresh, again, upgrade, compared}, nil
}

func (s *stage) phase(name PhaseName, purpose string, reached bool, work func(*Phase) error) Phase {
	p := Phase{Name: name, Skipped: !reached}
	if reached {
		s.announce(string(name) + ": " + purpose)
		began := time.Now()
		p.Err = work(&p)
		p.OK, p.Took = p.Err == nil, time.Since(began)
	}
	return p
}

// build runs today's files, and their tests.
func (s *stage) build(ctx context.Context, p *Phase) (err error) {
	if p.Run, err = s.today.Provision(ctx, StepOptions{Batches: s.how.Batches}); err != nil {
		return err
	}
	return s.test(ctx, p)
}

func (s *stage) test(ctx context.Context, p *Phase) (err error) {
	if p.Tests, err = s.today.Test(ctx, TestOptions{Retry: s.how.Retry}); errors.Is(err, ErrNoTests) {
		return nil
	}
	return err
}

var errStillPending = errors.New("a second plan is not empty, so these steps would run in every provision")

func (s *stage) planAgain(ctx context.Context, p *Phase) (err error) {
	if p.Run, err = s.today.Plan(ctx, StepOptions{}); err != nil {
		return err
	}
	for _, file := range p.Run.Files {
		if len(file.unfinished()) > 0 {
			return errStillPending
		}
	}
	return nil
}

func (s *stage) upgrade(ctx context.Context, p *Phase, fresh *EstateReport, mayUseCache bool) (err error) {
	if err := s.buildPast(ctx, p, mayUseCache); err != nil {
		return s.aboutPast(err)
	}
	s.announce(string(p.Name) + ": giving them today's change")
	p.Run, err = s.today.Provision(ctx, StepOptions{Batches: s.how.Batches})
	if err = cmp.Or(checkSameGenerations(fresh, p.Run, s.how.From), err); err != nil {
		return err
	}
	return s.test(ctx, p)
}

func (s *stage) buildPast(ctx context.Context, p *Phase, mayUseCache bool) error {
	inputs, err := s.past.inputs(ctx)
	if err != nil {
		return err
	}
	if p.Cached = mayUseCache && s.site.StartCached(ctx, inputs); p.Cached {
		return nil
	} else if err := s.site.StartBlank(ctx); err != nil {
		return err
	}
	if run, err := s.past.Provision(ctx, StepOptions{Batches: s.how.Batches}); err != nil {
		p.Run = run
		return err
	}
	return s.site.Cache(ctx, inputs)
}

// checkSameGenerations refuses grown hosts that have passed over a file which built the fresh ones.
func checkSameGenerations(fresh, grown *EstateReport, ref string) error {
	for i := 0; grown != nil && i < len(grown.Files); i++ {
		for _, host := range grown.Files[i].Hosts {
			wasBuilt := func(other provision.Result) bool { return other.Host == host.Host && other.Status != provision.Skipped }
			if file := fresh.Files[i]; host.Reason == lockfile.OtherGeneration && file.anyHost(wasBuilt) {
				return fmt.Errorf("%s is of generation %s, and %s built %s as %s, so that takes none of today's steps\na new generation is for new hosts; rehearse it without %s",
					file.File, file.Generation, ref, host.Host, host.Generation, option.From)
			}
		}
	}
	return nil
}

func (s *stage) compare(ctx context.Context, p *Phase, fresh []*surveyed) error {
	first, differing, states := s.today.first(), 0, s.readLedgers(ctx)
	s.readContents(ctx, states)
	for i, grown := range states {
		name := s.cast[i].Names[0]
		if grown == nil {
			continue
		} else if err := cmp.Or(fresh[i].err, grown.err); err != nil {
			return first.masker.Err(fmt.Errorf("%s: %w", name, err))
		}
		found := first.differences(s.scope, compare.Side{Name: "fresh", State: fresh[i].state}, compare.Side{Name: "grown", State: grown.state})
		p.Compared, differing = append(p.Compared, ComparedHost{name, found}), differing+min(len(found), 1)
	}
	if differing > 0 {
		return fmt.Errorf("grown and fresh differ on %s", plaintext.Counted(differing, "host"))
	}
	return nil
}

// readLedgers begins a state for each part that today's files build. The others' are nil.
func (s *stage) readLedgers(ctx context.Context) []*surveyed {
	states := make([]*surveyed, len(s.cast))
	for i, part := range s.cast {
		if part.Built {
			states[i] = newSurveyed()
		}
	}
	members, _ := s.today.withSteps() // there are some
	for _, m := range members {
		err := m.newCall(nil).addLedgers(ctx, func(name string) *surveyed { return states[s.cast.Find(related(s.today.members), m.Member, name)] })
		states[0].err = cmp.Or(states[0].err, err)
	}
	return states
}

// readContents completes those states.
func (s *stage) readContents(ctx context.Context, states []*surveyed) {
	members, _ := s.today.withSteps()
	c, byName := &call{openFile: members[0].file}, map[string]*surveyed{}
	for i, address := range s.site.Addresses() {
		if states[i] != nil {
			c.hosts, byName[address.String()] = append(c.hosts, inventory.Host{Name: address.String(), Target: remote.Target{Host: address.String()}}), states[i]
		}
	}
	c.addContents(ctx, s.scope, true, func(name string) *surveyed { return byName[name] })
}

// surveyFresh first widens the scope, since each side must be asked about the files that either is given.
func (s *stage) surveyFresh(ctx context.Context) []*surveyed {
	states := s.readLedgers(ctx)
	s.scope = s.scope.With(s.past.destinations(ctx))
	for _, state := range states {
		if state != nil {
			s.scope = s.scope.With(state.written)
		}
	}
	s.readContents(ctx, states)
	return states
}
