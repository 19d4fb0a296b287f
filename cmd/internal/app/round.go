package app

import (
	"context"
	"errors"
	"slices"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
)

// reconcile plans or provisions, and tests. A host or a test that fails is a finding, and no error.
func (w *watcher) reconcile(ctx context.Context) (round, error) {
	found, err := w.load()
	if err != nil {
		return nil, err
	}
	options := w.fleetOptions(nil)
	options.SudoPassword = w.sudoPassword
	hasSteps := slices.ContainsFunc(found.files(), func(file *fleet.File) bool { return file.Generation() != "" })
	hasTests := slices.ContainsFunc(found.files(), func(file *fleet.File) bool { return len(file.Tests()) > 0 })
	if hasSteps {
		options.For = fleet.StepOptions{}
	}
	if found.estate != nil {
		return w.reconcileEstate(ctx, found.estate, options, hasSteps, hasTests)
	}
	hosts, err := found.file.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer hosts.Close()
	var all findings
	if hasSteps {
		run, err := runSteps(ctx, w, hosts.Plan, hosts.Provision)
		if err != nil {
			return nil, err
		}
		all.hosts = run.Hosts
	}
	if hasTests {
		tests, err := hosts.Test(ctx, fleet.TestOptions{})
		if tests == nil {
			return nil, err
		}
		all.tests = tests.Results
	}
	return round{all}, nil
}

func (w *watcher) reconcileEstate(ctx context.Context, estate *fleet.Estate, options fleet.Options, hasSteps, hasTests bool) (found round, err error) {
	hosts, err := estate.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer hosts.Close()
	if hasSteps {
		run, err := runSteps(ctx, w, hosts.Plan, hosts.Provision)
		if err != nil {
			return nil, err
		}
		found = lists.Map(run.Files, func(each *fleet.Report) findings { return findings{file: each.File, hosts: each.Hosts} })
	}
	if hasTests {
		tests, err := hosts.Test(ctx, fleet.TestOptions{})
		if tests == nil && !errors.Is(err, fleet.ErrNoTests) { // a limit may choose only hosts that have none
			return nil, err
		}
		for i := 0; tests != nil && i < len(tests.Files); i++ {
			found = append(found, findings{file: tests.Files[i].File, tests: tests.Files[i].Report.Results})
		}
	}
	return found, nil
}

func runSteps[Report any](ctx context.Context, w *watcher, plan, provision func(context.Context, fleet.StepOptions) (*Report, error)) (*Report, error) {
	call := plan
	if w.Apply {
		call = provision
	}
	run, err := call(ctx, fleet.StepOptions{NoDiffs: true, Memory: &w.memory})
	if run != nil && errors.Is(err, fleet.ErrFailed) {
		err = nil
	}
	return run, err
}
