package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
)

// This file keeps a rollout from having more hosts out of service than it may.

// isOut reports whether a rollout of any layer may have left the host out of service.
func (e *entry) isOut() bool {
	return e.result.Status != outcome.Skipped && (e.result.Marked || len(e.otherMarks) > 0)
}

func (o *Rollout) failures(entries []*entry) int {
	count := len(o.Dropped)
	for _, e := range entries {
		if e.result.Status.Bad() {
			count++
		}
	}
	return count
}

// withoutWaiting leaves out the hosts that are in service, and only wait for a required program. That
// may in turn wait for a host that is out, so they must not keep such a host from being finished.
func withoutWaiting(entries []*entry) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.result.Reason == lockfile.Requires && !e.isOut() })
}

// admit returns the entries of a batch that may start; or all that are left of it, and why no more may.
func (o *Rollout) admit(ctx context.Context, batch, entries []*entry) (_ []*entry, halt string) {
	halt = o.reasonToHalt(ctx, entries)
	if halt == "" || !slices.ContainsFunc(batch, (*entry).isOut) || o.reasonToHalt(ctx, withoutWaiting(entries)) != "" {
		return batch, halt
	}
	o.leaveOut(slices.DeleteFunc(slices.Clone(batch), (*entry).isOut), halt)
	return slices.DeleteFunc(slices.Clone(batch), func(e *entry) bool { return !e.isOut() }), ""
}

// fitBatch returns the entries that may go on. While too many other hosts are out, it refuses those that are in service.
func (o *Rollout) fitBatch(batch, entries []*entry) []*entry {
	out := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !e.isOut() || e.result.Status.Bad() || slices.Contains(batch, e) })
	if len(out) == 0 || len(out)+o.failures(entries) <= o.Policy.MaxFailures {
		return batch
	}
	return slices.DeleteFunc(slices.Clone(batch), func(e *entry) bool {
		if !e.isOut() {
			o.refuse(e, lockfile.Blocked, o.explainNoRoom(e, out[0]))
		}
		return !e.isOut()
	})
}

func (o *Rollout) explainNoRoom(e, out *entry) *outcome.Problem {
	problem := &outcome.Problem{Fault: outcome.Blocked, Host: out.result.Host}
	problem.Message = fmt.Sprintf("%s is still marked as out of service, and max_failures is %d, so no further host is taken out", problem.Host, o.Policy.MaxFailures)
	if !out.result.Marked {
		problem.Fault = outcome.OtherLayerOut
		problem.Message += "; its mark is in the ledger in " + out.otherMarks[0]
	} else if len(e.fleetSteps) > 0 {
		problem.Fault, problem.Step = outcome.HostBehind, o.Program.Steps[e.fleetSteps[0]].Name
		problem.Message += ", though step " + problem.Step + " has to run here first"
	}
	return problem
}

// putBack runs the after hook, unless another layer's rollout has yet to finish on the host. It reports whether the host is back.
func (o *Rollout) putBack(ctx context.Context, e *entry) bool {
	if o.Policy.After == "" {
		return true
	}
	const tries = 3 // the mark's connection may have ended unnoticed, and is then made anew
	var layers []string
	var err error
	for range tries {
		e.lease.confirm()
		if !e.stillLeased() {
			return false
		} else if layers, err = e.lease.yieldToLayers(); err == nil {
			break
		}
	}
	if err == nil && len(layers) > 0 {
		err = &outcome.Problem{Fault: outcome.OtherLayerOut, Message: "its steps are done, but it stays out of service: the rollout of the ledger in " + layers[0] + " has yet to finish here"}
	}
	if err != nil {
		e.result.Status, e.result.Err = outcome.Failed, err
		return false
	}
	return o.runHook(ctx, e, "after", o.Policy.After)
}
