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
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/secrets"
	"github.com/sub/sub/fleet/internal/sequence"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/plaintext"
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
		permits := f.options.newPermissions()
		r.work = func(c *call, ctx context.Context, options StepOptions) (*Report, error) {
			return c.provisionFile(ctx, options, permits)
		}
		err := r.Provision(ctx)
		report := r.report()
		if permits.denied() {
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
		if options.Through != "" {
			return nil, badInput("%s stops within one file, and this is an estate; name that file with %s", option.Through, option.File)
		} else if err := sequence.CheckRerun(related(members), options.estateRerun); err != nil {
			return nil, inputError(err)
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

func (r *estateRun) optionsFor(m *member) StepOptions {
	options := r.options
	options.Memory = options.Memory.ofMember(m.file.file)
	options.Rerun = sequence.RerunIn(m.Member, options.estateRerun)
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
		program, _ := c.program(compile.Kind{Claim: options.Claim}) // it has run
		batches, _ := options.batches()                             // check has accepted them
		outcome.Hosts, outcome.Halted = report.Hosts, program.Halted(batches, report.Hosts)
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

func (r *estateRun) report() *EstateReport {
	whole := &EstateReport{Files: lists.Map(r.members, r.reportOf)}
	var marked []string
	for _, file := range whole.Files {
		marked = append(marked, file.markedByProvision()...)
	}
	toRerun, unfinished := r.unfinished(whole.Files, true), r.unfinished(whole.Files, false)
	for i, file := range whole.Files { // a hint goes on with the whole estate
		file.hints.Marked = slices.Compact(slices.Sorted(slices.Values(slices.Concat(marked, file.hints.Marked))))
		if r.work == nil {
			continue
		}
		file.hints.Unfinished = toRerun
		if len(toRerun) == 0 {
			file.hints.Unfinished, file.hints.Steps.Rerun = unfinished, nil
		}
		file.hints.OtherRollouts = r.otherRollouts(r.members[i])
		file.noteWhatIsLeft()
	}
	columns := lists.Map(whole.Files, func(file *Report) []provision.Result { return file.Hosts })
	for _, row := range estate.Rows(related(r.members), r.members[0].fleets.chosenServers(), columns) {
		whole.Hosts = append(whole.Hosts, EstateHost(row))
	}
	return whole
}

// unfinished returns each host that has work left in any file, or only in those that were to run a step again.
func (r *estateRun) unfinished(files []*Report, toRerun bool) []hints.Unfinished {
	var all []hints.Unfinished
	for i, file := range files {
		if !toRerun || len(r.optionsFor(r.members[i]).Rerun) > 0 {
			all = append(all, file.unfinished()...)
		}
	}
	return lists.Map(lists.GroupBy(all, func(host hints.Unfinished) string { return host.Name }), func(same lists.Group[hints.Unfinished]) hints.Unfinished {
		return hints.Unfinished{Name: same.Key, InTrouble: slices.ContainsFunc(same.Items, func(host hints.Unfinished) bool { return host.InTrouble })}
	})
}

// otherRollouts returns a command for each other file that had left hosts of this one marked, and has not run since.
func (r *estateRun) otherRollouts(m *member) (commands []string) {
	for _, other := range r.members {
		if names := r.LeftMarked(m.Member, other.Member); len(names) > 0 && !other.Config.Bare() {
			writer := other.bareHints(r.calls[m])
			if other.Config.Provision.Rollout == nil {
				writer.Steps.Batches = []string{"1"}
			}
			commands = append(commands, writer.Only(names))
		}
	}
	return commands
}

func (r *estateRun) reportOf(m *member) *Report {
	c := *r.calls[m]
	c.hosts = r.Hosts(m.Member)
	report := &Report{Generation: c.file.Generation(), File: m.Config.Path, Hosts: r.Results(m.Member), hints: c.hintWriter()}
	c.addStepHints(report, r.options)
	return report
}

// noteDropped warns of the servers that each file's status lacks. It returns those that are down, and that no file has.
func (r *estateRun) noteDropped() (unseen []string) {
	seen := r.Seen()
	for _, m := range r.members {
		c, names := r.calls[m], []string{}
		for _, out := range c.knownDropped() {
			names = append(names, out.Name)
			if server := m.Server(out.Name); !seen[server] && !out.Answered {
				seen[server], unseen = true, append(unseen, out.Name)
			}
		}
		if len(names) > 0 && len(m.Config.Collect) > 0 {
			c.warn(fmt.Sprintf("%s: this status lacks hosts that a filter has dropped: %s", m.Config.Path, plaintext.Some(names, 8)))
		}
	}
	return unseen
}

// judge lets a file skip all its hosts, if they belong to other files of their ledger.
func (r *estateRun) judge(whole *EstateReport) error {
	if err := whole.checkHosts(); err != nil {
		return err
	}
	for i, m := range r.members {
		file := whole.Files[i]
		if len(file.Hosts) == 0 || file.judge() == nil {
			continue
		}
		others := r.OthersHosts(m.Member)
		if file.anyHost(func(host provision.Result) bool { return !others[host.Host] }) {
			return secrets.OwnWords(m.blame(file.judge()).Error())
		}
	}
	return nil
}
