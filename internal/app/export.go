package app

import (
	"context"
	"errors"

	"github.com/sub/sub/provision"
)

// Export prints the steps as one script.
func (a *App) Export(ctx context.Context, through string) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	program, _, err := a.compile(file, StepOptions{Through: through})
	if err != nil {
		return err
	}
	scope, err := file.Scope(ctx)
	if err != nil {
		return BadInput{err}
	}
	head := headCommit(ctx, file.Dir)
	err = program.Export(a.Out, provision.ExportOptions{Vars: scope.Vars(), Through: through, Commit: head.hash, Committed: head.date})
	if _, ok := errors.AsType[*provision.SpecError](err); ok {
		return badInput("%w\nto export only the steps before it, use --through", file.Locate(err))
	}
	return err
}
