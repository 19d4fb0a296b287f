package rollout

import (
	"context"
	"slices"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
)

// runBatch marks, drains, changes, verifies, restores and unmarks its hosts. One
// that stops on the way keeps its mark. isLast is asked once they are back in service.
func (o *Rollout) runBatch(ctx context.Context, batch []*entry, isLast func() bool) {
	defer endLeases(batch)
	o.prepareGroundwork(ctx, batch)
	going := o.markBatch(ctx, batch)
	o.drainForGroundwork(ctx, going)
	o.Cluster.Together(ctx, hostsOf(going), cluster.ToChange, func(ctx context.Context, i int, peers host.Peers) outcome.Result {
		o.change(ctx, going[i], peers)
		return going[i].result
	})
	o.repairGroundwork(ctx, going)
	going = slices.DeleteFunc(going, func(e *entry) bool { return e.result.Status != outcome.OK && e.result.Status != outcome.Changed })
	for _, e := range going {
		e.result.Status = outcome.Pending // until it is back in service
	}
	going = o.verifyBatch(ctx, going)
	parallel.Each(o.Parallel, going, func(e *entry) {
		if e.isBack = o.putBack(ctx, e); e.isBack && o.Policy.Pause == 0 {
			e.finish()
		}
	})
	if going = slices.DeleteFunc(going, func(e *entry) bool { return !e.isBack }); o.Policy.Pause > 0 && len(going) > 0 {
		if !isLast() {
			going = o.pause(ctx, going)
		}
		parallel.Each(o.Parallel, going, (*entry).finish)
	}
}

// finish unmarks a host that is back in service.
func (e *entry) finish() {
	e.lease.unmark()
	e.stillLeased()
	if e.result.Status == outcome.Pending && !e.result.Marked {
		e.result.Status = outcome.Changed
	}
}

func endLeases(batch []*entry) {
	for _, e := range batch {
		if e.lease != nil {
			e.lease.release()
			e.lease.run.Close()
			e.lease = nil
		}
	}
}

func (o *Rollout) newLease(ctx context.Context, e *entry) *lease {
	run := host.New(ctx, o.Host, e.bound)
	run.Recall(e.result)
	return &lease{run: run, operator: o.Host.Operator}
}

// markBatch returns the entries that are now marked. One is marked before the
// rest, so that of two rollouts that start together, one goes on.
func (o *Rollout) markBatch(ctx context.Context, batch []*entry) []*entry {
	mark := func(e *entry) {
		o.Host.Operator.Raise(outcome.Event{Kind: outcome.HostBegan, Host: e.result.Host})
		e.lease = o.newLease(ctx, e)
		e.lease.take()
		e.result = e.lease.run.Result()
	}
	isBusy := func(e *entry) bool { return e.result.Reason == lockfile.Busy }
	isHeld := func(e *entry) bool { return e.lease != nil && e.lease.held }
	next := 0
	for next < len(batch) && (next == 0 || !isHeld(batch[next-1]) && !isBusy(batch[next-1])) {
		mark(batch[next])
		next++
	}
	if !isBusy(batch[next-1]) {
		parallel.Each(o.Parallel, batch[next:], mark)
	}
	if !slices.ContainsFunc(batch, isBusy) {
		return slices.DeleteFunc(slices.Clone(batch), func(e *entry) bool { return !isHeld(e) })
	}
	parallel.Each(o.Parallel, batch, func(e *entry) {
		if isHeld(e) && !e.lease.inherited {
			e.lease.unmark()
			e.noteMark()
		}
		if e.result.Status == outcome.Pending || e.result.Status == outcome.Running {
			e.result.Status, e.result.Note = outcome.NotStarted, anotherRollout
		}
	})
	return nil
}

// drain runs the before hook, once, and reports whether the host may go on.
func (o *Rollout) drain(ctx context.Context, e *entry) bool {
	if !e.drainTried {
		e.drainTried, e.drained = true, o.runHook(ctx, e, "before", o.Policy.Before)
	}
	return e.drained
}

// change drains a marked host, and runs its steps.
func (o *Rollout) change(ctx context.Context, e *entry, peers host.Peers) {
	if !o.drain(ctx, e) {
		return
	}
	run := host.New(ctx, o.Host, e.bound)
	defer run.Close()
	run.Resume(e.result)
	run.Converge(peers, e.lease)
	e.result = run.Result()
	if !e.result.Status.Bad() {
		e.stillLeased()
	}
}

// stillLeased reports whether the host is still marked for this run. If not, the
// lease's trouble becomes the host's.
func (e *entry) stillLeased() bool {
	if ending := e.lease.run.Result(); !e.lease.held && (ending.Status.Bad() || ending.Status == outcome.Skipped) {
		e.endAs(ending)
	}
	e.noteMark()
	return e.lease.held
}

// endAs gives the host its lease's ending. One that reached the host has the later reading,
// in which another run may have got further with the steps that this one had yet to do.
func (e *entry) endAs(ending outcome.Result) {
	e.result.Status, e.result.Reason, e.result.Err = ending.Status, ending.Reason, ending.Err
	if ending.Status == outcome.Unreachable || len(ending.Steps) != len(e.result.Steps) {
		return
	}
	e.result.Unsettled = ending.Unsettled
	for i, step := range e.result.Steps {
		if step.Status == outcome.StepPending {
			e.result.Steps[i] = ending.Steps[i]
		}
	}
}

func (e *entry) noteMark() {
	known := e.lease.run.Result()
	e.result.Marked, e.result.MarkedBy = known.Marked, known.MarkedBy
}
