package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
)

// runBatch marks, drains, changes, verifies, restores and unmarks its hosts. One
// that stops on the way keeps its mark.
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
	parallel.Each(e.options.Parallel, going, func(m *member) { e.changeMember(ctx, m) })
	going = slices.DeleteFunc(going, func(m *member) bool { return m.result.Status != OK && m.result.Status != Changed })
	for _, m := range going {
		m.result.Status = Pending // until it is back in service
	}
	going = e.verifyBatch(ctx, going)
	parallel.Each(e.options.Parallel, going, func(m *member) {
		if !e.runHook(ctx, m, "after", e.program.spec.Rollout.After) {
			return
		}
		m.hold.unmark()
		m.heedHold()
		if m.result.Status == Pending && !m.result.Marked {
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
		m.hold.result.Generation, m.hold.result.Marked = m.result.Generation, m.result.Marked // should it not be read again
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
		parallel.Each(e.options.Parallel, batch[next:], mark)
	}
	if !slices.ContainsFunc(batch, isBusy) {
		return slices.DeleteFunc(slices.Clone(batch), func(m *member) bool { return !isHeld(m) })
	}
	parallel.Each(e.options.Parallel, batch, func(m *member) {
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
	if !m.result.Status.Bad() {
		m.heedHold()
	}
}

// runHook reports whether the host may go on.
func (e *Engine) runHook(ctx context.Context, m *member, name, script string) bool {
	if script == "" {
		return true
	}
	// No hook may move a host that has meanwhile become another rollout's.
	m.hold.confirm()
	if !m.heedHold() || e.stopped() {
		return false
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
	if e.options.Verify == nil || len(batch) == 0 {
		return batch
	}
	ctx, cancel := parallel.Until(ctx, e.options.Stop, errStopped)
	defer cancel()
	hosts := make([]inventory.Host, len(batch))
	for i, m := range batch {
		hosts[i] = m.bound.host
		e.raise(Event{Kind: Notice, Host: m.result.Host, Text: "verifying"})
	}
	timeout := cmp.Or(e.program.spec.Rollout.VerifyTimeout, time.Minute)
	deadline := time.Now().Add(timeout)
	verdicts := e.options.Verify(ctx, hosts)
	for pause := time.Second / 4; errors.Join(verdicts...) != nil && time.Now().Before(deadline); pause = min(2*pause, 5*time.Second) {
		if parallel.Sleep(ctx, min(pause, time.Until(deadline))) {
			verdicts = e.options.Verify(ctx, hosts)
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

// heedHold reports whether the host is still marked for this run. If not, the
// hold's trouble becomes the host's.
func (m *member) heedHold() bool {
	if ending := m.hold.result; !m.hold.holding && (ending.Status.Bad() || ending.Status == Skipped) {
		m.result.Status, m.result.Reason, m.result.Err = ending.Status, ending.Reason, ending.Err
	}
	m.result.Marked = m.hold.result.Marked
	return m.hold.holding
}
