package fleet

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// StepOptions says which steps may run, and where.
type StepOptions struct {
	// Through, if set, is the last step to run. Later steps' secrets are not read.
	Through string
	// Rerun names repeatable steps that run even where they are done.
	Rerun []string
	// Claim builds blank hosts, even if the file has claim = false.
	Claim bool
	// Allow goes on where a host would be refused for one of these reasons: "ahead", "out-of-order", "requires", "moved".
	// With "dropped", a known host that a filter could not reach holds up no rollout or step.
	Allow []string
	// WithRequired does the files that this one requires first, on its chosen hosts but
	// for those that it skips; those without a rollout, within this one's batches. Claim, Allow, Note and HoldFailures hold
	// for them too; Through and Rerun do not.
	WithRequired bool
	// Batches, if not nil, replaces the sizes of the rollout's batches: "1", "25%". A
	// file without a rollout gets one, which stops at the first failure.
	Batches []string
	// Note goes into the record of each host that Provision changes, with its secrets
	// masked. It is any text of up to 2000 bytes.
	Note string
	// NoDiffs keeps Plan from comparing files, which is quicker.
	NoDiffs bool
	// Causes has a status compare files too, and say why each step is pending, as a Plan does.
	Causes bool
	// NoSecrets has Plan and StatusWith read no secret and no secret fact. A step that cannot then be
	// judged is Uncertain, and text that may hold a secret is left out. Provision refuses it.
	NoSecrets bool
	// Memory, if set, is heeded and updated by Provision. A loop needs one.
	Memory *Memory
	// HoldFailures goes by each host's ledger alone, so it holds whoever ran a step. If a step's latest
	// attempt failed, and the step has not changed since, the host fails there as it did then, in a Plan too.
	// A once-step waits for a Resolve with Only, and a repeatable one for its Problem's RetryAt.
	HoldFailures bool
	// BackOff is the wait after a repeatable step's first failure. It
	// doubles with each further run that fails, up to an hour or itself.
	BackOff time.Duration

	// Finished names fleet steps that the caller has seen finish. If every machine has been replaced
	// since, no ledger knows of one, and the hosts are refused as forgotten where it would run again.
	Finished []string
	// Drained names hosts that a Run with Leaving has left out of service. A rollout verifies them and puts them back.
	Drained []string

	// withoutDropped is for a call that neither rolls out nor foretells a run.
	withoutDropped bool
	// estateRerun is all of an estate's Rerun, of which each file has only its own part.
	estateRerun []string
	// These are a task's.
	leaving, callOff bool
	order            func(context.Context, []inventory.Host) []provision.Place
}

// noteLimit is in bytes. Every reading of a ledger fetches the note.
const noteLimit = 2000

func (o StepOptions) secrecy() secrecy {
	if o.NoSecrets {
		return noSecrets
	}
	return allSecrets
}

func (o StepOptions) lastStep() string { return o.Through }

func (o StepOptions) check(f *openFile) error {
	for _, reason := range option.Split(o.Allow) {
		if !slices.Contains(option.Allowances, reason) {
			return badInput("%s takes %s, not %q", option.Allow, strings.Join(option.Allowances, ", "), reason)
		}
	}
	if o.BackOff < 0 {
		return badInput("BackOff cannot be negative")
	}
	if len(o.Note) > noteLimit {
		return badInput("%s is %d bytes long, and the limit is %d", option.Note, len(o.Note), noteLimit)
	}
	if _, err := o.batches(); err != nil {
		return err
	}
	program, err := f.program(compile.Kind{Claim: o.Claim})
	if err != nil {
		return err
	}
	return cmp.Or(checkThrough(program, o.Through), o.checkRerun(program), f.checkInventory())
}

func (o StepOptions) checkRerun(program *provision.Program) error {
	if names, err := option.RerunSteps(o.Rerun); err != nil {
		return inputError(err)
	} else if err := program.CheckRerun(names, o.Through); err != nil {
		return badInput("%s: %w", option.Rerun, err)
	}
	return nil
}

func (c *call) runSteps(ctx context.Context, o StepOptions, options provision.Options, work func(*provision.Engine) []provision.Result) (*Report, error) {
	allows := func(reason lockfile.Reason) bool { return slices.Contains(option.Split(o.Allow), string(reason)) }
	options.Through, options.Diff, options.Limits = o.Through, !o.NoDiffs, c.limits
	if o.Note != "" { // which the ledger keeps
		c.learnSecrets(ctx)
	}
	options.Note = c.masker.Text(o.Note)
	options.HoldFailures, options.BackOff, options.Finished, options.Drained = o.HoldFailures, o.BackOff, o.Finished, o.Drained
	options.Rerun, options.Order, options.Leaving = option.Split(o.Rerun), o.order, o.leaving
	options.Batches, _ = o.batches() // check has accepted them
	options.AllowAhead, options.AllowOutOfOrder, options.AllowMoved = allows(lockfile.Ahead) || o.callOff, allows(lockfile.OutOfOrder), allows(lockfile.Moved)
	if !allows(lockfile.Requires) && c.withoutTask == nil {
		var err error
		if options.Requires, err = c.requirements(); err != nil {
			return nil, err
		}
	}
	if !allows(option.AllowDropped) && !o.withoutDropped {
		if err := c.addDropped(&options); err != nil {
			return nil, err
		}
	}
	report, err := c.runEngine(ctx, compile.Kind{Claim: o.Claim, Stepless: o.callOff}, options, work)
	if err != nil {
		return nil, err
	}
	c.addStepHints(report, o)
	return report, nil
}

// addStepHints tells a report's hints what the run was told, and what it has found.
func (c *call) addStepHints(report *Report, o StepOptions) {
	report.hints.BlockedHosts = report.anyHost(func(host provision.Result) bool { return host.Reason == lockfile.Blocked })
	report.hints.Marked = report.marked()
	if c.joint != nil {
		o = c.joint.steps
	}
	if c.member != nil {
		o.Rerun = o.estateRerun
	}
	report.hints.Steps = hints.Steps{
		Through: o.Through, Rerun: o.Rerun, Allow: o.Allow, Batches: o.Batches, Claim: o.Claim, WithRequired: o.WithRequired,
		Task: report.Task, Note: c.masker.Text(o.Note), // masked before it is quoted
	}
}

// Plan reports what Provision would do. It runs only probes, and writes nothing.
// A host that is pending is no error.
func (f *Fleet) Plan(ctx context.Context, options StepOptions) (*Report, error) {
	return f.plan(ctx, options, (*Report).judge)
}

// Status is a Plan without diffs, for which it is no error if every host is of another generation.
// It warns of a host on which a required file has work.
func (f *Fleet) Status(ctx context.Context) (*Report, error) {
	return f.StatusWith(ctx, StepOptions{})
}

// StatusWith is Status with options, such as NoSecrets.
func (f *Fleet) StatusWith(ctx context.Context, options StepOptions) (*Report, error) {
	options.NoDiffs, options.withoutDropped = !options.Causes, true
	if options.WithRequired || f == nil || f.own == nil || len(f.own.required) == 0 {
		return f.plan(ctx, options, (*Report).checkHosts)
	}
	pool := remote.NewPool()
	defer pool.Close()
	return operate(pool.Lending(ctx), f, options, func(ctx context.Context, c *call) (*Report, error) {
		report, err := c.planFile(ctx, options)
		if err != nil {
			return nil, err
		}
		c.warnOfRequired(ctx, report)
		return report, report.checkHosts()
	})
}

func (f *Fleet) plan(ctx context.Context, options StepOptions, judge func(*Report) error) (*Report, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*Report, error) {
		report, err := c.withRequired(ctx, options, true, (*call).planFile)
		if err != nil {
			return nil, err
		}
		return report, judge(report)
	})
}

func (c *call) planFile(ctx context.Context, options StepOptions) (*Report, error) {
	return c.runSteps(ctx, options, provision.Options{}, func(e *provision.Engine) []provision.Result { return e.Plan(ctx) })
}

var errNoSecretsInProvision = badInput("NoSecrets is only for a plan or a status")

// Provision runs the steps that are pending, under the file's rollout if it has one.
func (f *Fleet) Provision(ctx context.Context, options StepOptions) (*Report, error) {
	options.NoDiffs = true
	if options.NoSecrets {
		return nil, errNoSecretsInProvision
	}
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*Report, error) {
		permits := c.options.newPermissions()
		report, err := c.withRequired(ctx, options, false, func(c *call, ctx context.Context, options StepOptions) (*Report, error) {
			return c.provisionFile(ctx, options, permits)
		})
		if err != nil {
			return nil, err
		} else if permits.denied() {
			return report, ErrInterrupted
		}
		return report, report.judge()
	})
}

// permissions are Options.MayStart and Options.MayStartBatch for one Provision.
type permissions struct{ step, batch permission }

func (o Options) newPermissions() *permissions {
	return &permissions{permission{ask: o.MayStart}, permission{ask: o.MayStartBatch}}
}

func (p *permissions) denied() bool { return p.step.denied.Load() || p.batch.denied.Load() }

// permission has its first refusal stand, in all of a Provision's files.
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

func (c *call) provisionFile(ctx context.Context, options StepOptions, permits *permissions) (*Report, error) {
	if err := c.options.checkAllKnown(); err != nil {
		return nil, err
	}
	past := newRetryState(options.Memory, c.file.Generation())
	guards := provision.Options{Verify: c.batchVerifier(), Withhold: past.hasFailed, Missing: past.missing(choose.Among(c.hosts)), MayStart: permits.step.mayStart()}
	if !c.nested() { // else its batch is under way
		guards.MayStartBatch = permits.batch.mayStart()
	}
	if c.outer == nil && c.joint != nil {
		guards.Groundwork = c.joint.Groundwork()
	}
	report, err := c.runSteps(ctx, options, guards, func(e *provision.Engine) []provision.Result {
		if c.options.StreamOutput && c.options.Events != nil {
			c.learnSecrets(ctx)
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
	report.hints.Unfinished = report.unfinished()
	report.noteWhatIsLeft()
	return report, nil
}

// batches returns nil if the file's own are to be used.
func (o StepOptions) batches() (batches []provision.Batch, err error) {
	sizes := option.Split(o.Batches)
	if o.Batches != nil && len(sizes) == 0 {
		return nil, badInput("%s is empty; give it sizes, such as 1,25%%", option.Batches)
	}
	for _, text := range sizes {
		number, percent := strings.CutSuffix(text, "%")
		size, err := strconv.Atoi(number)
		if err != nil || size < 1 || size > inventory.MaxHosts || percent && size > 100 {
			return nil, badInput("%s: %.40q is neither a number of hosts from 1 to 262,144 nor a percentage from 1%% to 100%%", option.Batches, text)
		}
		batches = append(batches, provision.Batch{Size: size, Percent: percent})
	}
	return batches, nil
}
