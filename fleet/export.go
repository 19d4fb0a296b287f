package fleet

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/sub/sub/provision"
)

// ExportOptions says what Export writes.
type ExportOptions struct {
	// Through, if set, is the last step to export.
	Through string
	// Commit is as in Options.
	Commit *Commit
}

// Export writes the steps as one POSIX script, which keeps the same ledger as
// Provision does. It reads the vars, and no secret. For a step that needs an
// operator, it writes nothing and returns an *InputError.
func (f *File) Export(ctx context.Context, to io.Writer, options ExportOptions) error {
	if err := cmp.Or(f.checkLoaded(), options.Commit.check()); err != nil {
		return err
	}
	err := f.export(ctx, to, options)
	if ctx.Err() != nil {
		return cancellation(ctx)
	}
	return f.masker().err(err)
}

func (f *File) export(ctx context.Context, to io.Writer, options ExportOptions) error {
	if to == nil {
		return badInput("there is nowhere to write the script")
	}
	program, err := f.compile(programKind{})
	if err != nil {
		return err
	}
	if err := checkThrough(program, options.Through); err != nil {
		return err
	}
	scope, err := f.config.Scope(ctx)
	if err != nil {
		return inputError(err)
	}
	script := provision.ExportOptions{Vars: scope.Vars(), Through: options.Through}
	if commit := cmp.Or(options.Commit, f.commit); commit != nil { // the script works without one
		script.Commit, script.Committed = commit.Hash, commit.Time
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	err = program.Export(to, script)
	if _, ok := errors.AsType[*provision.SpecError](err); ok {
		return badInput("%w\nto export only the steps before it, use --through", f.config.Locate(err))
	}
	return err
}
