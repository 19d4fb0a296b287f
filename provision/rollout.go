package provision

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
)

// rollout changes a run's hosts in batches.
type rollout struct {
	run    *run
	policy *Rollout
}

// member is a host in a rollout.
type member struct {
	bound  *binding
	result Result
	lease  *rolloutLease // while it is in a batch
}

// perform reads every ledger, then changes the hosts that need it, in batches.
func (o rollout) perform(ctx context.Context) []Result {
	members := parallel.Map(o.run.options.Parallel, o.run.hosts, func(bound *binding) *member { return o.readMember(ctx, bound) })
	var marked, unmarked []*member
	for _, m := range members {
		switch {
		case m.result.Status != Pending && m.result.Status != Running:
			o.run.announce(m.result)
		case m.result.Marked:
			marked = append(marked, m)
		default:
			unmarked = append(unmarked, m)
		}
	}

	batches, halt := o.divide(slices.Concat(marked, unmarked)), ""
	for i, batch := range batches {
		if halt == "" {
			halt = o.reasonToHalt(ctx, members)
		}
		if halt == "" {
			o.run.raise(Event{Kind: BatchBegan, Batch: i + 1, Batches: len(batches), Text: fmt.Sprintf("batch %d of %d: %s", i+1, len(batches), nameSome(namesOf(batch)))})
			o.runBatch(ctx, batch)
			continue
		}
		for _, m := range batch {
			m.result.Status, m.result.Note = NotStarted, halt
			o.run.announce(m.result)
		}
	}
	results := make([]Result, len(members))
	for i, m := range members {
		results[i] = m.result
	}
	for _, name := range o.run.options.Missing {
		results = append(results, Result{Host: name, Status: Unreachable, Marked: true, Err: &Problem{
			Fault: HostMissing, Message: "a rollout left this host marked, and it is now missing from the inventory; no batch starts until it is back",
			Detail: "mend the host; or, if it is gone for good, restart sub watch or clear the program's memory of it",
		}})
	}
	return results
}

func (o rollout) readMember(ctx context.Context, bound *binding) *member {
	h := o.run.newHostRun(ctx, bound)
	defer h.close()
	h.perform(func() error {
		state, err := dryRun(h)
		switch {
		case err != nil:
			return err
		case h.report.Status == OK && state.Litter:
			return runTurn(h, state, nil) // clearing up needs no batch
		case h.report.Status == Pending && state.decision.Reboot == "":
			return withheldFirst(h, h.pending(state)) // a mark's turn would hide the failure
		}
		return nil
	})
	return &member{bound: bound, result: h.report.Result}
}

func (o rollout) reasonToHalt(ctx context.Context, members []*member) string {
	failures := 0
	for _, m := range members {
		if m.result.Reason == lockfile.Busy {
			return "another rollout is under way"
		} else if m.result.Status.Bad() {
			failures++
		}
	}
	switch budget := o.policy.MaxFailures; {
	case o.run.stopped() || ctx.Err() != nil:
		return "the run was interrupted"
	case len(o.run.options.Missing) > 0:
		return "the rollout stopped: a marked host is missing: " + nameSome(o.run.options.Missing)
	case failures > budget:
		return fmt.Sprintf("the rollout stopped: %d failed, and max_failures is %d", failures, budget)
	}
	return ""
}

func (o rollout) divide(queue []*member) (batches [][]*member) {
	for total, largest := len(queue), o.largestBatch(); len(queue) > 0; {
		size := min(o.policy.size(len(batches), total), largest, len(queue))
		batches, queue = append(batches, queue[:size]), queue[size:]
	}
	return batches
}

// size rounds a percentage down, so that a batch never takes more than was allowed.
func (r *Rollout) size(number, total int) int {
	if len(r.Batches) == 0 {
		return 1
	}
	batch := r.Batches[min(number, len(r.Batches)-1)]
	if batch.Percent {
		return max(total*batch.Size/100, 1)
	}
	return batch.Size
}

// largestBatch is how many marks this process has the descriptors to hold,
// beside the steps and hooks that are under way.
func (o rollout) largestBatch() int {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // else the usual limit
	descriptors := int(min(limit.Cur, 1<<20))
	spare := descriptors - 32 - min(5*o.run.options.Parallel, descriptors/2)
	return max(spare/o.run.options.Dialer.Descriptors(), 1)
}

func namesOf(batch []*member) (names []string) {
	for _, m := range batch {
		names = append(names, m.result.Host)
	}
	return names
}

func nameSome(names []string) string {
	if len(names) > 4 {
		return fmt.Sprintf("%s and %d others", strings.Join(names[:4], ", "), len(names)-4)
	}
	return strings.Join(names, ", ")
}
