package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// Plan is Fleet.Plan for every file that has steps. It assumes that the required ones will succeed.
// StepOptions.Through is refused, Rerun is for the files that have the step, and WithRequired makes no difference.
func (f *Fleets) Plan(ctx context.Context, options StepOptions) (*EstateReport, error) {
	return f.runSteps(ctx, options, func(ctx context.Context, r *estateRun) (*EstateReport, error) {
		if err := r.plan(ctx); err != nil {
			return nil, err
		} else if err := estate.RivalryError(r.results.Rivalries(r.related(), options.Claim)); err != nil {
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
		if err := r.plan(ctx); err != nil {
			return nil, err
		} else if err := estate.RivalryError(r.results.Rivalries(r.related(), options.Claim)); err != nil {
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
		err := r.provisionAll(ctx)
		report := r.report()
		if leave.denied() {
			return report, ErrInterrupted
		}
		return report, cmp.Or(err, r.judge(report))
	})
}

// estateRun is one plan or provision of an estate.
type estateRun struct {
	members []*member
	calls   map[*estate.Member]*call
	options StepOptions
	pool    *remote.Pool
	// work is set in a provision.
	work stepsWork

	// surveyed is what a provision finds of the ledgers before it begins, and results what has become of each file since.
	surveyed, results estate.Results
	// dropped holds each file's results for the hosts that it counts, and does not act on.
	dropped map[*member][]provision.Result
	// halt, once set, is why no further file starts.
	halt string
}

func (f *Fleets) runSteps(ctx context.Context, options StepOptions, do func(context.Context, *estateRun) (*EstateReport, error)) (*EstateReport, error) {
	return operateAll(ctx, f, func(ctx context.Context, pool *remote.Pool) (*EstateReport, error) {
		members, err := f.withSteps()
		if err != nil {
			return nil, err
		}
		options.WithRequired, options.estateRerun, options.Rerun = false, options.Rerun, nil
		r := &estateRun{
			members: members, options: options, pool: pool, calls: map[*estate.Member]*call{},
			surveyed: estate.Results{}, results: estate.Results{}, dropped: map[*member][]provision.Result{},
		}
		if err := r.checkOptions(); err != nil {
			return nil, err
		}
		calls, err := beginAll(ctx, members, options)
		if err != nil {
			return nil, err
		}
		for _, c := range calls {
			r.calls[c.member.Member] = c
		}
		if err := r.checkOverlaps(); err != nil {
			return nil, err
		}
		return do(ctx, r)
	})
}

func (r *estateRun) related() []*estate.Member {
	return lists.Map(r.members, func(m *member) *estate.Member { return m.Member })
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

// plan only learns afterwards which hosts the roles skip, and then takes those out of the required files.
func (r *estateRun) plan(ctx context.Context) error {
	for _, m := range r.members {
		if err := r.runFile(r.pool.Lending(ctx), m, r.calls[m.Member].hosts); err != nil {
			return err
		}
	}
	r.dropUnwanted(r.results)
	return nil
}

func (r *estateRun) dropUnwanted(found estate.Results) {
	for m, c := range r.calls {
		c.hosts = slices.DeleteFunc(slices.Clone(c.hosts), func(host inventory.Host) bool { return found.Unwanted(m, host.Name) })
	}
}

// prepare does all that may show a mistake, and changes nothing.
func (r *estateRun) prepare(ctx context.Context) error {
	kind, ledgers := compile.Kind{Claim: r.options.Claim}, map[string]int{}
	for _, m := range r.members {
		c := r.calls[m.Member]
		ledgers[m.Config.Ledger()]++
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
	for _, m := range r.members {
		// The first login is the one to wait with, since it may make the accounts of the others.
		if c := r.calls[m.Member]; len(c.required) > 0 || ledgers[m.Config.Ledger()] > 1 || c.waiter != nil {
			results, err := c.survey(ctx, r.options.Claim)
			if err != nil {
				return err
			}
			r.surveyed.Record(m.Member, results)
		}
	}
	r.dropUnwanted(r.surveyed)
	return cmp.Or(ctx.Err(), r.settleRivalries())
}

// settleRivalries keeps both files from a host that could not be read, since the first to reach it would claim it.
func (r *estateRun) settleRivalries() error {
	rivalries := r.surveyed.Rivalries(r.related(), r.options.Claim)
	if err := estate.RivalryError(rivalries); err != nil {
		return inputError(err)
	}
	for _, rivalry := range rivalries {
		why, _ := plaintext.Split(rivalry.Unread, false)
		for _, m := range []*estate.Member{rivalry.First, rivalry.Second} {
			hosts := r.calls[m].hosts
			if i := slices.IndexFunc(hosts, func(host inventory.Host) bool { return m.Server(host.Name) == rivalry.Server }); i >= 0 {
				hosts[i].Target.Refusal = fmt.Sprintf("it was left alone, since %s and %s would both claim it if it is blank, and it could not be read: %s",
					rivalry.First.Config.Path, rivalry.Second.Config.Path, why)
			}
		}
	}
	return nil
}

// runFile plans or provisions a file on some of its hosts, and records what that makes of it and of those that it requires.
func (r *estateRun) runFile(ctx context.Context, m *member, hosts []inventory.Host) error {
	if len(hosts) == 0 {
		return nil
	}
	c, options := *r.calls[m.Member], r.optionsFor(m)
	c.hosts, c.announced = hosts, r.work != nil
	parts, err := r.partsOf(ctx, &c)
	if err != nil {
		return err
	}
	work := r.work
	if work == nil {
		work = (*call).planFile
	}
	report, required, err := c.runAfter(ctx, parts, options, r.work == nil, work)
	for i, results := range required {
		other := parts[i].member
		r.results.Record(other.Member, slices.DeleteFunc(slices.Clone(results), func(now provision.Result) bool {
			_, known := r.results[other.Member][other.Server(now.Host)]
			return known && (now.Status == provision.OK || now.Status == provision.NotStarted) // which says nothing of what has run
		}))
	}
	if report != nil {
		r.results.Record(m.Member, report.Hosts[:len(hosts)])
		r.dropped[m] = report.Hosts[len(hosts):]
		if r.work != nil && !c.stopped() && rolloutHasStopped(m.Config.Provision.Rollout, options, report) {
			r.halt = "the rollout of " + m.Config.Path + " has stopped"
		}
	}
	return err
}

func rolloutHasStopped(policy *provision.Rollout, options StepOptions, report *Report) bool {
	if policy == nil && options.Batches == nil {
		return false
	}
	failures := len(slices.DeleteFunc(slices.Clone(report.Hosts), func(host provision.Result) bool { return !host.Status.Bad() }))
	return failures > cmp.Or(policy, &provision.Rollout{}).MaxFailures ||
		report.anyHost(func(host provision.Result) bool {
			return host.Status == provision.NotStarted || host.Reason == lockfile.Busy
		})
}

// partsOf returns the files that a call's requires, on its hosts, with what has become of them so far.
func (r *estateRun) partsOf(ctx context.Context, c *call) (parts []*requiredPart, err error) {
	isChosen := choose.Among(c.hosts)
	for _, reached := range c.required {
		file, err := c.opened.file(ctx, c.openFile, reached, noSecrets)
		if err != nil {
			return nil, err
		}
		own := r.calls[file.member.Member]
		part := &requiredPart{call: &call{openFile: file, selection: selection{dropped: c.dropped}, secrets: own.secrets, noSecrets: c.noSecrets}}
		part.steps = r.optionsFor(file.member)
		part.actOn(func(name string) bool {
			return isChosen(name) && (r.work == nil || r.acts(c.member.Member, c.member.Server(name)))
		})
		for _, host := range part.hosts {
			if result, known := r.results[file.member.Member][file.member.Server(host.Name)]; known {
				part.done = append(part.done, result)
			}
		}
		if part.compiled, err = part.program(compile.Kind{Claim: r.options.Claim}); err != nil {
			return nil, err
		} else if len(part.hosts) > 0 {
			parts = append(parts, part)
		}
	}
	return parts, nil
}
