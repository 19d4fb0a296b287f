package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sub/sub/fleet/internal/standin"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// RehearsalReport is how a rehearsal came out.
type RehearsalReport struct {
	// Hosts are those that had stand-ins.
	Hosts []string
	// From is as in RehearseOptions.
	From   string
	Phases []Phase
	// Kept is set if the stand-ins are still there.
	Kept *Kept
}

// Kept holds commands for stand-ins that have outlasted their rehearsal.
type Kept struct {
	// Enter has one for each of the report's Hosts.
	Enter  []string `json:"enter"`
	Remove string   `json:"remove"`
}

// PhaseName is that of a Phase.
type PhaseName string

// The phases, in order. The last two need RehearseOptions.From.
const (
	FreshPhase   PhaseName = "fresh"
	AgainPhase   PhaseName = "again"
	UpgradePhase PhaseName = "upgrade"
	ComparePhase PhaseName = "compare"
)

// Phase is one part of a rehearsal.
type Phase struct {
	Name PhaseName
	OK   bool
	// Skipped is whether an earlier one has failed. If not, and it is not OK, Err says why.
	Skipped bool
	Err     error
	Took    time.Duration
	// Cached is whether the hosts of From were started from images.
	Cached bool

	// Run is its provision or plan, and Tests its tests, as far as it has come.
	Run      *EstateReport
	Tests    *ByFile[TestReport]
	Compared []ComparedHost
}

// ComparedHost is how a host that has grown differs from a fresh one. The sides are "fresh" and "grown", in that order.
type ComparedHost struct {
	Name        string       `json:"name"`
	Differences []Difference `json:"differences"`
}

// MarshalJSON gives the JSON of sub rehearse.
func (r RehearsalReport) MarshalJSON() ([]byte, error) {
	type phaseJSON struct {
		Name    PhaseName         `json:"name"`
		OK      bool              `json:"ok"`
		Skipped bool              `json:"skipped,omitempty"`
		Error   string            `json:"error,omitempty"`
		Seconds float64           `json:"seconds"`
		Cached  bool              `json:"cached,omitempty"`
		Files   []json.RawMessage `json:"files,omitempty"`
		Tests   []json.RawMessage `json:"tests,omitempty"`
		Hosts   []ComparedHost    `json:"hosts,omitempty"`
	}
	return marshal(struct {
		Phases []phaseJSON `json:"phases"`
		Hosts  []string    `json:"hosts"`
		Kept   *Kept       `json:"kept,omitempty"`
	}{lists.Map(r.Phases, func(p Phase) phaseJSON {
		entry := phaseJSON{
			Name: p.Name, OK: p.OK, Skipped: p.Skipped, Error: plaintext.Describe(p.Err, false),
			Seconds: p.Took.Round(time.Millisecond).Seconds(), Cached: p.Cached, Hosts: p.Compared,
		}
		if p.Run != nil {
			entry.Files = p.Run.byFile().entries()
		}
		if p.Tests != nil {
			entry.Tests = p.Tests.entries()
		}
		return entry
	}), r.Hosts, r.Kept})
}

// perform starts the stand-ins, goes through the phases, and removes or keeps them.
func (r *rehearser) perform(ctx context.Context) (report *RehearsalReport, err error) {
	r.stage.WarnOfUnbuilt()
	r.announce("starting " + plaintext.Counted(len(r.site.Hosts), "stand-in") + " with " + string(r.site.Engine))
	defer func() {
		untidy := r.leave(ctx, report)
		if untidy != nil && (err != nil || ctx.Err() != nil) {
			r.today.first().warn(untidy.Error())
		}
		err = cmp.Or(err, untidy)
	}()
	if err := r.site.Open(ctx); err != nil {
		return nil, err
	} else if err := r.stage.MoveIn(ctx); err != nil {
		return nil, err
	} else if err := r.site.StartBlank(ctx); err != nil {
		return nil, err
	}
	phases, err := r.phases(ctx)
	if err != nil {
		return nil, err
	}
	report = &RehearsalReport{Phases: phases, From: r.how.From, Hosts: lists.Map(r.site.Hosts, func(host standin.Host) string { return host.Name })}
	if i := slices.IndexFunc(phases, func(p Phase) bool { return !p.OK }); i >= 0 {
		return report, fmt.Errorf("%w: the phase %s", ErrFailed, phases[i].Name)
	}
	return report, nil
}

// leave keeps the stand-ins only for a report.
func (r *rehearser) leave(ctx context.Context, report *RehearsalReport) error {
	if report != nil && r.how.Keep && ctx.Err() == nil {
		kept, err := r.site.Keep(context.WithoutCancel(ctx))
		report.Kept = (*Kept)(kept)
		return err
	}
	r.announce("removing the stand-ins")
	return r.site.Close(ctx)
}

// phases returns them all. After one has failed, the others are skipped.
func (r *rehearser) phases(ctx context.Context) ([]Phase, error) {
	fresh := r.phase(FreshPhase, "building blank stand-ins from the whole history", true, func(p *Phase) error { return r.build(ctx, p) })
	if _, isMistake := errors.AsType[*InputError](fresh.Err); isMistake {
		return nil, fresh.Err
	}
	again := r.phase(AgainPhase, "planning once more", fresh.OK, func(p *Phase) error { return r.planAgain(ctx, p) })
	if r.past == nil {
		return []Phase{fresh, again}, nil
	}
	if again.OK {
		r.stage.SurveyFresh(ctx, r.past.destinations)
	}
	grow := func(mayUseCache bool) (upgrade, compared Phase) {
		upgrade = r.phase(UpgradePhase, "building stand-ins from "+r.how.From, again.OK, func(p *Phase) error { return r.upgrade(ctx, p, fresh.Run, mayUseCache) })
		return upgrade, r.phase(ComparePhase, "comparing the grown hosts with the fresh ones", upgrade.OK, func(p *Phase) error { return r.compare(ctx, p) })
	}
	upgrade, compared := grow(true)
	if upgrade.Cached && !compared.OK && ctx.Err() == nil { // a mirror may have moved on, or the image may lack what was in memory
		r.announce("that failed on cached stand-ins, so it is tried without them")
		upgrade, compared = grow(false)
	}
	return []Phase{fresh, again, upgrade, compared}, nil
}

func (r *rehearser) phase(name PhaseName, purpose string, reached bool, work func(*Phase) error) Phase {
	p := Phase{Name: name, Skipped: !reached}
	if reached {
		r.announce(string(name) + ": " + purpose)
		began := time.Now()
		p.Err = work(&p)
		p.OK, p.Took = p.Err == nil, time.Since(began)
	}
	return p
}

// build runs today's files, and their tests.
func (r *rehearser) build(ctx context.Context, p *Phase) (err error) {
	if p.Run, err = r.today.Provision(ctx, StepOptions{Batches: r.how.Batches}); err != nil {
		return err
	}
	return r.test(ctx, p)
}

func (r *rehearser) test(ctx context.Context, p *Phase) (err error) {
	if p.Tests, err = r.today.Test(ctx, TestOptions{Retry: r.how.retry()}); errors.Is(err, ErrNoTests) {
		return nil
	}
	return err
}

var errStillPending = errors.New("a second plan is not empty, so these steps would run in every provision")

func (r *rehearser) planAgain(ctx context.Context, p *Phase) (err error) {
	if p.Run, err = r.today.Plan(ctx, StepOptions{}); err != nil {
		return err
	}
	for _, file := range p.Run.Files {
		if len(file.unfinished()) > 0 {
			return errStillPending
		}
	}
	return nil
}

func (r *rehearser) upgrade(ctx context.Context, p *Phase, fresh *EstateReport, mayUseCache bool) (err error) {
	if err := r.buildPast(ctx, p, mayUseCache); err != nil {
		return r.aboutPast(err)
	}
	r.announce(string(p.Name) + ": giving them today's change")
	p.Run, err = r.today.Provision(ctx, StepOptions{Batches: r.how.Batches})
	if err = cmp.Or(checkSameGenerations(fresh, p.Run, r.how.From), err); err != nil {
		return err
	}
	return r.test(ctx, p)
}

func (r *rehearser) buildPast(ctx context.Context, p *Phase, mayUseCache bool) error {
	inputs, err := r.past.inputs(ctx)
	if err != nil {
		return err
	}
	if p.Cached = mayUseCache && r.site.StartCached(ctx, inputs); p.Cached {
		return nil
	} else if err := r.site.StartBlank(ctx); err != nil {
		return err
	}
	if run, err := r.past.Provision(ctx, StepOptions{Batches: r.how.Batches}); err != nil {
		p.Run = run
		return err
	}
	return r.site.Cache(ctx, inputs)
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

func (r *rehearser) compare(ctx context.Context, p *Phase) error {
	compared, err := r.stage.CompareGrown(ctx)
	for _, host := range compared {
		p.Compared = append(p.Compared, ComparedHost(host))
	}
	return err
}

// aboutPast says of an error that it is not today's files which have failed.
func (r *rehearser) aboutPast(err error) error {
	const lead = "the stand-ins cannot be built as they were at "
	if errors.Is(err, ErrFailed) { // the report has the rest
		return fmt.Errorf("%s%s\nno change to today's files mends that; rehearse without %s until a commit has the fix", lead, r.how.From, option.From)
	}
	return errors.New(lead + r.how.From + ": " + r.past.tree.Respell(err.Error(), r.how.From))
}
