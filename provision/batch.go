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
	"github.com/sub/sub/lockfile"
)

// runBatch marks, drains, changes, verifies, restores and unmarks its hosts. One
// that stops on the way keeps its mark.
func (o rollout) runBatch(ctx context.Context, batch []*member) {
	defer func() {
		for _, m := range batch {
			if m.lease != nil {
				m.lease.release()
				m.lease.host.close()
				m.lease = nil
			}
			o.run.announce(m.result)
		}
	}()
	going := o.markBatch(ctx, batch)
	o.run.together(ctx, bindingsOf(going), forReal, func(ctx context.Context, i int, s *seat) Result {
		o.changeMember(ctx, going[i], s)
		return going[i].result
	})
	going = slices.DeleteFunc(going, func(m *member) bool { return m.result.Status != OK && m.result.Status != Changed })
	for _, m := range going {
		m.result.Status = Pending // until it is back in service
	}
	going = o.verifyBatch(ctx, going)
	parallel.Each(o.run.options.Parallel, going, func(m *member) {
		if !o.runHook(ctx, m, "after", o.policy.After) {
			return
		}
		m.lease.unmark()
		m.stillLeased()
		if m.result.Status == Pending && !m.result.Marked {
			m.result.Status = Changed
		}
	})
}

// markBatch returns the members that are now marked. One is marked before the
// rest, so that of two rollouts that start together, one goes on.
func (o rollout) markBatch(ctx context.Context, batch []*member) []*member {
	mark := func(m *member) {
		o.run.raise(Event{Kind: HostBegan, Host: m.result.Host})
		m.lease = &rolloutLease{host: o.run.newHostRun(ctx, m.bound)}
		m.lease.host.report.Generation, m.lease.host.report.Marked = m.result.Generation, m.result.Marked // should it not be read again
		m.lease.take()
		m.result = m.lease.host.report.Result
	}
	isBusy := func(m *member) bool { return m.result.Reason == lockfile.Busy }
	isHeld := func(m *member) bool { return m.lease != nil && m.lease.held }
	next := 0
	for next < len(batch) && (next == 0 || !isHeld(batch[next-1]) && !isBusy(batch[next-1])) {
		mark(batch[next])
		next++
	}
	if !isBusy(batch[next-1]) {
		parallel.Each(o.run.options.Parallel, batch[next:], mark)
	}
	if !slices.ContainsFunc(batch, isBusy) {
		return slices.DeleteFunc(slices.Clone(batch), func(m *member) bool { return !isHeld(m) })
	}
	parallel.Each(o.run.options.Parallel, batch, func(m *member) {
		if isHeld(m) && !m.lease.inherited {
			m.lease.unmark()
			m.result.Marked = m.lease.host.report.Marked
		}
		if m.result.Status == Pending || m.result.Status == Running {
			m.result.Status, m.result.Note = NotStarted, "another rollout is under way"
		}
	})
	return nil
}

func (o rollout) changeMember(ctx context.Context, m *member, s *seat) {
	if !o.runHook(ctx, m, "before", o.policy.Before) {
		return
	}
	h := o.run.newHostRun(ctx, m.bound).sitAt(s)
	defer h.close()
	h.conn.answered, h.report.Result = true, m.result
	(&converger{host: h, lease: m.lease}).perform()
	m.result = h.report.Result
	if !m.result.Status.Bad() {
		m.stillLeased()
	}
}

// runHook reports whether the host may go on.
func (o rollout) runHook(ctx context.Context, m *member, name, script string) bool {
	if script == "" {
		return true
	}
	// No hook may move a host that has meanwhile become another rollout's.
	m.lease.confirm()
	if !m.stillLeased() || o.run.stopped() || o.run.mayStart() != nil {
		return false
	}
	o.run.raise(Event{Kind: Notice, Host: m.result.Host, Text: "running the " + name + " hook"})
	command := local.Command{Args: local.StrictShell(script), Dir: o.run.spec.Dir, Env: m.bound.host.Env().List(), Timeout: o.policy.HookTimeout}
	output, err := command.Output(ctx)
	if failure, ok := errors.AsType[*local.Error](err); ok && ctx.Err() == nil {
		said := strings.TrimSpace(string(output.Stdout[max(len(output.Stdout)-16<<10, 0):]) + "\n" + output.Stderr)
		m.result.Status, m.result.Err = Failed, &Problem{Fault: HookFailed, Message: "the " + name + " hook " + failure.Unwrap().Error(), Detail: said}
	} else if err != nil {
		m.result.Warnings = append(m.result.Warnings, "the "+name+" hook was killed with the run, and may have done part of its work")
	}
	return err == nil
}

// verifyBatch returns the members that pass, all at one time or when time is up.
func (o rollout) verifyBatch(ctx context.Context, batch []*member) []*member {
	if o.run.options.Verify == nil || len(batch) == 0 {
		return batch
	}
	ctx, cancel := parallel.Until(ctx, o.run.options.Stop, errStopped)
	defer cancel()
	hosts := make([]*binding, len(batch))
	for i, m := range batch {
		hosts[i] = m.bound
		o.run.raise(Event{Kind: Notice, Host: m.result.Host, Text: "verifying"})
	}
	timeout := cmp.Or(o.policy.VerifyTimeout, time.Minute)
	deadline := time.Now().Add(timeout)
	verdicts := o.run.verify(ctx, hosts)
	for pause := time.Second / 4; errors.Join(verdicts...) != nil && time.Now().Before(deadline); pause = min(2*pause, 5*time.Second) {
		if parallel.Sleep(ctx, min(pause, time.Until(deadline))) {
			verdicts = o.run.verify(ctx, hosts)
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

// stillLeased reports whether the host is still marked for this run. If not, the
// lease's trouble becomes the host's.
func (m *member) stillLeased() bool {
	if ending := m.lease.host.report; !m.lease.held && (ending.Status.Bad() || ending.Status == Skipped) {
		m.result.Status, m.result.Reason, m.result.Err = ending.Status, ending.Reason, ending.Err
	}
	m.result.Marked = m.lease.host.report.Marked
	return m.lease.held
}
