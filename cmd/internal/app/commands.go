package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

// Collect lists the hosts. If there are none, it still lists those that were dropped.
func (a *App) Collect(ctx context.Context) error {
	var empty fleet.HostsReport
	options := a.fleetOptions(nil)
	options.Events = func(event fleet.Event) {
		if event.Kind == fleet.Filtered {
			empty.Filters = append(empty.Filters, event.Filter)
		}
		a.Printer.Event(event)
	}
	hosts, err := a.open(ctx, options)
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

// Plan shows what Provision would do.
func (a *App) Plan(ctx context.Context, steps fleet.StepOptions, exitCode bool) error {
	var pending bool
	err := run(ctx, a, steps, (*fleet.Fleet).Plan, func(plan *fleet.Report) {
		a.Printer.Plan(plan)
		pending = slices.ContainsFunc(plan.Hosts, func(r provision.Result) bool { return r.Status == provision.Pending || r.Status == provision.Running })
	})
	if err == nil && exitCode && pending {
		return ErrPending
	}
	return err
}

// Status shows the fleet by generation.
func (a *App) Status(ctx context.Context, steps fleet.StepOptions) error {
	return run(ctx, a, steps, (*fleet.Fleet).StatusWith, a.Printer.Status)
}

// Provision runs what is pending.
func (a *App) Provision(ctx context.Context, steps fleet.StepOptions) error {
	return run(ctx, a, steps, announcingStop(a, (*fleet.Fleet).Provision), a.Printer.Outcome)
}

// Resolve settles interrupted steps, or stops running ones.
func (a *App) Resolve(ctx context.Context, resolution provision.Resolution) error {
	return run(ctx, a, fleet.ResolveOptions{Resolution: resolution}, (*fleet.Fleet).Resolve, a.Printer.Outcome)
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
	return run(ctx, a, options, (*fleet.Fleet).Test, a.Printer.Tests)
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
	return run(ctx, a, options, (*fleet.Fleet).History, a.Printer.History)
}

func (a *App) showOutputs(outputs *fleet.OutputReport) {
	defer outputs.Close()
	a.Printer.Outputs(outputs)
}

// announcingStop tells the operator what the first Ctrl-C has done during an operation.
func announcingStop[Options, Report any](a *App, call operation[Options, Report]) operation[Options, Report] {
	return func(f *fleet.Fleet, ctx context.Context, options Options) (*Report, error) {
		running, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		parallel.OnClose(running, a.Stop, func() {
			a.Printer.Note("\ninterrupted: nothing new starts, and what is running is waited for; Ctrl-C again leaves steps running, and kills hooks")
		})
		return call(f, ctx, options)
	}
}

// Check checks the file, and runs nothing in it.
func (a *App) Check(ctx context.Context, options fleet.CheckOptions) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	remarks, err := file.Check(ctx, options)
	for _, warning := range remarks.Warnings {
		a.Printer.Warn(warning)
	}
	for _, note := range remarks.Notes {
		a.Printer.Note(note)
	}
	if err != nil {
		return err
	}
	a.Printer.Raw(fmt.Sprintf("%s is ok (steps: %d, facts: %d, tests: %d)\n", plaintext.Clean(a.File), len(file.Steps()), len(file.Facts()), len(file.Tests())))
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
