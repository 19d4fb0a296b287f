package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/sub/sub/internal/config"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// Check checks the file, and runs nothing in it. With a git ref, it also checks
// that the once-steps have only been appended to since.
func (a *App) Check(ctx context.Context, against string) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	warnings, err := file.Lint()
	for _, warning := range warnings {
		a.Printer.Warn(warning.Error())
	}
	if err != nil {
		return BadInput{err}
	}
	var program *provision.Program
	steps := 0
	if file.Provision != nil {
		if program, err = file.Compile(); err == nil {
			err = rehearse(ctx, file, program)
		}
		steps = len(file.Provision.Steps)
	}
	if err == nil && against != "" {
		err = a.checkAgainst(ctx, file, program, against)
	}
	if err != nil {
		return BadInput{err}
	}
	a.Printer.Raw(fmt.Sprintf("%s is ok (steps: %d, facts: %d, tests: %d)\n", a.Printer.Safe(a.File), steps, len(file.Facts), len(file.Tests.Names())))
	return a.verdict(false)
}

// rehearse looks for missing template keys, where the hosts' vars can be known
// without running anything.
func rehearse(ctx context.Context, file *config.File, program *provision.Program) error {
	var stages []inventory.Stage
	standIns := len(file.SecretNames()) > 0 || file.HasSourcedVars()
	for i, stage := range file.Collect {
		switch stage := stage.(type) {
		case inventory.FromList, inventory.FromFile, inventory.IfMatch:
			stages = append(stages, stage)
		case inventory.FromCommand:
			if stage.Format != inventory.Words {
				return nil
			}
			standIns = true
			stages = append(stages, inventory.FromList{Patterns: []string{fmt.Sprintf("host%d.example.org", i+1)}, Vars: stage.Vars})
		case inventory.FromAnsible:
			return nil
		}
	}
	scope := file.SampleScope()
	found, err := inventory.Collect(ctx, stages, inventory.Options{Dir: file.Dir, Scope: scope})
	if err != nil {
		return nil //nolint:nilerr // a list that is made later is no mistake in this file
	}
	inputs := provision.Inputs{Secrets: map[string]string{}, Fleet: scope.Apply(found.Hosts)}
	for _, name := range file.SecretNames() {
		inputs.Secrets[name] = name
	}
	// A failure other than a missing key may be the fault of a stand-in.
	if err := program.Rehearse(inputs.Fleet[:min(len(inputs.Fleet), 100)], inputs); errors.Is(err, provision.ErrNotSet) || err != nil && !standIns {
		return file.Locate(err)
	}
	return nil
}
