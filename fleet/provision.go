package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// StepOptions says which steps may run, and where.
type StepOptions struct {
	// Through, if set, is the last step to run. Later steps' secrets are not read.
	Through string
	// Rerun names repeatable steps that run even where they are done.
	Rerun []string
	// Claim builds blank hosts, even if the file has claim = false.
	Claim bool
	// Allow goes on where a host would be refused for one of these reasons: "ahead", "out-of-order", "requires".
	Allow []string
	// WithRequired does the files that this one requires first, on its chosen hosts but
	// for those that it skips. Claim, Allow, Note and HoldFailures hold for them too; Through, Rerun and Batches do not.
	WithRequired bool
	// Batches, if not nil, replaces the sizes of the rollout's batches: "1", "25%". A
	// file without a rollout gets one, which stops at the first failure.
	Batches []string
	// Note goes into the record of each host that Provision changes, with its secrets
	// masked. It is any text of up to 2000 bytes.
	Note string
	// NoDiffs keeps Plan from comparing files, which is quicker.
	NoDiffs bool
	// NoSecrets has Plan and StatusWith read no secret and no secret fact. A step that cannot then be
	// judged is Uncertain, and text that may hold a secret is left out. Provision refuses it.
	NoSecrets bool
	// Memory, if set, is heeded and updated by Provision. A loop needs one.
	Memory *Memory
	// HoldFailures goes by each host's ledger alone, so it holds whoever ran a step. If a step's latest
	// attempt failed, and the step has not changed since, the host fails there as it did then, in a Plan too.
	// A once-step waits for a Resolve with Only, and a repeatable one for its Problem's RetryAt.
	HoldFailures bool
	// BackOff is the wait from the start of a repeatable step's first failure. It
	// doubles with each further run that fails, up to an hour or itself.
	BackOff time.Duration
}

func (o StepOptions) secrecy() secrecy {
	if o.NoSecrets {
		return noSecrets
	}
	return allSecrets
}

func (o StepOptions) lastStep() string { return o.Through }

func (o StepOptions) check(f *Fleet) error {
	for _, reason := range splitList(o.Allow) {
		if !slices.Contains([]lockfile.Reason{lockfile.Ahead, lockfile.OutOfOrder, lockfile.Requires}, lockfile.Reason(reason)) {
			return badInput("--allow takes ahead, out-of-order or requires, not %q", reason)
		}
	}
	if o.BackOff < 0 {
		return badInput("BackOff cannot be negative")
	}
	if len(o.Note) > noteLimit {
		return badInput("--note is %d bytes long, and the limit is %d", len(o.Note), noteLimit)
	}
	if _, err := o.batches(); err != nil {
		return err
	}
	program, err := f.program(programKind{claim: o.Claim})
	if err != nil {
		return err
	}
	return cmp.Or(checkThrough(program, o.Through), o.checkRerun(program), f.checkInventory())
}

func (o StepOptions) checkRerun(program *provision.Program) error {
	names := splitList(o.Rerun)
	if len(names) == 0 && len(o.Rerun) > 0 {
		return badInput("--rerun names no step")
	} else if err := program.CheckRerun(names, o.Through); err != nil {
		return badInput("--rerun: %w", err)
	}
	return nil
}

func (f *Fleet) runSteps(ctx context.Context, o StepOptions, secrets map[string]string, options provision.Options, work func(*provision.Engine) []provision.Result) (*Report, error) {
	allows := func(reason lockfile.Reason) bool { return slices.Contains(splitList(o.Allow), string(reason)) }
	options.Secrets, options.Through, options.Diff = secrets, o.Through, !o.NoDiffs
	options.Note = f.masker().Text(o.Note)
	options.HoldFailures, options.BackOff = o.HoldFailures, o.BackOff
	options.Rerun = splitList(o.Rerun)
	options.Batches, _ = o.batches() // check has accepted them
	options.AllowAhead, options.AllowOutOfOrder = allows(lockfile.Ahead), allows(lockfile.OutOfOrder)
	if !allows(lockfile.Requires) {
		var err error
		if options.Requires, err = f.requirements(); err != nil {
			return nil, err
		}
	}
	report, err := f.runEngine(ctx, programKind{claim: o.Claim}, options, work)
	if err != nil {
		return nil, err
	}
	report.advisor.blockedHosts = report.anyHost(func(host provision.Result) bool { return host.Reason == lockfile.Blocked })
	if report.advisor.steps = o; f.joint != nil {
		report.advisor.steps = f.joint.steps
	}
	report.advisor.steps.Note = options.Note // masked before it is quoted
	return report, nil
}

// Plan reports what Provision would do. It runs only probes, and writes nothing.
// A host that is pending is no error.
func (f *Fleet) Plan(ctx context.Context, options StepOptions) (*Report, error) {
	return f.plan(ctx, options, (*Report).judge)
}

// Status is a Plan without diffs, for which it is no error if every host is of another generation.
func (f *Fleet) Status(ctx context.Context) (*Report, error) {
	return f.StatusWith(ctx, StepOptions{})
}

// StatusWith is Status with options, such as NoSecrets.
func (f *Fleet) StatusWith(ctx context.Context, options StepOptions) (*Report, error) {
	options.NoDiffs = true
	return f.plan(ctx, options, (*Report).checkHosts)
}

func (f *Fleet) plan(ctx context.Context, options StepOptions, judge func(*Report) error) (*Report, error) {
	return operate(ctx, f, options, func(ctx context.Context, secrets map[string]string) (*Report, error) {
		own := *f
		own.noSecrets = f.file.forgoes(options)
		report, err := own.withRequired(ctx, options, secrets, true, (*Fleet).planFile)
		if err != nil {
			return nil, err
		}
		return report, judge(report)
	})
}

func (f *Fleet) planFile(ctx context.Context, options StepOptions, secrets map[string]string) (*Report, error) {
	return f.runSteps(ctx, options, secrets, provision.Options{}, func(e *provision.Engine) []provision.Result { return e.Plan(ctx) })
}

// Provision runs the steps that are pending, under the file's rollout if it has one.
func (f *Fleet) Provision(ctx context.Context, options StepOptions) (*Report, error) {
	if options.NoDiffs = true; options.NoSecrets {
		return nil, badInput("NoSecrets is only for a plan or a status")
	}
	return operate(ctx, f, options, func(ctx context.Context, secrets map[string]string) (*Report, error) {
		leave := &permission{ask: f.options.MayStart}
		report, err := f.withRequired(ctx, options, secrets, false, func(f *Fleet, ctx context.Context, options StepOptions, secrets map[string]string) (*Report, error) {
			return f.provisionFile(ctx, options, secrets, leave.mayStart())
		})
		if err != nil {
			return nil, err
		} else if leave.denied.Load() {
			return report, ErrInterrupted
		}
		return report, report.judge()
	})
}

// permission is Options.MayStart for one Provision, in all of whose files the first refusal stands.
type permission struct {
	ask    func() bool
	denied atomic.Bool
}

// mayStart returns nil if there is nobody to ask.
func (p *permission) mayStart() func() bool {
	if p.ask == nil {
		return nil
	}
	return func() bool {
		if !p.ask() {
			p.denied.Store(true)
		}
		return !p.denied.Load()
	}
}

func (f *Fleet) provisionFile(ctx context.Context, options StepOptions, secrets map[string]string, mayStart func() bool) (*Report, error) {
	past := f.recall(options.Memory)
	guards := provision.Options{Verify: f.batchVerifier(), Withhold: past.withhold, Missing: past.missing(among(f.chosen)), MayStart: mayStart}
	report, err := f.runSteps(ctx, options, secrets, guards, func(e *provision.Engine) []provision.Result {
		if f.options.StreamOutput && f.options.Events != nil {
			f.learnSecretFactsFirst(ctx)
		}
		results := e.Provision(ctx)
		for _, result := range results {
			past.learn(result)
		}
		return results
	})
	if err != nil {
		return nil, err
	}
	if report.anyHost(func(host provision.Result) bool { return host.Status == provision.Running }) {
		report.Notes = append(report.Notes, "steps that are running go on, and their hosts record how they end; to pick them up: "+f.masker().Text(report.advisor.again()))
	}
	if report.anyHost(func(host provision.Result) bool { return host.Reason == lockfile.Unclaimed }) {
		report.Notes = append(report.Notes, "blank hosts were left alone, since the file has claim = false; to build them, add --claim")
	}
	return report, nil
}
