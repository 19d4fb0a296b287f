package fleet

import (
	"cmp"
	"context"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/sequence"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// Plan is Fleet.Plan for every file that has steps. It assumes that the required ones will succeed.
// StepOptions.Through is refused, Rerun is for the files that have the step, and WithRequired makes no difference.
func (f *Fleets) Plan(ctx context.Context, options StepOptions) (*EstateReport, error) {
	return f.runSteps(ctx, options, func(ctx context.Context, r *estateRun) (*EstateReport, error) {
		if err := r.Plan(r.pool.Lending(ctx)); err != nil {
			return nil, err
		} else if err := r.CheckRivalries(); err != nil {
			return nil, inputError(err)
		}
		report := r.report()
		return report, r.judge(report)
	})
}

// Status is Fleet.StatusWith for every file that has steps. Each has only its own work.
func (f *Fleets) Status(ctx context.Context, options StepOptions) (*EstateReport, error) {
	options.NoDiffs, options.withoutDropped = !options.Causes, true
	return f.runSteps(ctx, options, func(ctx context.Context, r *estateRun) (*EstateReport, error) {
		if err := r.Plan(r.pool.Lending(ctx)); err != nil {
			return nil, err
		} else if err := r.CheckRivalries(); err != nil {
			f.first().warn(err.Error())
		}
		report := r.report()
		report.Unseen = r.noteDropped()
		return report, report.checkHosts()
	})
}

// Provision is Fleet.Provision for every file that has steps, with the options of Plan. It finds the mistakes
// in all of them before it changes a host. Once a rollout has stopped, no later file starts.
func (f *Fleets) Provision(ctx context.Context, options StepOptions) (*EstateReport, error) {
	options.NoDiffs = true
	if options.NoSecrets {
		return nil, errNoSecretsInProvision
	}
	return f.runSteps(ctx, options, func(ctx context.Context, r *estateRun) (*EstateReport, error) {
		if err := r.prepare(r.pool.Lending(ctx)); err != nil {
			return nil, err
		}
		r.pool.Close()
		leave := f.options.newPermissions()
		r.work = func(c *call, ctx context.Context, options StepOptions) (*Report, error) {
			return c.provisionFile(ctx, options, leave)
		}
		err := r.Provision(ctx)
		report := r.report()
		if leave.denied() {
			return report, ErrInterrupted
		}
		return report, cmp.Or(err, r.judge(report))
	})
}

// estateRun is one plan or provision of an estate. It gives a sequence.Run its files, and makes the report.
type estateRun struct {
	*sequence.Run
	members []*member
	calls   map[*member]*call
	options StepOptions
	pool    *remote.Pool
	// work is set in a provision.
	work stepsWork
}

func (f *Fleets) runSteps(ctx context.Context, options StepOptions, do func(context.Context, *estateRun) (*EstateReport, error)) (*EstateReport, error) {
	return operateAll(ctx, f, func(ctx context.Context, pool *remote.Pool) (*EstateReport, error) {
		members, err := f.withSteps()
		if err != nil {
			return nil, err
		}
		options.WithRequired, options.estateRerun, options.Rerun = false, options.Rerun, nil
		r := &estateRun{members: members, options: options, pool: pool, calls: map[*member]*call{}}
		r.Run = sequence.New(sequence.Options{Claim: options.Claim, Batches: options.Batches != nil})
		if err := r.checkOptions(); err != nil {
			return nil, err
		}
		calls, err := beginAll(ctx, members, options)
		if err != nil {
			return nil, err
		}
		for _, c := range calls {
			r.calls[c.member] = c
			r.Add(c.member.Member, fileInRun{c, r}, c.hosts)
		}
		if err := r.checkOverlaps(); err != nil {
			return nil, err
		}
		return do(ctx, r)
	})
}

func (r *estateRun) checkOptions() error {
	if r.options.Through != "" {
		return badInput("%s stops within one file, and this is an estate; name that file with %s", option.Through, option.File)
	}
	var repeatable []string
	for _, m := range r.members {
		repeatable = append(repeatable, m.repeatableSteps()...)
	}
	names := option.Split(r.options.estateRerun)
	if len(names) == 0 && len(r.options.estateRerun) > 0 {
		return badInput("%s names no step", option.Rerun)
	}
	for _, name := range names {
		if !slices.Contains(repeatable, name) {
			return badInput("%s: no file has a repeatable step %q%s", option.Rerun, name, suggest.Hint(name, repeatable))
		}
	}
	return nil
}

func (m *member) repeatableSteps() (names []string) {
	for _, step := range m.Config.Provision.Steps {
		if step.Repeatable {
			names = append(names, step.Name)
		}
	}
	return names
}

func (r *estateRun) optionsFor(m *member) StepOptions {
	options := r.options
	options.Memory = options.Memory.ofMember(m.file.file)
	options.Rerun = slices.DeleteFunc(option.Split(options.estateRerun), func(name string) bool { return !slices.Contains(m.repeatableSteps(), name) })
	return options
}

func (r *estateRun) checkOverlaps() error {
	err := config.CheckOverlapsAmong(lists.Map(r.members, func(m *member) config.Resident { return m.Resident(m.chosen.hosts) }))
	return inputError(err)
}

// prepare does all that may show a mistake, and changes nothing.
func (r *estateRun) prepare(ctx context.Context) error {
	kind := compile.Kind{Claim: r.options.Claim}
	for _, m := range r.members {
		c := r.calls[m]
		if len(c.hosts) == 0 {
			continue
		} else if _, err := c.quietEngine(ctx, kind, ""); err != nil {
			return err
		} else if _, err := c.requirements(); err != nil {
			return err
		}
		program, _ := c.program(kind) // it has compiled
		if err := c.addCommit(ctx, program, &provision.Options{}); err != nil {
			return err
		}
	}
	if err := r.Survey(ctx); err != nil {
		return err
	}
	return cmp.Or(ctx.Err(), inputError(r.SettleRivalries()))
}

// fileInRun implements sequence.File, which documents its methods.
type fileInRun struct {
	*call
	run *estateRun
}

func (f fileInRun) Waits() bool   { return f.waiter != nil }
func (f fileInRun) Stopped() bool { return f.stopped() }

func (f fileInRun) Survey(ctx context.Context) ([]provision.Result, error) {
	return f.survey(ctx, f.run.options.Claim)
}

func (f fileInRun) Do(ctx context.Context, hosts []inventory.Host) (outcome sequence.Outcome, err error) {
	c, work, planning := *f.call, f.run.work, f.run.work == nil
	c.hosts, c.announced = hosts, !planning
	if planning {
		work = (*call).planFile
	}
	options := f.run.optionsFor(c.member)
	parts, err := f.run.partsOf(ctx, &c)
	if err != nil {
		return outcome, err
	}
	report, required, err := c.runAfter(ctx, parts, options, planning, work)
	outcome.Required = map[*estate.Member][]provision.Result{}
	for i, results := range required {
		outcome.Required[parts[i].member.Member] = results
	}
	if report != nil {
		outcome.Hosts = report.Hosts
	}
	return outcome, err
}

// partsOf returns the files that a call's requires, on its hosts, with what has become of them so far.
func (r *estateRun) partsOf(ctx context.Context, c *call) (parts []*requiredPart, err error) {
	isChosen := choose.Among(c.hosts)
	for _, reached := range c.required {
		file, err := c.opened.file(ctx, c.openFile, reached, noSecrets)
		if err != nil {
			return nil, err
		}
		own := r.calls[file.member]
		part := &requiredPart{call: &call{openFile: file, selection: selection{dropped: c.dropped}, secrets: own.secrets, noSecrets: c.noSecrets}}
		part.steps = r.optionsFor(file.member)
		part.actOn(func(name string) bool {
			return isChosen(name) && (r.work == nil || r.Acts(c.member.Member, c.member.Server(name)))
		})
		part.done = r.SoFar(file.member.Member, part.hosts)
		if part.compiled, err = part.program(compile.Kind{Claim: r.options.Claim}); err != nil {
			return nil, err
		} else if len(part.hosts) > 0 {
			parts = append(parts, part)
		}
	}
	return parts, nil
}
