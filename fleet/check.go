package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/internal/expr"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// CheckOptions says what else Check looks at.
type CheckOptions struct {
	// Against, if set, is a git ref since which once-steps may only have been appended.
	Against string
	// AllowMoved lets the ledger's folder differ from what it was then.
	AllowMoved bool
}

// CheckReport is what Check has to say that is no mistake.
type CheckReport struct{ Warnings, Notes []string }

// Check finds the mistakes that Load leaves: in shell syntax, in templates, and
// in the steps' files, here and in the required files. It runs nothing in them.
// The report is never nil.
func (f *File) Check(ctx context.Context, options CheckOptions) (*CheckReport, error) {
	if err := f.checkLoaded(); err != nil {
		return &CheckReport{}, err
	}
	report := &git.Findings{}
	program, err := f.checkItself(ctx, report)
	if err == nil && f.config.ListsAllVars() {
		err = f.config.CheckOverrides(nil)
	}
	for i := 0; err == nil && i < len(f.required); i++ {
		if err = f.required[i].config.CheckAsRequired(); err == nil {
			_, err = f.required[i].checkItself(ctx, report)
		}
	}
	if err == nil && options.Against != "" {
		err = f.checkAgainst(ctx, program, options, report)
	}
	m := f.newMasker(nil)
	masked := &CheckReport{Warnings: lists.MapOrNil(report.Warnings, m.Message), Notes: report.Notes}
	if err == nil || ctx.Err() != nil {
		return masked, cancellation(ctx)
	}
	return masked, m.Err(inputError(err))
}

// checkItself returns no program for a file without steps.
func (f *File) checkItself(ctx context.Context, report *git.Findings) (*provision.Program, error) {
	warnings, err := f.config.Lint()
	report.Warnings = append(report.Warnings, lists.Map(warnings, config.Mistake.Error)...)
	if err != nil {
		return nil, err
	} else if f.config.Provision == nil {
		return nil, checkValues(ctx, f.config, nil)
	}
	program, err := compileChecked(ctx, f.config)
	if err != nil {
		return nil, err
	}
	return program, cmp.Or(f.config.CheckOverlaps(nil, inventory.Scope{}), checkValues(ctx, f.config, program))
}

// checkValues tries the filters, templates and expressions, where the hosts' vars can be
// known without running anything. The program may be nil.
func checkValues(ctx context.Context, file *config.File, program *provision.Program) error {
	var stages []inventory.Stage
	var indexes []int // of those, in the file
	standIns := len(file.SecretNames()) > 0 || file.HasSourcedVars()
	madeUpHosts := false
	for i, stage := range file.Collect {
		switch stage := stage.(type) {
		case inventory.FromList, inventory.FromFile, inventory.IfMatch:
			stages, indexes = append(stages, stage), append(indexes, i)
		case inventory.FromCommand:
			if stage.Format != inventory.Words {
				return nil
			}
			standIns, madeUpHosts, indexes = true, true, append(indexes, i)
			stages = append(stages, inventory.FromList{Patterns: []string{fmt.Sprintf("host%d.example.org", i+1)}, Vars: stage.Vars, Groups: stage.Groups})
		case inventory.FromAnsible:
			return nil
		}
	}
	// Any other failure may be the fault of a stand-in.
	isCertain := func(err error) bool {
		return errors.Is(err, provision.ErrNotSet) || errors.Is(err, expr.ErrUnknownName) || err != nil && !standIns
	}
	scope := file.SampleScope()
	found, err := inventory.Collect(ctx, stages, inventory.Options{Dir: file.Dir, FS: file.FS, Scope: scope})
	if failed, ok := errors.AsType[*inventory.StageError](err); ok && errors.Is(err, value.ErrUnfit) && isCertain(err) {
		failed.Index = indexes[failed.Index]
		return file.Locate(failed)
	} else if err != nil {
		return nil //nolint:nilerr // a list that is made later is no mistake in this file
	}
	inputs := provision.Inputs{Secrets: map[string]value.Secret{}, Fleet: scope.Apply(found.Hosts)}
	if len(found.Hosts) > 0 { // otherwise a program may bring hosts, and their vars
		inputs.Names = found.Names
		if err := cmp.Or(file.CheckStepVars(found.Hosts, ""), file.CheckTestNames(file.Tests, found.Names)); err != nil {
			return err
		}
	}
	if program == nil {
		return nil
	} else if !file.HasSourcedVars() && !madeUpHosts {
		if err := file.CheckOverlaps(found.Hosts, scope); err != nil {
			return err
		}
	}
	for _, name := range file.SecretNames() {
		inputs.Secrets[name] = value.TextSecret(name)
	}
	if err := program.CheckTemplates(inputs.Fleet[:min(len(inputs.Fleet), 100)], inputs); isCertain(err) {
		return file.Locate(err)
	}
	return nil
}

func (f *File) checkAgainst(ctx context.Context, program *provision.Program, options CheckOptions, report *git.Findings) error {
	if !f.onDisk || f.confined {
		return fmt.Errorf("%s needs a file that is on disk, and not confined", option.Against)
	}
	return f.checkout.CheckAgainst(ctx, program, options.Against, options.AllowMoved, report)
}
