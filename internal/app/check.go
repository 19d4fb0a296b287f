package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/internal/config"
	"github.com/sub/sub/internal/local"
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

func (a *App) checkAgainst(ctx context.Context, file *config.File, program *provision.Program, ref string) error {
	scratch, err := os.MkdirTemp("", "sub")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	dir, err := checkOut(ctx, file.Dir, ref, scratch)
	if err != nil {
		return fmt.Errorf("--against %s: %w", ref, err)
	}
	overrides, _ := a.overrides() // Load has accepted them
	path := filepath.Join(dir, filepath.Base(file.Path))
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		a.Printer.Note(fmt.Sprintf("%s has no such file, so there is no history to keep", ref))
		return nil
	}
	unreadable := func(err error) error {
		return fmt.Errorf("the file as it was at %s cannot be read; compare with a ref where it can:\n%s", ref, strings.ReplaceAll(err.Error(), dir+"/", ""))
	}
	earlier, err := config.Load(path, overrides)
	switch {
	case err != nil:
		return unreadable(err)
	case earlier.Provision == nil || program == nil || earlier.Provision.Generation != file.Provision.Generation:
		a.Printer.Note(fmt.Sprintf("the generation is not that of %s, so there is no history to keep", ref))
		return nil
	}
	borrowUntracked(earlier, file.Dir)
	history, err := earlier.Compile()
	if err != nil {
		return unreadable(err)
	}
	return file.CheckAppended(history.Steps(), program.Steps())
}

// borrowUntracked takes from the working tree the sources that git does not
// have, such as built artefacts. Those of repeatable steps do not matter.
func borrowUntracked(earlier *config.File, dir string) {
	for i := range earlier.Provision.Steps {
		step := &earlier.Provision.Steps[i]
		step.Files = slices.DeleteFunc(step.Files, func(provision.File) bool { return step.Repeatable })
		for j, upload := range step.Files {
			if _, err := os.Stat(local.Path(earlier.Dir, upload.Source)); err != nil {
				step.Files[j].Source = local.Path(dir, upload.Source)
			}
		}
	}
}
