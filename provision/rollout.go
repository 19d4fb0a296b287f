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

// member is a host in a rollout.
type member struct {
	bound  *binding
	result Result
	hold   *hold
}

// rollOut reads every ledger, then changes the hosts that need it, in batches.
func (e *Engine) rollOut(ctx context.Context) []Result {
	members := parallel.Map(e.options.Parallel, e.bindings, func(bound *binding) *member { return e.readMember(ctx, bound) })
	var marked, unmarked []*member
	for _, m := range members {
		switch {
		case m.result.Status != Pending && m.result.Status != Running:
			e.announce(m.result)
		case m.result.Marked:
			marked = append(marked, m)
		default:
			unmarked = append(unmarked, m)
		}
	}

	batches, halt := e.divide(slices.Concat(marked, unmarked)), ""
	for i, batch := range batches {
		if halt == "" {
			halt = e.reasonToHalt(ctx, members)
		}
		if halt == "" {
			e.raise(Event{Kind: BatchBegan, Batch: i + 1, Batches: len(batches), Text: fmt.Sprintf("batch %d of %d: %s", i+1, len(batches), nameSome(namesOf(batch)))})
			e.runBatch(ctx, batch)
			continue
		}
		for _, m := range batch {
			m.result.Status, m.result.Note = NotStarted, halt
			e.announce(m.result)
		}
	}
	results := make([]Result, len(members))
	for i, m := range members {
		results[i] = m.result
	}
	return results
}

func (e *Engine) readMember(ctx context.Context, bound *binding) *member {
	j := e.newJob(ctx, bound)
	defer j.close()
	j.perform(func(j *job) error {
		seen, err := j.foresee()
		if err != nil || j.result.Status != OK || !seen.litter {
			return err
		}
		return j.runSteps(seen, lockfile.Decision{}, nil) // clearing up needs no batch
	})
	return &member{bound: bound, result: j.result}
}

func (e *Engine) reasonToHalt(ctx context.Context, members []*member) string {
	failures := 0
	for _, m := range members {
		if m.result.Reason == lockfile.Busy {
			return "another rollout is under way"
		} else if m.result.Status.Bad() {
			failures++
		}
	}
	switch budget := e.program.spec.Rollout.MaxFailures; {
	case e.stopped() || ctx.Err() != nil:
		return "the run was interrupted"
	case failures > budget:
		return fmt.Sprintf("the rollout stopped: %d failed, and max_failures is %d", failures, budget)
	}
	return ""
}

func (e *Engine) divide(queue []*member) (batches [][]*member) {
	for total, largest := len(queue), e.largestBatch(); len(queue) > 0; {
		size := min(e.program.spec.Rollout.size(len(batches), total), largest, len(queue))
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
	return max(batch.Size, 1)
}

// largestBatch is how many marks this process has the descriptors to hold,
// beside the steps and hooks that are under way.
func (e *Engine) largestBatch() int {
	limit := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // else the usual limit
	descriptors := int(min(limit.Cur, 1<<20))
	spare := descriptors - 32 - min(5*e.options.Parallel, descriptors/2)
	return max(spare/e.options.Dialer.Descriptors(), 1)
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
