package rollout

import (
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/outcome"
)

// lease keeps a host's rollout mark alive. It has a connection of its own,
// whose shell only listens: a runner could not, in mid-step, notice that it had
// been cut off. Where the lease cannot be had or kept, its host's result says why.
type lease struct {
	run      *host.Run
	operator *operator.Operator
	// inherited is whether the mark was there already, from a run that did not finish.
	inherited bool
	// held is whether the mark names this lease's runner, and everHeld whether it once did.
	held, everHeld bool

	// heartbeat is that of the mark's process, while it is held.
	heartbeat *heartbeat
}

// take marks the host, unless it turns out to have nothing to do.
func (l *lease) take() {
	l.release()
	l.run.Perform(l.mark)
	if l.held {
		l.heartbeat = startHeartbeat(l.run.Context(), l.run.Runner(), l.operator.Heartbeat())
	}
}

func (l *lease) mark() error {
	state, err := l.run.AwaitProceed()
	if err != nil {
		return err
	}
	if l.everHeld && !l.owns(state.Mark) {
		return l.yield()
	} else if !l.everHeld {
		l.inherited = l.inherited || state.Mark != nil && !l.owns(state.Mark)
		if needed, err := l.run.NeedsBatch(state); err != nil {
			return err
		} else if !needed { // somebody else has done it meanwhile
			l.run.SetStatus(outcome.OK, l.run.Result().Note)
			return nil
		}
	}
	if err := l.run.Mark(state); err != nil {
		return err
	}
	l.held, l.everHeld = true, true
	return l.run.OutlastStop() // the mark must live while a step is waited for
}

func (l *lease) owns(mark *lockfile.Holder) bool { return mark != nil && mark.Run == l.operator.Run }

// yield gives up a host that another run has marked since this one's mark died.
// What this run knew of it, that it is drained or has passed its tests, is stale.
func (l *lease) yield() error {
	return l.run.Refuse(lockfile.Busy, &outcome.Problem{Fault: outcome.Refusal, Message: "another rollout took this host over while this one was cut off"})
}

// confirm marks the host anew if the mark has died, as it does in a reboot.
func (l *lease) confirm() {
	if !l.held || !l.heartbeat.answers() {
		l.take()
	}
}

// Keep is confirm for an operation that has just read the ledger, and returns
// what makes that operation start over or end.
func (l *lease) Keep(mark *lockfile.Holder) error {
	if l.held && l.owns(mark) && mark.Alive && l.heartbeat.answers() {
		return nil
	}
	l.take()
	if l.held {
		return host.ErrReread
	}
	return operator.ErrStopped
}

// yieldToLayers returns the ledgers of the other layers whose marks keep the host out of service. If there
// are any, it lets their rollouts put the host back. The lease must be held.
func (l *lease) yieldToLayers() (layers []string, err error) {
	err = l.heartbeat.ask(func(runner host.Runner) error {
		if layers, err = runner.OtherMarks(); err != nil || len(layers) == 0 {
			return err
		}
		return runner.MarkReady()
	})
	return layers, err
}

// release lets the mark's process end. The mark itself stays.
func (l *lease) release() {
	if l.held {
		l.run.Runner().Close()
		l.heartbeat.stop()
		l.held = false
	}
	l.run.HangUp()
}

// unmark removes the mark.
func (l *lease) unmark() {
	if l.held {
		l.heartbeat.stop()
		l.held = false
	}
	l.run.IgnoreStop() // the host is back in service, and the ledger must say so
	l.run.Perform(func() error {
		state, err := l.run.AwaitIdle()
		switch reason := state.Decision.Reason; {
		case err != nil:
			return err
		case reason == lockfile.Damaged || reason == lockfile.Busy || reason == lockfile.Interrupted:
			return l.run.Decline(state) // a turn of ours would hide that
		case state.Mark != nil && !l.owns(state.Mark):
			return l.yield()
		}
		return l.run.Unmark(state)
	})
}
