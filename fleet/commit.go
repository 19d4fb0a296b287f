package fleet

import (
	"context"
	"sync"

	"github.com/sub/sub/provision"
)

// addCommit tells an engine which version of the file it runs.
func (f *reachedFile) addCommit(ctx context.Context, program *provision.Program, options *provision.Options) {
	if given := f.options.Commit; given != nil {
		options.Commit, options.Committed, options.Dirty = given.Hash, given.Time, func() *bool { return new(given.Dirty) }
		return
	}
	checkout := f.file.checkout
	if checkout.Err != nil {
		f.warn("the checkout's commit is unknown, so an old checkout would go unnoticed: " + checkout.Err.Error())
	}
	options.Dirty = sync.OnceValue(func() *bool { return checkout.Dirty(ctx, f.warn) })
	if head := checkout.Head; head != nil {
		lineage := checkout.Lineage(ctx, f.warn)
		options.Commit, options.Committed, options.Checkout, options.Definitions = head.Hash, head.Time, lineage, lineage.Definitions(program)
	}
}

// addCheckout gives a script its commit and the history before it. It works without them.
func (f *File) addCheckout(ctx context.Context, program *provision.Program, script *provision.ExportOptions, warn func(string)) (err error) {
	script.Dirty = f.checkout.Dirty(ctx, warn)
	head := f.checkout.Head
	if head == nil {
		return f.checkout.Err
	}
	lineage := f.checkout.Lineage(ctx, warn)
	script.Commit, script.Committed, script.Definitions = head.Hash, head.Time, lineage.Definitions(program)
	script.Ancestors, script.Horizon, err = lineage.Recent()
	return err
}
