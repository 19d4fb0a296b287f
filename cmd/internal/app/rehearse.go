package app

import (
	"context"

	"github.com/sub/sub/fleet"
)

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
