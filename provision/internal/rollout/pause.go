package rollout

import (
	"context"
	"fmt"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision/internal/outcome"
)

// pause waits while hosts are back in service, verifies them again, and returns those that may lose their marks.
// They have kept those, so that the next run comes back to one that dies meanwhile. A request to stop ends the wait at once.
func (o *Rollout) pause(ctx context.Context, batch []*entry) []*entry {
	for _, e := range batch {
		o.Host.Operator.Notify(e.result.Host, "back in service")
	}
	o.Host.Operator.Raise(outcome.Event{Kind: outcome.Pausing, Text: fmt.Sprintf("pausing for %s before the next batch", o.Policy.Pause)})
	untilStopped, cancel := o.Host.Operator.UntilStopped(ctx)
	defer cancel()
	if !parallel.Sleep(untilStopped, o.Policy.Pause) {
		return batch
	}
	passed := o.verifyBatch(ctx, batch)
	parallel.Each(o.Parallel, batch, func(e *entry) {
		if failure := outcome.AsProblem(e.result.Err); failure != nil {
			failure.Message = fmt.Sprintf("it passed verify at first, but not after the pause of %s", o.Policy.Pause)
			if !o.runHook(ctx, e, "before", o.Policy.Before) {
				e.result.Warnings = append(e.result.Warnings, "the before hook has not taken it out again, so it may still be in service")
			}
			e.result.Status, e.result.Reason, e.result.Err = outcome.Failed, "", failure
		}
	})
	return passed
}
