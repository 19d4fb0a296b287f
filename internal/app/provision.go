package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// StepOptions says which steps may run, and where.
type StepOptions struct {
	Through string
	Claim   bool
	Allow   []string
}

// Provision runs what is pending.
func (a *App) Provision(ctx context.Context, steps StepOptions) error {
	run, err := a.onLedgers(ctx, steps, (*ledgerRun).verifyBatches, func(e *provision.Engine) []provision.Result {
		defer a.announceStop(ctx)()
		return e.Provision(ctx)
	})
	if err != nil {
		return err
	}
	a.Printer.Outcome(run)
	if slices.ContainsFunc(run.Results, func(r provision.Result) bool { return r.Status == provision.Running }) {
		a.Printer.Note("steps that are running go on, and their hosts record how they end; to pick them up: " + a.Printer.Again())
	}
	if slices.ContainsFunc(run.Results, func(r provision.Result) bool { return r.Reason == lockfile.Unclaimed }) {
		a.Printer.Note("blank hosts were left alone, since the file has claim = false; to build them, add --claim")
	}
	return a.judge(run)
}

// announceStop tells the operator what the first Ctrl-C has done.
func (a *App) announceStop(ctx context.Context) context.CancelFunc {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	parallel.OnClose(ctx, a.Stop, func() {
		a.Printer.Note("\ninterrupted: nothing new starts, and what is running is waited for; Ctrl-C again leaves it running")
	})
	return cancel
}

// Plan shows what Provision would do.
func (a *App) Plan(ctx context.Context, steps StepOptions, exitCode bool) error {
	run, err := a.onLedgers(ctx, steps, func(r *ledgerRun) { r.options.Diff = true }, func(e *provision.Engine) []provision.Result { return e.Plan(ctx) })
	if err != nil {
		return err
	}
	run.Through = steps.Through
	a.Printer.Plan(run)
	if err := a.judge(run); err != nil {
		return err
	}
	if exitCode && slices.ContainsFunc(run.Results, func(r provision.Result) bool { return r.Status == provision.Pending || r.Status == provision.Running }) {
		return ErrPending
	}
	return nil
}

// Status shows the fleet by generation.
func (a *App) Status(ctx context.Context) error {
	run, err := a.onLedgers(ctx, StepOptions{}, func(*ledgerRun) {}, func(e *provision.Engine) []provision.Result { return e.Plan(ctx) })
	if err != nil {
		return err
	}
	a.Printer.Status(run)
	return a.verdict(slices.ContainsFunc(run.Results, func(r provision.Result) bool { return r.Status.Bad() }))
}

// Resolve settles interrupted steps, or stops running ones.
func (a *App) Resolve(ctx context.Context, resolution provision.Resolution) error {
	run, err := a.onBareLedgers(ctx, secretsToMask, func(e *provision.Engine) []provision.Result { return e.Resolve(ctx, resolution) })
	if err != nil {
		return err
	}
	a.Printer.Outcome(run)
	return a.judge(run)
}

// AdoptOptions says what Adopt takes over.
type AdoptOptions struct {
	Through, From string
	Force         bool
}

// Adopt locks once-steps without running them.
func (a *App) Adopt(ctx context.Context, options AdoptOptions) error {
	if options.From != "" && !lockfile.ValidName(options.From) {
		return BadInput{errors.New("--from-gen takes the name of a generation")}
	}
	vet := func(r *ledgerRun) {
		if !options.Force {
			r.verifyAdoption()
		}
	}
	run, err := a.onLedgers(ctx, StepOptions{Through: options.Through}, vet, func(e *provision.Engine) []provision.Result { return e.Adopt(ctx, options.From) })
	if err != nil {
		return err
	}
	a.Printer.Outcome(run)
	if err := a.judge(run); err != nil || slices.ContainsFunc(run.Results, func(r provision.Result) bool { return r.Status != provision.Skipped }) {
		return err
	}
	return fmt.Errorf("no host is of generation %s; blank hosts are adopted without --from-gen", options.From)
}
