package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

// Collect lists the hosts. If there are none, it still lists those that were dropped.
func (a *App) Collect(ctx context.Context) error {
	found, err := a.loadEither()
	if err != nil {
		return err
	} else if found.estate != nil {
		return a.collectEstate(ctx, found.estate)
	}
	var empty fleet.HostsReport
	options := a.fleetOptions(nil)
	options.Events = func(event fleet.Event) {
		if event.Kind == fleet.Filtered {
			empty.Filters = append(empty.Filters, event.Filter)
		}
		a.Printer.Event(event)
	}
	hosts, err := found.file.Open(ctx, options)
	if errors.Is(err, fleet.ErrNoHosts) {
		a.Printer.Inventory(&empty)
	}
	if err != nil {
		return err
	}
	defer hosts.Close()
	a.Printer.Inventory(hosts.Hosts())
	return a.verdict(nil)
}

func (a *App) collectEstate(ctx context.Context, estate *fleet.Estate) error {
	hosts, err := estate.Open(ctx, a.fleetOptions(nil))
	if err != nil {
		return err
	}
	defer hosts.Close()
	a.Printer.EstateInventory(hosts.Hosts(), hosts.Names())
	return a.verdict(nil)
}

// Plan shows what Provision would do.
func (a *App) Plan(ctx context.Context, steps fleet.StepOptions, exitCode bool) error {
	var plans []*fleet.Report
	found, err := a.loadEither()
	if found.estate != nil {
		err = runOn(ctx, a, found.estate, steps, (*fleet.Fleets).Plan, func(plan *fleet.EstateReport) {
			a.Printer.EstatePlan(plan)
			plans = plan.Files
		})
	} else if err == nil {
		err = runOn(ctx, a, found.file, steps, (*fleet.Fleet).Plan, func(plan *fleet.Report) {
			a.Printer.Plan(plan)
			plans = []*fleet.Report{plan}
		})
	}
	if err == nil && exitCode && slices.ContainsFunc(plans, hasWork) {
		return ErrPending
	}
	return err
}

func hasWork(plan *fleet.Report) bool {
	return slices.ContainsFunc(plan.Hosts, func(r provision.Result) bool { return r.Status == provision.Pending || r.Status == provision.Running })
}

// Status shows a fleet by generation, and an estate as a grid.
func (a *App) Status(ctx context.Context, steps fleet.StepOptions) error {
	found, err := a.loadEither()
	if err != nil {
		return err
	}
	steps.Causes = a.Format == report.HTML
	if found.estate != nil {
		return runOn(ctx, a, found.estate, steps, (*fleet.Fleets).Status, a.Printer.EstateStatus)
	}
	return runOn(ctx, a, found.file, steps, (*fleet.Fleet).StatusWith, a.Printer.Status)
}

// Provision runs what is pending.
func (a *App) Provision(ctx context.Context, steps fleet.StepOptions) error {
	found, err := a.loadEither()
	if err != nil {
		return err
	} else if found.estate != nil {
		return runOn(ctx, a, found.estate, steps, announcingStop(a, (*fleet.Fleets).Provision), a.Printer.EstateOutcome)
	}
	return runOn(ctx, a, found.file, steps, announcingStop(a, (*fleet.Fleet).Provision), a.Printer.Outcome)
}

// Run runs a task, or shows its plan. An id that it makes is printed before anything runs, so that it outlasts a run that is killed.
func (a *App) Run(ctx context.Context, options fleet.RunOptions) error {
	if options.DryRun {
		return run(ctx, a, options, (*fleet.Fleet).Run, func(plan *fleet.Report) { a.Printer.TaskPlan(plan, options.ID != "") })
	}
	call := announcingStop(a, (*fleet.Fleet).Run)
	if options.ID != "" {
		return run(ctx, a, options, call, a.Printer.Outcome)
	}
	options.ID = fleet.NewTaskID()
	return run(ctx, a, options, func(f *fleet.Fleet, ctx context.Context, options fleet.RunOptions) (*fleet.Report, error) {
		a.Printer.Note("this is a new run of the task; to resume it, add: --id " + options.ID)
		return call(f, ctx, options)
	}, a.Printer.Outcome)
}

// ListTasks shows the file's tasks.
func (a *App) ListTasks() error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	a.Printer.Tasks(file)
	return a.verdict(nil)
}

// Resolve settles interrupted steps, or stops running ones.
func (a *App) Resolve(ctx context.Context, options fleet.ResolveOptions) error {
	return run(ctx, a, options, (*fleet.Fleet).Resolve, a.Printer.Outcome)
}

// Adopt locks once-steps without running them.
func (a *App) Adopt(ctx context.Context, options fleet.AdoptOptions) error {
	return run(ctx, a, options, (*fleet.Fleet).Adopt, a.Printer.Outcome)
}

// Query shows the named facts, or all of them.
func (a *App) Query(ctx context.Context, names []string) error {
	return run(ctx, a, fleet.QueryOptions{Names: names}, (*fleet.Fleet).Query, a.Printer.Facts)
}

// Test runs the tests.
func (a *App) Test(ctx context.Context, options fleet.TestOptions) error {
	found, err := a.loadEither()
	if err != nil {
		return err
	} else if found.estate != nil {
		return runOn(ctx, a, found.estate, options, (*fleet.Fleets).Test, a.Printer.EstateTests)
	}
	return runOn(ctx, a, found.file, options, (*fleet.Fleet).Test, a.Printer.Tests)
}

// Exec runs one script on every host.
func (a *App) Exec(ctx context.Context, options fleet.ExecOptions) error {
	return run(ctx, a, options, announcingStop(a, (*fleet.Fleet).Exec), a.showOutputs)
}

// Fetch copies files from every host.
func (a *App) Fetch(ctx context.Context, options fleet.FetchOptions) error {
	return run(ctx, a, options, (*fleet.Fleet).Fetch, a.Printer.Fetched)
}

// Logs shows a step's output from each host; with no step, the latest.
func (a *App) Logs(ctx context.Context, options fleet.LogsOptions) error {
	return run(ctx, a, options, (*fleet.Fleet).Logs, a.showOutputs)
}

// History shows who ran what on each host.
func (a *App) History(ctx context.Context, options fleet.HistoryOptions) error {
	found, err := a.loadEither()
	if err != nil {
		return err
	} else if found.estate != nil {
		return runOn(ctx, a, found.estate, options, (*fleet.Fleets).History, a.Printer.EstateHistory)
	}
	return runOn(ctx, a, found.file, options, (*fleet.Fleet).History, a.Printer.History)
}

func (a *App) showOutputs(outputs *fleet.OutputReport) {
	defer outputs.Close()
	a.Printer.Outputs(outputs)
}

// announcingStop tells the operator what the first Ctrl-C has done during an operation.
func announcingStop[Opened, Options, Report any](a *App, call operation[Opened, Options, Report]) operation[Opened, Options, Report] {
	return func(f Opened, ctx context.Context, options Options) (*Report, error) {
		running, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		announce := sync.OnceFunc(func() {
			a.Printer.Note("\ninterrupted: nothing new starts, and what is running is waited for; Ctrl-C again leaves steps running, and kills hooks")
		})
		parallel.OnClose(running, a.Stop, announce)
		found, err := call(f, ctx, options)
		if a.stopped() { // the operation may have heard of it first
			announce()
		}
		return found, err
	}
}

// Check checks the file or the estate, and runs nothing in it.
func (a *App) Check(ctx context.Context, options fleet.CheckOptions) error {
	found, err := a.loadEither()
	if err != nil {
		return err
	}
	check := found.file.Check
	if found.estate != nil {
		check = found.estate.Check
	}
	remarks, err := check(ctx, options)
	for _, warning := range remarks.Warnings {
		a.Printer.Warn(warning)
	}
	for _, note := range remarks.Notes {
		a.Printer.Note(note)
	}
	if err != nil {
		return err
	}
	for _, file := range found.files() {
		name, tasks := file.Path(), ""
		if found.file != nil {
			name = a.paths()[0]
		}
		if count := len(file.Tasks()); count > 0 {
			tasks = fmt.Sprint(", tasks: ", count)
		}
		a.Printer.Raw(fmt.Sprintf("%s is ok (steps: %d, facts: %d, tests: %d%s)\n", plaintext.Clean(name), len(file.Steps()), len(file.Facts()), len(file.Tests()), tasks))
	}
	return a.verdict(nil)
}

// Export prints the steps as one script.
func (a *App) Export(ctx context.Context, through string) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	return file.Export(ctx, a.Out, fleet.ExportOptions{Through: through, Warn: a.Printer.Warn})
}

// Rehearse tries the file or the estate on stand-ins.
func (a *App) Rehearse(ctx context.Context, how fleet.RehearseOptions) error {
	a.Printer.OfRehearsal = true
	found, err := a.load()
	if err != nil {
		return err
	}
	report, err := found.estate.Rehearse(ctx, a.fleetOptions(nil), how)
	if report == nil {
		return err
	}
	a.Printer.Rehearsal(report)
	return a.verdict(err)
}

// Diff shows how two hosts differ.
func (a *App) Diff(ctx context.Context, options fleet.DiffOptions) error {
	differ := false
	err := run(ctx, a, options, (*fleet.Fleet).Diff, func(report *fleet.DiffReport) {
		a.Printer.Diff(report)
		differ = len(report.Differences) > 0
	})
	if err == nil && differ {
		return ErrPending
	}
	return err
}

// Render writes the files that the hosts would get.
func (a *App) Render(ctx context.Context, to string) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	report, err := file.Render(ctx, a.fleetOptions(nil), to)
	if err != nil {
		return err
	}
	a.Printer.Rendered(report)
	return a.verdict(nil)
}
