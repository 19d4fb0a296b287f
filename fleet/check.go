package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/fleet/internal/sample"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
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
	alone := func(file *File) (*provision.Program, error) {
		return file.checkItself(ctx, report, func() (*sample.Sample, error) { return sample.Of(ctx, file.config, nil) })
	}
	program, err := alone(f)
	if err == nil && f.config.ListsAllVars() {
		err = f.config.CheckOverrides(nil)
	}
	for i := 0; err == nil && i < len(f.required); i++ {
		if err = f.required[i].config.CheckAsRequired(); err == nil {
			_, err = alone(f.required[i])
		}
	}
	if err == nil && options.Against != "" {
		err = f.checkAgainst(ctx, program, options, report)
	}
	return concludeCheck(ctx, []*File{f}, report, err)
}

// Check is File.Check for each file, with the names in expressions judged over all of them.
// It reports the first mistake of every file that has one.
func (e *Estate) Check(ctx context.Context, options CheckOptions) (*CheckReport, error) {
	if err := e.checkLoaded(); err != nil {
		return &CheckReport{}, err
	}
	report, members := &git.Findings{}, e.members()
	samples := sample.OfEstate(ctx, members)
	var errs []error
	for i, file := range e.files {
		program, err := file.checkItself(ctx, report, func() (*sample.Sample, error) { return samples.Of(members[i]) })
		if err == nil && len(members[i].RequiredBy) > 0 {
			err = file.config.CheckAsRequired()
		} else if err == nil && len(file.config.Collect) == 0 {
			err = errNoOwnHosts(file.config)
		}
		if notes := len(report.Notes); err == nil && options.Against != "" && program != nil {
			err = file.checkAgainst(ctx, program, options, report)
			for n := notes; n < len(report.Notes); n++ {
				report.Notes[n] = file.config.Path + ": " + report.Notes[n]
			}
		}
		errs = append(errs, err)
	}
	err := errors.Join(errs...)
	if err == nil && !slices.ContainsFunc(e.files, func(f *File) bool { return !f.config.ListsAllVars() }) {
		_, err = e.checkOverrides(func(int) []inventory.Host { return nil }, nil)
	}
	return concludeCheck(ctx, e.files, report, cmp.Or(err, samples.CheckOverlaps()))
}

func concludeCheck(ctx context.Context, files []*File, report *git.Findings, err error) (*CheckReport, error) {
	m := newMasker(files, nil)
	masked := &CheckReport{Warnings: lists.MapOrNil(report.Warnings, m.Message), Notes: report.Notes}
	if err == nil || ctx.Err() != nil {
		return masked, cancellation(ctx)
	}
	return masked, m.Err(inputError(err))
}

// checkItself returns no program for a file without steps. The sample of its hosts is nil if there is none to be had.
func (f *File) checkItself(ctx context.Context, report *git.Findings, takeSample func() (*sample.Sample, error)) (program *provision.Program, err error) {
	warnings, err := f.config.Lint()
	report.Warnings = append(report.Warnings, lists.Map(warnings, config.Mistake.Error)...)
	if err != nil {
		return nil, err
	}
	if f.config.Provision != nil {
		if program, err = compile.Checked(ctx, f.config); err != nil {
			return nil, err
		} else if err := f.config.CheckOverlaps(nil, inventory.Scope{}); err != nil {
			return nil, err
		}
	}
	hosts, err := takeSample()
	if err = cmp.Or(err, hosts.Check(ctx, f.config, program)); err != nil {
		return nil, err
	}
	for _, name := range f.config.TaskNames() {
		task := f.forTask(anyRunOf(name)).config
		steps, err := compile.Checked(ctx, task)
		if err != nil {
			return nil, err
		}
		_, err = compileOrder(task, name, hosts.Names())
		if err = cmp.Or(err, hosts.Check(ctx, task, steps)); err != nil {
			return nil, err
		}
	}
	return program, nil
}

func (f *File) checkAgainst(ctx context.Context, program *provision.Program, options CheckOptions, report *git.Findings) error {
	if !f.onDisk || f.confined {
		return fmt.Errorf("%s needs a file that is on disk, and not confined", option.Against)
	}
	return f.checkout.CheckAgainst(ctx, program, options.Against, options.AllowMoved, report)
}
