package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/outcome"
)

// droppedError is why a host that a filter has dropped counts as unreachable.
type droppedError struct{ out inventory.ProbedOut }

func (e *droppedError) Error() string { return e.out.Filter + ": " + e.out.Why }

// readDropped is readRecords for a host that a filter has dropped. One that did not answer is not tried again.
func (g *group) readDropped(ctx context.Context, out inventory.ProbedOut) notes.Ledger {
	if out.Answered {
		if records := g.readRecords(ctx, out.Host); records.Err == nil {
			return records
		}
	}
	return notes.Ledger{Err: &droppedError{out}}
}

// JudgeDropped returns a result for each of the hosts that may be out of service: it cannot be
// reached, or a rollout of this generation has left it marked.
func (c *Cluster) JudgeDropped(ctx context.Context, dropped []inventory.ProbedOut) []outcome.Result {
	g := c.newGroup(ctx, ToPlan, nil)
	defer g.disband()
	results := parallel.Map(cap(g.slots), dropped, func(out inventory.ProbedOut) outcome.Result {
		result := outcome.Result{Host: out.Name, Status: outcome.Unreachable}
		problem := &outcome.Problem{Fault: outcome.HostDropped, Host: out.Name, Detail: out.Why}
		switch records := g.readDropped(g.ctx, out); {
		case records.Err != nil:
			problem.Message = fmt.Sprintf("%s dropped this host, whose key is known; a rollout may have broken it, so it counts as unreachable", out.Filter)
		case records.Mark != nil && records.Generation == c.program.Spec.Generation:
			result.Generation, result.Marked = records.Generation, true
			problem.Message = fmt.Sprintf("%s dropped this host, which a rollout has left marked, so it counts as unreachable", out.Filter)
		default:
			return result
		}
		result.Err = problem
		return result
	})
	return slices.DeleteFunc(results, func(result outcome.Result) bool { return result.Err == nil })
}

// countDropped tells the limiters of the dropped hosts that their steps may have broken. No host gets a place until it has.
func (g *group) countDropped() {
	if !g.countsOutsiders() {
		return
	}
	g.unseen.add()
	g.background.Go(func() {
		defer g.unseen.tick()
		parallel.Each(cap(g.slots), g.options.DroppedFromRun, func(out inventory.ProbedOut) {
			if !out.Answered || g.visit(g.ctx, out.Host, func(login Runner) error { return g.shutWhereFailed(out, login) }) != nil {
				g.countUnread(out.Name, &droppedError{out})
			}
		})
	})
}

// shutWhereFailed shuts the steps that a dropped host has begun and has no lock of, or has not rebooted after.
func (g *group) shutWhereFailed(out inventory.ProbedOut, login Runner) error {
	ledger, err := login.ReadLedger()
	if err != nil || ledger.Generation != g.program.Spec.Generation {
		return err
	}
	var lockless []string
	for _, limiter := range g.limiters {
		if _, locked := ledger.Locks[limiter.step.Name]; !locked {
			lockless = append(lockless, limiter.step.Name)
		} else if limiter.step.Reboot && ledger.OwesReboot(limiter.step.Name) {
			limiter.shut(out.Name, &droppedError{out})
		}
	}
	if len(lockless) == 0 {
		return nil
	}
	attempts, err := login.LatestAttempts(lockless)
	for _, latest := range attempts {
		if latest.Step != "" {
			g.limiters[g.program.IndexOf(latest.Step)].shut(out.Name, &droppedError{out})
		}
	}
	return err
}
