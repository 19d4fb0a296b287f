package fleet

import (
	"context"
	"sync"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/git"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision"
)

// addCommit tells an engine which version of the file it runs.
func (f *openFile) addCommit(ctx context.Context, program *provision.Program, options *provision.Options) error {
	if given := f.options.Commit; given != nil {
		options.Commit, options.Committed, options.Dirty = given.Hash, given.Time, func() *bool { return new(given.Dirty) }
		return nil
	}
	checkout, steps := f.file.checkout, git.Steps{Program: program, EncryptedVars: f.secretVars}
	if f.member != nil {
		steps.Outers = lists.Map(f.member.Roles, func(role *estate.Member) *config.File { return role.Config })
	} else if f.outer != nil {
		steps.Outers = []*config.File{f.outer.file.file.config}
	}
	lineage, err := f.file.lineage(ctx, steps, f.warn)
	options.Dirty = sync.OnceValue(func() *bool { return checkout.Dirty(ctx, f.warn) })
	if lineage != nil {
		options.Commit, options.Committed = checkout.Head.Hash, checkout.Head.Time
	}
	if lineage != nil && f.withoutTask == nil { // a task has no repeatable step that could be taken back
		options.Checkout, options.Definitions = lineage, lineage.Definitions()
	}
	return err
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

// lineage returns nil for a file that has no commit.
func (f *File) lineage(ctx context.Context, steps git.Steps, warn func(string)) (lineage *git.Lineage, err error) {
	if f.checkout.LacksGit() {
		warn("git is not installed, so the checkout counts as a folder without history")
	}
	err = f.checkout.Err
	if f.checkout.Head != nil {
		lineage, err = f.checkout.Lineage(ctx, steps)
	}
	if err != nil {
		return nil, inputError(err)
	}
	return lineage, nil
}
