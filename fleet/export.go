package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sub/sub/provision"
)

// ExportOptions says what Export writes.
type ExportOptions struct {
	// Through, if set, is the last step to export.
	Through string
	// Commit is as in Options.
	Commit *Commit
	// Warn, if set, is told of a script that may not serve its purpose.
	Warn func(message string)
}

// userDataLimit is the size of the largest script that EC2 takes as user data.
const userDataLimit = 16 << 10

type countingWriter struct {
	io.Writer
	size int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.size += len(p)
	return w.Writer.Write(p)
}

// Export writes the steps as one POSIX script, which keeps the same ledger as
// Provision does. It reads the vars, and no secret. For a step that needs an
// operator, it writes nothing and returns an *InputError.
func (f *File) Export(ctx context.Context, to io.Writer, options ExportOptions) error {
	if err := cmp.Or(f.checkLoaded(), options.Commit.check()); err != nil {
		return err
	}
	if options.Warn == nil {
		options.Warn = func(string) {}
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
	requires, err := f.exportedRequirements()
	if err != nil {
		return err
	}
	if commit := cmp.Or(options.Commit, f.commit); commit != nil { // the script works without one
		script.Commit, script.Committed = commit.Hash, commit.Time
	}
	script.Dirty = f.dirty(ctx, options.Commit, options.Warn)
	if options.Commit == nil {
		if err := f.addLineage(ctx, program, &script, options.Warn); err != nil {
			options.Warn("the checkout's history is unknown, so this script may take a host back: " + err.Error())
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	written := &countingWriter{Writer: to}
	if err = program.Export(written, script, requires); err == nil && written.size > userDataLimit {
		options.Warn(fmt.Sprintf("the script is %d bytes, and EC2 takes at most 16 KB of user data; for that, gzip it, or export fewer steps with --through", written.size))
	}
	if _, ok := errors.AsType[*provision.SpecError](err); ok {
		return badInput("%w\nto export only the steps before it, use --through", f.config.Locate(err))
	}
	return err
}

func (f *File) addLineage(ctx context.Context, program *provision.Program, script *provision.ExportOptions, warn func(string)) (err error) {
	if f.commit == nil {
		return f.commitErr
	}
	lineage := f.newLineage(ctx, warn)
	script.Definitions = lineage.present(program)
	script.Ancestors, script.Horizon, err = lineage.recent()
	return err
}
