package provision

import (
	"context"
	"fmt"
	"strings"
	"syscall"

	"github.com/sub/sub/internal/lists"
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
	// fleetSteps are those for which no other host will do.
	fleetSteps []int
}

// perform reads every ledger, then changes the hosts that need it, in batches.
func (o rollout) perform(ctx context.Context) []Result {
	members := lists.Map(o.run.hosts, func(bound *binding) *member { return &member{bound: bound} })
	queue := o.look(ctx, members, forPlan)
	o.guessFleetHosts(ctx, queue)
	queue = o.order(queue)
	o.run.queued = map[string]bool{}
	for _, m := range queue {
		o.run.queued[m.result.Host] = true
	}
	sizes, halt := batchSizes{o.policy, len(queue), o.largestBatch()}, ""
	for number := 0; len(queue) > 0; {
		batch := queue[:min(sizes.of(number), len(queue))]
		queue = queue[len(batch):]
		if halt == "" {
			halt = o.reasonToHalt(ctx, members)
		}
		if halt != "" {
			o.leaveOut(batch, halt)
		} else if batch = o.checkBatch(ctx, batch); len(batch) > 0 { // one with nothing to change is no canary
			number++
			batches := sizes.count(number, len(queue))
			o.run.raise(Event{Kind: BatchBegan, Batch: number, Batches: batches, Text: fmt.Sprintf("batch %d of %d: %s", number, batches, nameSome(namesOf(batch)))})
			o.runBatch(ctx, batch)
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

func (o rollout) leaveOut(members []*member, why string) {
	for _, m := range members {
		m.result.Status, m.result.Note = NotStarted, why
		o.run.announce(m.result)
	}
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

// batchSizes is a policy for a number of hosts.
type batchSizes struct {
	policy         *Rollout
	total, largest int
}

// of counts batches from 0.
func (b batchSizes) of(number int) int { return min(b.policy.size(number, b.total), b.largest) }

// count returns how many batches there are in all, given those begun and the hosts that are left.
func (b batchSizes) count(begun, left int) int {
	for ; left > 0 && begun < len(b.policy.Batches); begun++ {
		left -= b.of(begun)
	}
	size := b.of(begun)
	return begun + (max(left, 0)+size-1)/size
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
