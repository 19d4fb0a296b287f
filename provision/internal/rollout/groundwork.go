package rollout

import (
	"context"
	"errors"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/remote"
)

// Groundwork is the work of required programs that have no rollout of their own. Each batch has
// it done while its hosts are out of service, before their own steps. Hosts are given by name.
type Groundwork interface {
	// Pending reports whether a host has any, and First whether other hosts' must wait for this one's.
	Pending(host string) bool
	First(host string) bool
	// Unbuilt reports whether a host is taken not to be in service, since it has yet to get through it.
	Unbuilt(host string) bool
	// IsInside reports whether an earlier run has left a host in one of their steps with a Parallel.
	IsInside(host string) bool
	// Check finds the hosts on which it is bound to block, were they the next batch. That shows in their requirements.
	Check(ctx context.Context, hosts []string)
	// Do returns once none is pending on the hosts. How it went shows in their requirements.
	Do(ctx context.Context, hosts []string)
	// Repair puts right what the hosts' own steps have undone of it, and returns the problem of each on which it could not.
	Repair(ctx context.Context, hosts []string) map[string]*outcome.Problem
}

func (o *Rollout) needsGroundwork(e *entry) bool {
	return o.Groundwork != nil && o.Groundwork.Pending(e.bound.Host.Name)
}

// awaitAccount keeps a host in the queue that only a required program can log in to. It may be what makes the account.
func (o *Rollout) awaitAccount(e *entry) {
	_, shutOut := errors.AsType[*remote.Error](e.result.Err)
	if e.shutOut = shutOut && outcome.AsProblem(e.result.Err) == nil && o.needsGroundwork(e) && o.Groundwork.Unbuilt(e.bound.Host.Name); e.shutOut {
		e.result.Status, e.result.Err = outcome.Pending, nil
	}
}

// namesOf returns those of the entries which fit.
func namesOf(entries []*entry, fits func(*entry) bool) (names []string) {
	for _, e := range entries {
		if fits(e) {
			names = append(names, e.bound.Host.Name)
		}
	}
	return names
}

// prepareGroundwork comes before a batch is marked.
func (o *Rollout) prepareGroundwork(ctx context.Context, batch []*entry) {
	if o.Groundwork != nil {
		o.Groundwork.Check(ctx, namesOf(batch, o.needsGroundwork))
		o.Groundwork.Do(ctx, namesOf(batch, func(e *entry) bool { return e.shutOut }))
	}
}

// repairGroundwork follows a batch's steps.
func (o *Rollout) repairGroundwork(ctx context.Context, batch []*entry) {
	if o.Groundwork == nil {
		return
	}
	problems := o.Groundwork.Repair(ctx, namesOf(batch, func(e *entry) bool { return e.result.Status == outcome.Changed }))
	for _, e := range batch {
		if problem := problems[e.bound.Host.Name]; problem != nil {
			e.result.Status, e.result.Reason, e.result.Err = outcome.Refused, lockfile.Requires, problem
		}
	}
}

// drainForGroundwork takes the marked hosts out of service that have any, and has it done.
func (o *Rollout) drainForGroundwork(ctx context.Context, marked []*entry) {
	if o.Groundwork == nil {
		return
	}
	parallel.Each(o.Parallel, marked, func(e *entry) {
		if o.needsGroundwork(e) {
			o.drain(ctx, e)
		}
	})
	o.Groundwork.Do(ctx, namesOf(marked, func(e *entry) bool { return e.drained }))
}
