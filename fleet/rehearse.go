package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sub/sub/fleet/internal/compare"
	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// RehearseOptions says what a rehearsal tries, and on what.
type RehearseOptions struct {
	// From, if set, is a git ref. Hosts that are built from its files then take today's, and are compared with fresh ones.
	From string
	// Image and Engine win over those in [rehearse].
	Image, Engine string
	// Batches is as in StepOptions.
	Batches []string
	// Retry is how long tests may take to pass.
	Retry time.Duration
	// Keep leaves the last stand-ins running, unless the rehearsal is interrupted.
	Keep bool
}

// Rehearse builds the chosen hosts as containers, and tests them. It dials no host, runs no hook or reachability filter,
// and reads no secret but those in [rehearse]. It loads the files again. Options.Stop ends it at once.
func (e *Estate) Rehearse(ctx context.Context, options Options, how RehearseOptions) (*RehearsalReport, error) {
	if err := cmp.Or(e.Validate(options), how.check(e)); err != nil {
		return nil, err
	}
	running, cancel := parallel.Until(ctx, options.Stop, ErrInterrupted)
	defer cancel()
	s := newStage(e, options, how)
	defer s.close()
	var report *RehearsalReport
	err := s.prepare(running)
	if err == nil {
		report, err = s.perform(running)
	}
	switch {
	case ctx.Err() != nil:
		return nil, cancellation(ctx)
	case running.Err() != nil:
		return nil, ErrInterrupted
	}
	return report, err
}

func (o RehearseOptions) check(e *Estate) error {
	switch {
	case e.options.Confined:
		return badInput("a confined file cannot be rehearsed, since that runs containers on the machine that sub runs on")
	case o.From != "" && !e.files[0].onDisk:
		return badInput("%s needs files that are in a git checkout", option.From)
	case o.Engine != "" && o.Engine != string(standin.Podman) && o.Engine != string(standin.Docker):
		return badInput("%s takes %s or %s, not %.40q", option.Engine, standin.Podman, standin.Docker, o.Engine)
	case o.Retry < 0:
		return badInput("the time to try the tests again cannot be negative")
	}
	_, err := StepOptions{Batches: o.Batches}.batches()
	return err
}

// perform starts the stand-ins, goes through the phases, and removes or keeps them.
func (s *stage) perform(ctx context.Context) (report *RehearsalReport, err error) {
	s.warnOfUnbuilt()
	s.announce("starting " + plaintext.Counted(len(s.cast), "stand-in") + " with " + string(s.site.Engine))
	defer func() {
		untidy := s.leave(ctx, report)
		if untidy != nil && (err != nil || ctx.Err() != nil) {
			s.today.first().warn(untidy.Error())
		}
		err = cmp.Or(err, untidy)
	}()
	if err := s.site.Open(ctx); err != nil {
		return nil, err
	} else if err := s.moveIn(ctx); err != nil {
		return nil, err
	} else if err := s.site.StartBlank(ctx); err != nil {
		return nil, err
	}
	phases, err := s.phases(ctx)
	if err != nil {
		return nil, err
	}
	report = &RehearsalReport{Phases: phases, From: s.how.From, Hosts: lists.Map(s.site.Hosts, func(host standin.Host) string { return host.Name })}
	if i := slices.IndexFunc(phases, func(p Phase) bool { return !p.OK }); i >= 0 {
		return report, fmt.Errorf("%w: the phase %s", ErrFailed, phases[i].Name)
	}
	return report, nil
}

// leave keeps the stand-ins only for a report.
func (s *stage) leave(ctx context.Context, report *RehearsalReport) error {
	if report != nil && s.how.Keep && ctx.Err() == nil {
		kept, err := s.site.Keep(context.WithoutCancel(ctx))
		report.Kept = (*Kept)(kept)
		return err
	}
	s.announce("removing the stand-ins")
	return s.site.Close(ctx)
}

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
		freshStates = s.survey(ctx, true)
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
		if file.anyHost(func(host provision.Result) bool {
			return host.Status != provision.OK && host.Status != provision.Skipped
		}) {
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

// survey returns the state of each part that today's files build, and nil for the others. The fresh
// hosts go first, and add to the scope: each side must be asked about the files that either has been given.
func (s *stage) survey(ctx context.Context, areFresh bool) []*surveyed {
	states := make([]*surveyed, len(s.cast))
	members, _ := s.today.withSteps() // there are some
	var firsts []func()
	for _, m := range members {
		index := func(name string) int { return s.cast.Find(s.today.related(), m.Member, name) }
		stateOf := func(name string) *surveyed { return states[index(name)] }
		first := m.newCall(nil)
		first.hosts = slices.DeleteFunc(slices.Clone(first.hosts), func(host inventory.Host) bool { return stateOf(host.Name) != nil })
		for _, host := range first.hosts {
			states[index(host.Name)] = newSurveyed()
		}
		firsts = append(firsts, func() { first.addContents(ctx, s.scope, true, stateOf) })
		err := m.newCall(nil).addLedgers(ctx, stateOf)
		for _, host := range m.chosen.hosts {
			stateOf(host.Name).err = cmp.Or(stateOf(host.Name).err, err)
			if areFresh {
				s.scope = s.scope.With(stateOf(host.Name).written)
			}
		}
	}
	if areFresh {
		s.scope = s.scope.With(s.past.destinations(ctx))
	}
	for _, addContents := range firsts {
		addContents()
	}
	return states
}

func (s *stage) compare(ctx context.Context, p *Phase, fresh []*surveyed) error {
	first, differing := s.today.first(), 0
	for i, grown := range s.survey(ctx, false) {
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
