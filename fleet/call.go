package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// call is one operation on one file's hosts.
type call struct {
	*openFile
	selection
	// secrets holds those that the call has read. With noSecrets, it does without some that the file has.
	secrets   secrets.Values
	noSecrets bool
	// joint is set where StepOptions.WithRequired runs several files.
	joint *jointRun
	// limits is set where it runs within another file's batches.
	limits *provision.Limits
	// announced has its runs say which file they are of.
	announced bool
}

// nested reports whether the call is within another file's run, whose hosts neither begin nor end with it.
func (c *call) nested() bool { return c.limits != nil }

// operate does what every operation begins and ends with. The work masks its own report.
func operate[Report any](ctx context.Context, f *Fleet, operation Operation, work func(context.Context, *call) (*Report, error)) (*Report, error) {
	if f == nil || f.own == nil {
		return nil, badInput("the fleet has not been opened")
	} else if f.lifetime.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := parallel.Until(ctx, f.lifetime.Done(), errClosed)
	defer cancel()
	c := &call{openFile: f.own, selection: f.chosen, noSecrets: f.own.file.forgoesSecrets(operation)}
	if about, ok := operation.(interface{ required() string }); ok {
		part, err := c.inRequired(ctx, about.required())
		if err != nil {
			return nil, c.verdict(ctx, err)
		}
		c = part
	}
	c.openFile = c.viewFor(operation)
	if err := cmp.Or(ctx.Err(), operation.check(c.openFile), c.checkManages(operation)); err != nil {
		return nil, c.verdict(ctx, err)
	} else if err := c.readSecrets(ctx, operation.secrecy(), lastStep(operation)); err != nil {
		return nil, c.verdict(ctx, err)
	}
	report, err := work(ctx, c)
	return report, c.verdict(ctx, err)
}

// operateAll is operate for an estate. The work is given a pool, through which the files may share their logins.
func operateAll[Report any](ctx context.Context, f *Fleets, work func(context.Context, *remote.Pool) (*Report, error)) (*Report, error) {
	if f == nil || f.shared == nil {
		return nil, badInput("the estate has not been opened")
	} else if f.lifetime.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := parallel.Until(ctx, f.lifetime.Done(), errClosed)
	defer cancel()
	if ctx.Err() != nil {
		return nil, cancellation(ctx)
	}
	pool := cmp.Or(f.warm.Swap(nil), remote.NewPool())
	defer pool.Close()
	report, err := work(ctx, pool)
	return report, f.first().verdict(ctx, err)
}

// beginAll checks an operation for every file, and then reads the secrets of those that have hosts to act on.
func beginAll(ctx context.Context, members []*member, operation Operation) ([]*call, error) {
	for _, m := range members {
		if err := operation.check(m.file); err != nil {
			return nil, err
		}
	}
	if _, isTest := operation.(TestOptions); !isTest && len(members) > 0 && len(members[0].fleets.Names()) == 0 {
		return nil, errNoneManaged
	}
	calls := lists.Map(members, func(m *member) *call { return m.newCall(operation) })
	for _, c := range calls {
		if len(c.hosts) == 0 {
			continue
		} else if err := c.readSecrets(ctx, operation.secrecy(), ""); err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// newCall begins an operation, which may be nil, on the file's chosen hosts.
func (m *member) newCall(operation Operation) *call {
	forgoes := operation != nil && slices.ContainsFunc(m.fleets.members, func(each *member) bool { return each.file.file.forgoesSecrets(operation) })
	return &call{openFile: m.file, selection: m.chosen, noSecrets: forgoes}
}

// checkManages refuses a file whose hosts are all only read, unless it is to be tested as a fleet.
func (c *call) checkManages(operation Operation) error {
	if _, isTest := operation.(TestOptions); len(c.hosts) == 0 && !isTest {
		return errNoneManaged
	}
	return nil
}

var errNoneManaged = fmt.Errorf("%w to act on: each has manage = false, and is there only for hosts and fleet tests to read", ErrNoHosts)

// untilStopped returns a context that Stop ends too, for work that changes nothing.
func (f *reachedFile) untilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return parallel.Until(ctx, f.options.Stop, ErrInterrupted)
}

// verdict is the error that leaves the package. A call that was cut short says
// so, whatever else that made go wrong.
func (f *reachedFile) verdict(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return cancellation(ctx)
	case f.stopped():
		return ErrInterrupted
	}
	return f.masker.Err(err)
}

func checkThrough(program *provision.Program, through string) error {
	if _, err := program.Through(through); err != nil {
		return badInput("%s: %w", option.Through, err)
	}
	return nil
}

func (f *reachedFile) program(kind compile.Kind) (*provision.Program, error) {
	program, err := f.programs.Steps(f.file.config, kind)
	return program, inputError(err)
}

// checkInventory refuses to do without the inventory where a step must know of every host.
func (f *openFile) checkInventory() error {
	if step := f.file.config.InventoryStep; step != "" && f.hostPatterns != nil {
		return badInput("%s replaces the inventory, and step %s needs all of it; add the host to the inventory, and use %s instead", option.Hosts, step, option.Limit)
	}
	return nil
}

// prepareEngine returns the program of a kind, and adds to the options what every engine needs.
func (c *call) prepareEngine(ctx context.Context, kind compile.Kind, options *provision.Options) (*provision.Program, error) {
	program, err := c.program(kind)
	if err != nil {
		return nil, err
	}
	if err := c.checkStepVars(kind, options.Through); err != nil {
		return nil, err
	}
	if err := c.checkOverlaps(kind); err != nil {
		return nil, err
	}
	options.Dialer, options.Parallel, options.Stop = c.dialer.With(c.file.config.ProvisionFlags), c.parallel(), c.options.Stop
	options.Inputs, options.Gather = c.stepInputs(ctx, options.Through), c.gatherForStep
	return program, nil
}

// checkStepVars is for the names in the steps' vars, and in the tests that gate their rollout.
func (f *openFile) checkStepVars(kind compile.Kind, through string) error {
	if kind.Stepless {
		return nil
	} else if err := f.file.config.CheckStepVars(f.all, through); err != nil {
		return inputError(err)
	}
	return f.checkTestNames(f.file.config.Verify)
}

// checkOverlaps refuses files of one run that would fight over a path on one of the call's hosts.
func (c *call) checkOverlaps(kind compile.Kind) error {
	if kind.Stepless || len(c.required) == 0 || c.withoutTask != nil {
		return nil
	}
	chosen := choose.Among(c.hosts)
	hosts := slices.DeleteFunc(slices.Clone(c.found.Hosts), func(host inventory.Host) bool { return !chosen(host.Name) })
	return inputError(c.file.config.CheckOverlaps(hosts, c.scope))
}

// newEngine renders the templates for the call's hosts.
func (c *call) newEngine(program *provision.Program, options provision.Options) (*provision.Engine, error) {
	engine, err := provision.NewEngine(program, c.hosts, options)
	if err != nil {
		return nil, inputError(c.file.config.Locate(err))
	}
	return engine, nil
}

// quietEngine raises no events, and knows nothing of git. Making it renders the templates.
func (c *call) quietEngine(ctx context.Context, kind compile.Kind, through string) (*provision.Engine, error) {
	options := provision.Options{Through: through}
	program, err := c.prepareEngine(ctx, kind, &options)
	if err != nil {
		return nil, err
	}
	return c.newEngine(program, options)
}

// runEngine adds the fleet's own options to an operation's, does the work, and
// returns its masked report.
func (c *call) runEngine(ctx context.Context, kind compile.Kind, options provision.Options, work func(*provision.Engine) []provision.Result) (*Report, error) {
	program, err := c.prepareEngine(ctx, kind, &options)
	if err != nil {
		return nil, err
	}
	options.Reconnect, options.Operator, options.OtherSecrets = c.file.config.SSH.Reconnect, c.operator(), c.otherSecrets(options.Through)
	if c.options.Events != nil {
		options.Follow, options.Events = c.options.StreamOutput, (&relay{file: c.reachedFile, nested: c.nested(), outputs: map[string]*stepOutput{}}).event
	}
	if !kind.Stepless {
		if err := c.addCommit(ctx, program, &options); err != nil {
			return nil, err
		}
	}
	defer c.beginRun(len(c.hosts))()
	engine, err := c.newEngine(program, options)
	if err != nil {
		return nil, err
	}
	return &Report{Generation: c.file.Generation(), Through: options.Through, Task: c.file.config.Provision.Task.Task, Hosts: c.maskResults(ctx, work(engine)), hints: c.hintWriter()}, nil
}

// addCommit tells an engine which version of the file it runs.
func (f *openFile) addCommit(ctx context.Context, program *provision.Program, options *provision.Options) error {
	if given := f.options.Commit; given != nil {
		options.Commit, options.Committed, options.Dirty = given.Hash, given.Time, func() *bool { return new(given.Dirty) }
		return nil
	}
	checkout, steps := f.file.checkout, git.Steps{Program: program, EncryptedVars: f.secretVars}
	if f.member != nil {
		steps.Outers = lists.Map(f.member.RequiredBy, func(role *estate.Member) *config.File { return role.Config })
	} else if f.outer != nil {
		steps.Outers = []*config.File{f.outer.file.file.config}
	}
	lineage, err := f.file.lineage(ctx, steps, f.warn)
	options.Dirty = sync.OnceValue(func() *bool { return checkout.Dirty(ctx, f.warn) })
	if lineage != nil {
		options.Commit, options.Committed = checkout.Head.Hash, checkout.Head.Time
	}
	if lineage != nil && f.withoutTask == nil { // a task has no repeatable step that could be taken back
		options.Checkout, options.Definitions = lineage, lineage.Definitions()
	}
	return err
}

// lineage returns nil for a file that has no commit.
func (f *File) lineage(ctx context.Context, steps git.Steps, warn func(string)) (lineage *git.Lineage, err error) {
	if f.checkout.LacksGit() {
		warn("git is not installed, so the checkout counts as a folder without history")
	}
	err = f.checkout.Err
	if f.checkout.Head != nil {
		lineage, err = f.checkout.Lineage(ctx, steps)
	}
	if err != nil {
		return nil, inputError(err)
	}
	return lineage, nil
}
