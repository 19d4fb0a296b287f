package rollout

import (
	"context"
	"errors"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/remote"
)

// Groundwork is the work of required programs that have no rollout of their own. Each batch has
// it done while its hosts are out of service, before their own steps. Hosts are given by name.
type Groundwork interface {
	// Pending reports whether a host has any, and First whether other hosts' must wait for this one's.
	Pending(host string) bool
	First(host string) bool
	// Do returns once none is pending on the hosts. How it went shows in their requirements.
	Do(ctx context.Context, hosts []string)
}

func (o *Rollout) needsGroundwork(e *entry) bool {
	return o.Groundwork != nil && o.Groundwork.Pending(e.bound.Host.Name)
}

// awaitAccount keeps a host in the queue that only a required program can log in to. It may be what makes the account.
func (o *Rollout) awaitAccount(e *entry) {
	_, shutOut := errors.AsType[*remote.Error](e.result.Err)
	if e.shutOut = shutOut && outcome.AsProblem(e.result.Err) == nil && o.needsGroundwork(e); e.shutOut {
		e.result.Status, e.result.Err = outcome.Pending, nil
	}
}

// doGroundwork does that of the entries which fit.
func (o *Rollout) doGroundwork(ctx context.Context, batch []*entry, fits func(*entry) bool) {
	batch = slices.DeleteFunc(slices.Clone(batch), func(e *entry) bool { return !o.needsGroundwork(e) || !fits(e) })
	if len(batch) > 0 {
		o.Groundwork.Do(ctx, lists.Map(batch, func(e *entry) string { return e.bound.Host.Name }))
	}
}

// drainForGroundwork takes the marked hosts out of service that have any, and has it done.
func (o *Rollout) drainForGroundwork(ctx context.Context, marked []*entry) {
	parallel.Each(o.Parallel, marked, func(e *entry) {
		if o.needsGroundwork(e) {
			o.drain(ctx, e)
		}
	})
	o.doGroundwork(ctx, marked, func(e *entry) bool { return e.drained })
}
