package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision/internal/outcome"
)

// pause waits while a batch is back in service, and then verifies it again. A request to stop ends it at once.
func (o *Rollout) pause(ctx context.Context, batch []*entry) {
	changed := slices.DeleteFunc(slices.Clone(batch), func(e *entry) bool { return e.result.Status != outcome.Changed })
	if o.Policy.Pause == 0 || len(changed) == 0 {
		return
	}
	for _, e := range changed {
		o.Host.Operator.Notify(e.result.Host, "back in service")
	}
	o.Host.Operator.Raise(outcome.Event{Kind: outcome.Pausing, Text: fmt.Sprintf("pausing for %s before the next batch", o.Policy.Pause)})
	untilStopped, cancel := o.Host.Operator.UntilStopped(ctx)
	defer cancel()
	if !parallel.Sleep(untilStopped, o.Policy.Pause) {
		return
	}
	o.verifyBatch(ctx, changed)
	defer endLeases(changed)
	parallel.Each(o.Parallel, changed, func(e *entry) {
		if failure := outcome.AsProblem(e.result.Err); failure != nil {
			failure.Message = fmt.Sprintf("it passed verify at first, but not after the pause of %s", o.Policy.Pause)
			o.takeOutAgain(ctx, e)
		}
	})
}

// takeOutAgain leaves a host as one that has failed its first verify: marked and drained. Unmarked, it
// would look done, and the next run would go on to break another.
func (o *Rollout) takeOutAgain(ctx context.Context, e *entry) {
	failure := e.result.Err
	e.lease = o.newLease(ctx, e)
	e.lease.evenIfDone = true
	e.lease.take()
	e.noteMark()
	if !e.lease.held {
		e.result.Warnings = append(e.result.Warnings, "it could not be marked, so it is still in service, and the next run will take it for done")
	} else if !o.runHook(ctx, e, "before", o.Policy.Before) {
		e.result.Warnings = append(e.result.Warnings, "the before hook did not succeed this time, so it may still be in service")
	}
	e.result.Status, e.result.Reason, e.result.Err = outcome.Failed, "", failure
}
