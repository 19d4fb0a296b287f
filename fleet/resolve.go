package fleet

import (
	"cmp"
	"context"
	"slices"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// ResolveOptions says how Resolve settles a step.
type ResolveOptions struct {
	Resolution provision.Resolution
	// Only, if set, is a Result's Unsettled. A host on which that is no longer the attempt
	// to settle is left alone, and is OK. Retry then also releases a step that failed.
	Only provision.Unsettled
}

func (ResolveOptions) secrecy() secrecy { return secretsToMask }

func (o ResolveOptions) check(f *openFile) error {
	if !slices.Contains([]provision.Resolution{provision.Retry, provision.Done, provision.Stop}, o.Resolution) {
		return badInput("the resolution must be one of Retry, Done and Stop")
	}
	if o.Only != (provision.Unsettled{}) && (!lockfile.ValidName(o.Only.Step) || o.Only.Turn < 1) {
		return badInput("the attempt in Only needs both the name of its step, and its turn")
	}
	_, err := f.program(programKind{stepless: true})
	return cmp.Or(err, f.checkInventory())
}

// Resolve settles interrupted steps, or stops running ones. It needs none of the
// steps' files or secrets.
func (f *Fleet) Resolve(ctx context.Context, options ResolveOptions) (*Report, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*Report, error) {
		report, err := c.runEngine(ctx, programKind{stepless: true}, provision.Options{Only: options.Only}, func(e *provision.Engine) []provision.Result {
			return e.Resolve(ctx, options.Resolution)
		})
		if err != nil {
			return nil, err
		}
		return report, report.judge()
	})
}
