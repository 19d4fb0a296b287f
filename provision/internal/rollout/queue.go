package rollout

import (
	"cmp"
	"context"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// look does a dry run.
func (o *Rollout) look(ctx context.Context, entries []*entry, purpose cluster.Purpose) {
	o.Cluster.Together(ctx, hostsOf(entries), purpose, func(ctx context.Context, i int, peers host.Peers) outcome.Result {
		e := entries[i]
		run := host.New(ctx, o.Host, e.bound)
		defer run.Close()
		run.Recall(e.result)
		then := func(found host.Findings) (err error) {
			if e.otherMarks, err = run.Runner().OtherMarks(); err != nil || o.preview != nil {
				e.onlyLocks = o.needsOnlyLocks(found, purpose)
				return err
			}
			if purpose == cluster.ToPlan {
				o.meeting.glance(e, run.Runner())
			}
			return o.doWhatNeedsNoBatch(run, found, purpose)
		}
		if o.preview != nil {
			e.result = o.preview(run, peers, then)
		} else {
			run.DryRun(peers, then)
			e.result = run.Result()
		}
		o.awaitAccount(e)
		e.fleetSteps = slices.DeleteFunc(lists.Indexes(o.Program.Steps), func(i int) bool { return !run.Bound().Choice(o.Program.Steps[i]).OnlyHere })
		if e.result.Reason == lockfile.Blocked {
			e.result.Status = outcome.Refused
		}
		return e.result
	})
}

func (e *entry) needsBatch() bool {
	return e.result.Status == outcome.Pending || e.result.Status == outcome.Running
}

// sift returns the entries that need a batch, and announces the others.
func (o *Rollout) sift(entries []*entry) (waiting []*entry) {
	for _, e := range entries {
		if e.needsBatch() {
			waiting = append(waiting, e)
		} else {
			o.Host.Operator.Announce(e.result)
		}
	}
	return waiting
}

// doWhatNeedsNoBatch clears up after dead runners, and locks the steps that do not run
// on the host. It fails a host on which no batch could do anything.
func (o *Rollout) doWhatNeedsNoBatch(run *host.Run, found host.Findings, purpose cluster.Purpose) error {
	steps := o.Program.Steps
	switch status := run.Result().Status; {
	case status == outcome.OK && found.HasStagedFiles:
		return run.RunTurn(found.Reading, nil)
	case status != outcome.Pending || found.Decision.Reboot != "":
		return nil
	case o.needsOnlyLocks(found, purpose):
		err := run.RunTurn(found.Reading, found.Pending)
		if err == nil {
			run.SetStatus(outcome.Changed, "")
		}
		return err
	}
	for _, index := range found.Pending {
		if err := o.Cluster.CheckOpen(index); err != nil && run.Bound().Runs(steps[index]) {
			return err
		}
	}
	return run.CheckMayBegin(found.Pending)
}

// needsOnlyLocks reports whether a host can be finished in service, since none of its pending steps would run.
func (o *Rollout) needsOnlyLocks(found host.Findings, purpose cluster.Purpose) bool {
	steps := o.Program.Steps
	// What a When reads of others may change with each batch.
	tooEarly := purpose == cluster.ToPlan && slices.ContainsFunc(found.Pending, func(i int) bool { return !steps[i].Fleet && steps[i].AsksOthers })
	return found.OnlyLocks && !tooEarly && found.Mark == nil && !found.Decision.Claim && !found.AwaitsGroundwork
}

// guessFleetHosts is for the fleet steps whose When reads hosts that have steps to run first.
// The guess only orders the queue: the batch asks again.
func (o *Rollout) guessFleetHosts(ctx context.Context, queue []*entry) {
	for index, s := range o.Program.Steps[:o.Host.Through] {
		known := func(e *entry) bool {
			return slices.Contains(e.fleetSteps, index) || e.result.Steps != nil && outcome.IsOver(e.result.Steps[index])
		}
		if !s.Fleet || s.When == "" || slices.ContainsFunc(queue, known) {
			continue
		}
		if first := o.Cluster.GuessHost(ctx, index, hostsOf(queue)); first >= 0 {
			queue[first].fleetSteps = append(queue[first].fleetSteps, index)
		}
	}
}

// order puts first the hosts that are out of service, or that have failed in a step with a Parallel. Where hosts depend on each other, the host of a
// fleet step comes even before them, and after them those that lack the earliest once-steps.
func (o *Rollout) order(queue []*entry) {
	steps := o.Program.Steps
	dependent := slices.ContainsFunc(steps, func(s *program.Step) bool { return s.Fleet || s.AsksOthers })
	rank := func(e *entry) int {
		switch {
		case o.Groundwork != nil && o.Groundwork.First(e.bound.Host.Name):
			return -len(steps) - 2
		case len(e.fleetSteps) > 0: // the earliest step's first, and all below -1
			return slices.Min(e.fleetSteps) - len(steps) - 1
		case e.isOut() || o.Cluster.IsInside(e.bound.Host.Name) || o.Groundwork != nil && o.Groundwork.IsInside(e.bound.Host.Name):
			return -1
		}
		for i, step := range e.result.Steps {
			if dependent && !steps[i].Repeatable && !outcome.IsOver(step) {
				return i
			}
		}
		return len(steps)
	}
	slices.SortStableFunc(queue, func(a, b *entry) int { return cmp.Compare(rank(a), rank(b)) })
}

// checkBatch returns the entries that have something to do, now that the earlier
// batches have run; or none, if one of them is bound to block.
func (o *Rollout) checkBatch(ctx context.Context, batch []*entry) []*entry {
	if !o.Program.Coordinated {
		return batch
	}
	o.look(ctx, batch, cluster.ToCheckBatch)
	waiting := o.sift(batch)
	if slices.ContainsFunc(batch, func(e *entry) bool { return e.result.Reason == lockfile.Blocked }) {
		o.leaveOut(waiting, "its batch was refused")
		return nil
	} else if halt := o.reasonToHalt(ctx, nil); halt != "" {
		o.leaveOut(waiting, halt)
		return nil
	}
	return waiting
}
