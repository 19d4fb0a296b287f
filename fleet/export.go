package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/internal/option"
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
	return newMasker([]*File{f}, nil).Err(err)
}

func (f *File) export(ctx context.Context, to io.Writer, options ExportOptions) error {
	if to == nil {
		return badInput("there is nowhere to write the script")
	}
	program, err := compile.Steps(ctx, f.config, compile.Kind{})
	if err != nil {
		return inputError(err)
	}
	if err := checkThrough(program, options.Through); err != nil {
		return err
	}
	scope, err := f.config.Scope(ctx)
	if err = cmp.Or(err, f.config.CheckOverrides(nil), f.config.CheckOverlaps(nil, scope)); err != nil {
		return inputError(err)
	}
	script := provision.ExportOptions{Vars: scope.Vars(), Through: options.Through}
	requires, err := f.exportedRequirements(ctx)
	if err != nil {
		return err
	}
	if given := options.Commit; given != nil { // which goes by its date alone
		script.Commit, script.Committed, script.Horizon, script.Dirty = given.Hash, given.Time, given.Time, new(given.Dirty)
	} else if err := f.addCheckout(ctx, program, &script, options.Warn); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	written := &countingWriter{Writer: to}
	if err = program.Export(written, script, requires); err == nil && written.size > userDataLimit {
		options.Warn(fmt.Sprintf("the script is %d bytes, and EC2 takes at most 16 KB of user data; for that, gzip it, or export fewer steps with %s", written.size, option.Through))
	}
	if _, ok := errors.AsType[*provision.SpecError](err); ok {
		return badInput("%w\nto export only the steps before it, use %s", f.config.Locate(err), option.Through)
	}
	return err
}

// exportedRequirements returns what a script of this file must find on a host.
func (f *File) exportedRequirements(ctx context.Context) (requirements []provision.Required, err error) {
	for _, required := range f.required {
		program, err := compile.Steps(ctx, required.config, compile.Kind{Requirement: true})
		if err != nil {
			return nil, inputError(err)
		}
		requirements = append(requirements, provision.Required{Name: required.config.Path, Program: program})
	}
	return requirements, nil
}

// addCheckout gives a script its commit and the history before it.
func (f *File) addCheckout(ctx context.Context, program *provision.Program, script *provision.ExportOptions, warn func(string)) error {
	lineage, err := f.lineage(ctx, git.Steps{Program: program}, warn)
	if err != nil {
		return err
	}
	script.Dirty = f.checkout.Dirty(ctx, warn)
	if lineage == nil {
		return nil
	}
	script.Commit, script.Committed, script.Definitions = f.checkout.Head.Hash, f.checkout.Head.Time, lineage.Definitions()
	if script.Ancestors, script.Horizon, err = lineage.Recent(); err != nil {
		return inputError(err)
	}
	return nil
}
