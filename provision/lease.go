package provision

import (
	"context"
	"math"
	"sync"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
)

// rolloutLease keeps a host's rollout mark alive. It has a connection of its own,
// whose shell only listens: a runner could not, in mid-step, notice that it had
// been cut off. Where the lease cannot be had or kept, its host's result says why.
type rolloutLease struct {
	host *hostRun
	// inherited is whether the mark was there already, from a run that did not finish.
	inherited bool
	// held is whether the mark names this lease's runner, and everHeld whether it once did.
	held, everHeld bool

	asking        sync.Mutex
	stopHeartbeat func()
}

// take marks the host, unless it turns out to have nothing to do.
func (l *rolloutLease) take() {
	l.release()
	l.host.perform(l.mark)
	if l.held {
		l.startHeartbeat()
	}
}

func (l *rolloutLease) mark() error {
	h := l.host
	state, err := h.awaitProceed()
	if err != nil {
		return err
	}
	if l.everHeld && !l.owns(state) {
		return l.yield()
	} else if !l.everHeld {
		l.inherited = l.inherited || state.Mark != nil && !l.owns(state)
		if state, err = findDrift(h, state); err != nil {
			return err
		}
		if state.Mark == nil && len(h.pending(state)) == 0 && h.horizon(state) == h.run.through && !state.decision.Claim && state.decision.Reboot == "" {
			h.report.Status = OK // somebody else has done it meanwhile
			return nil
		}
		if state.decision.Reboot == "" {
			if err := findFailures(h, state); err != nil {
				return err
			} else if err := heldFirst(h, h.pending(state)); err != nil {
				return err
			}
		}
	}
	turn := h.claimingTurn(state)
	if err := h.run.mayStart(); err != nil {
		return err
	} else if err := h.conn.runner.Mark(turn); err != nil {
		return err
	}
	l.held, l.everHeld = true, true
	h.endedBefore = math.MaxInt // from here on, failed steps are the business of the hostRun that runs them
	h.conn.madeProgress()
	h.report.Status, h.report.Marked, h.report.Generation = Pending, true, h.run.spec.Generation
	return h.stop.protect(true) // the mark outlasts any step that is waited for
}

func (l *rolloutLease) owns(state reading) bool {
	return state.Mark != nil && state.Mark.Run == l.host.run.id
}

// yield gives up a host that another run has marked since this one's mark died.
// What this run knew of it, that it is drained or has passed its tests, is stale.
func (l *rolloutLease) yield() error {
	result := l.host.report
	result.Status, result.Reason = Refused, lockfile.Busy
	result.Err = &Problem{Fault: Refusal, Message: "another rollout took this host over while this one was cut off"}
	return errConcluded
}

func (l *rolloutLease) startHeartbeat() {
	ctx, cancel := context.WithCancel(l.host.stop.ctx)
	done := make(chan struct{})
	l.stopHeartbeat = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		for alive := true; alive; {
			alive = parallel.Sleep(ctx, l.host.run.silence/4) && l.answers()
		}
	}()
}

// answers reports whether the mark's process lives, so that the host is still this run's.
func (l *rolloutLease) answers() bool {
	l.asking.Lock()
	defer l.asking.Unlock()
	return l.host.conn.runner.Heartbeat() == nil
}

// confirm marks the host anew if the mark has died, as it does in a reboot.
func (l *rolloutLease) confirm() {
	if !l.held || !l.answers() {
		l.take()
	}
}

// ensure is confirm for an operation that has just read the ledger, and returns
// what makes that operation start over or end.
func (l *rolloutLease) ensure(state reading) error {
	if l.held && l.owns(state) && state.Mark.Alive && l.answers() {
		return nil
	}
	if l.take(); l.held {
		return errReread
	}
	return errStopped
}

// release lets the mark's process end. The mark itself stays.
func (l *rolloutLease) release() {
	if l.held {
		l.host.conn.runner.Close()
		l.stopHeartbeat()
		l.held = false
	}
	l.host.conn.hangUp()
}

// unmark removes the mark.
func (l *rolloutLease) unmark() {
	h := l.host
	if l.held {
		l.stopHeartbeat()
		l.held = false
	}
	h.stop.ignoreRequests() // the host is back in service, and the ledger must say so
	h.perform(func() error {
		state, err := h.awaitIdle()
		switch reason := state.decision.Reason; {
		case err != nil:
			return err
		case reason == lockfile.Damaged || reason == lockfile.Busy || reason == lockfile.Interrupted:
			return decline(h, state) // a turn of ours would hide that
		case state.Mark != nil && !l.owns(state):
			return l.yield()
		case state.Mark != nil:
			err = h.conn.runner.Unmark(h.nextTurn(state))
		}
		h.report.Marked = err != nil
		return err
	})
}
