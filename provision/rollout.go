package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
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
	rollout := e.program.spec.Rollout
	members := parallel.Map(e.Parallel, e.bindings, func(bound *binding) *member { return e.readMember(ctx, bound) })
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

	queue := slices.Concat(marked, unmarked)
	total, halt := len(queue), ""
	for number := 0; len(queue) > 0; number++ {
		if halt = e.reasonToHalt(ctx, members); halt != "" {
			break
		}
		size := min(rollout.size(number, total), e.largestBatch(), len(queue))
		e.raise(Event{Kind: BatchBegan, Text: fmt.Sprintf("batch %d: %s (%d more to go)", number+1, nameSome(queue[:size]), len(queue)-size)})
		e.runBatch(ctx, queue[:size])
		queue = queue[size:]
	}
	for _, m := range queue {
		m.result.Status, m.result.Note = NotStarted, halt
		e.announce(m.result)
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
	spare := descriptors - 32 - min(5*e.Parallel, descriptors/2)
	return max(spare/e.Dialer.Descriptors(), 1)
}

func nameSome(batch []*member) string {
	var names []string
	for _, m := range batch[:min(len(batch), 4)] {
		names = append(names, m.result.Host)
	}
	if len(batch) > len(names) {
		return fmt.Sprintf("%s and %d others", strings.Join(names, ", "), len(batch)-len(names))
	}
	return strings.Join(names, ", ")
}

func (e *Engine) runBatch(ctx context.Context, batch []*member) {
	defer func() {
		for _, m := range batch {
			if m.hold != nil {
				m.hold.release()
				m.hold.close()
				m.hold = nil
			}
			e.announce(m.result)
		}
	}()
	going := e.markBatch(ctx, batch)
	parallel.Each(e.Parallel, going, func(m *member) { e.changeMember(ctx, m) })
	going = slices.DeleteFunc(going, func(m *member) bool { return m.result.Status != OK && m.result.Status != Changed })
	for _, m := range going {
		m.result.Status = Pending // until it is back in service
	}
	going = e.verifyBatch(ctx, going)
	parallel.Each(e.Parallel, going, func(m *member) {
		if !e.runHook(ctx, m, "after", e.program.spec.Rollout.After) {
			return
		}
		m.hold.unmark()
		if ending := m.hold.result; ending.Status.Bad() {
			m.result.Status, m.result.Reason, m.result.Err = ending.Status, ending.Reason, ending.Err
		} else if m.result.Marked = ending.Marked; !ending.Marked {
			m.result.Status = Changed
		}
	})
}

// markBatch returns the members that are now marked. One is marked before the
// rest, so that of two rollouts that start together, one goes on.
func (e *Engine) markBatch(ctx context.Context, batch []*member) []*member {
	mark := func(m *member) {
		e.raise(Event{Kind: HostBegan, Host: m.result.Host})
		m.hold = &hold{job: e.newJob(ctx, m.bound)}
		m.hold.take()
		m.result = m.hold.result
	}
	isBusy := func(m *member) bool { return m.result.Reason == lockfile.Busy }
	isHeld := func(m *member) bool { return m.hold != nil && m.hold.holding }
	next := 0
	for next < len(batch) && (next == 0 || !isHeld(batch[next-1]) && !isBusy(batch[next-1])) {
		mark(batch[next])
		next++
	}
	if !isBusy(batch[next-1]) {
		parallel.Each(e.Parallel, batch[next:], mark)
	}
	if !slices.ContainsFunc(batch, isBusy) {
		return slices.DeleteFunc(slices.Clone(batch), func(m *member) bool { return !isHeld(m) })
	}
	parallel.Each(e.Parallel, batch, func(m *member) {
		if isHeld(m) && !m.hold.inherited {
			m.hold.unmark()
			m.result.Marked = m.hold.result.Marked
		}
		if m.result.Status == Pending || m.result.Status == Running {
			m.result.Status, m.result.Note = NotStarted, "another rollout is under way"
		}
	})
	return nil
}

func (e *Engine) changeMember(ctx context.Context, m *member) {
	if !e.runHook(ctx, m, "before", e.program.spec.Rollout.Before) {
		return
	}
	j := e.newJob(ctx, m.bound)
	defer j.close()
	j.marked, j.contacted, j.result = m.hold, true, m.result
	j.perform((*job).converge)
	m.result = j.result
}

// runHook reports whether the host may go on.
func (e *Engine) runHook(ctx context.Context, m *member, name, script string) bool {
	if e.stopped() {
		return false
	} else if script == "" {
		return true
	}
	e.raise(Event{Kind: Notice, Host: m.result.Host, Text: "running the " + name + " hook"})
	command := local.Command{Args: local.StrictShell(script), Dir: e.program.spec.Dir, Env: m.bound.host.Env().List()}
	output, err := command.Output(ctx)
	if err != nil && ctx.Err() == nil {
		message, _, _ := strings.Cut(err.Error(), "\n")
		said := strings.TrimSpace(string(output.Stdout[max(len(output.Stdout)-16<<10, 0):]) + "\n" + output.Stderr)
		m.result.Status, m.result.Err = Failed, &Problem{Fault: HookFailed, Message: "the " + name + " hook " + message, Detail: said}
	}
	return err == nil
}

// verifyBatch returns the members that pass, all at one time or when time is up.
func (e *Engine) verifyBatch(ctx context.Context, batch []*member) []*member {
	if e.Verify == nil || len(batch) == 0 {
		return batch
	}
	ctx, cancel := e.untilStopped(ctx)
	defer cancel()
	hosts := make([]inventory.Host, len(batch))
	for i, m := range batch {
		hosts[i] = m.bound.host
		e.raise(Event{Kind: Notice, Host: m.result.Host, Text: "verifying"})
	}
	timeout := cmp.Or(e.program.spec.Rollout.VerifyTimeout, time.Minute)
	deadline := time.Now().Add(timeout)
	verdicts := e.Verify(ctx, hosts)
	for pause := time.Second / 4; errors.Join(verdicts...) != nil && time.Now().Before(deadline); pause = min(2*pause, 5*time.Second) {
		if parallel.Sleep(ctx, min(pause, time.Until(deadline))) {
			verdicts = e.Verify(ctx, hosts)
		}
		if ctx.Err() != nil {
			break
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	var passed []*member
	for i, m := range batch {
		if verdicts[i] == nil {
			passed = append(passed, m)
			continue
		}
		message := fmt.Sprintf("verify did not pass within %s", timeout)
		m.result.Status, m.result.Err = Failed, &Problem{Fault: VerifyFailed, Message: message, Detail: verdicts[i].Error(), Err: verdicts[i]}
	}
	return passed
}
