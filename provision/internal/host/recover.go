package host

import (
	"cmp"

	"github.com/sub/sub/lockfile"
)

// recoverAttempts learns from the ledger what became of the start commands whose
// replies were lost with a connection.
func (h *Run) recoverAttempts(state Reading) error {
	h.attempts.sawBoot(state.Boot)
	if h.attempts.askedTurn != nil {
		if err := h.recoverTurn(state); err != nil {
			return err
		}
	}
	ledger, goesOn := state.Ledger.Ledger, state.Turn.Number == h.attempts.ownTurn && state.Turn.Alive
	if !h.attempts.underWay() || goesOn && !h.attempts.hostWentOn(ledger) {
		return nil
	}
	// A runner may have written a lock, and not yet have flushed it.
	if err := h.conn.runner.FlushAll(); err != nil {
		return err
	}
	h.attempts.catchUp(ledger)
	if !goesOn {
		h.attempts.settleFrom(ledger)
	}
	return nil
}

// sawBoot casts doubt on the current attempt if the boot is new. What the ledger then says
// holds for this host's disk, but that may have been restored, and a fleet step's effect lies elsewhere.
func (t *attemptTracker) sawBoot(boot string) {
	if t.underWay() && !lockfile.SameBoot(t.boot, boot) {
		t.doubts[t.current.index]++
	}
	t.boot = boot
}

// recoverTurn learns who won the turn that went with a start command.
func (h *Run) recoverTurn(state Reading) error {
	asked := h.attempts.askedTurn.Number
	if state.Turn.Number == asked-1 && state.Damage == nil {
		// The command may yet get through, and start the step unseen. It cannot
		// once its turn is taken, so that turn is spent on nothing.
		err := h.conn.runner.BeginTurn(h.NextTurn(state))
		if err == nil {
			h.answerTurn(false)
			err = h.conn.runner.EndTurn()
		}
		return cmp.Or(err, ErrReread)
	}
	winner, err := h.conn.runner.TurnRun(asked)
	if err == nil {
		h.answerTurn(winner == h.operator.Run)
	}
	return err
}

func (h *Run) answerTurn(won bool) {
	h.attempts.turnAnswered(won)
	if !won {
		_ = h.stop.protect(false) // a request to stop is heeded at the next wait or step
	}
}

// hostWentOn reports whether the ledger shows that the current attempt has succeeded, and the next in its command begun.
func (t *attemptTracker) hostWentOn(ledger *lockfile.Ledger) bool {
	if len(t.chained) == 0 || !t.hasLock(t.current, ledger) {
		return false
	}
	next := t.chained[0]
	return t.hasLock(next, ledger) || t.isOpen(next, ledger.Turn) || t.hasFailed(next, ledger.Turn)
}

func (t *attemptTracker) hasLock(a *attempt, ledger *lockfile.Ledger) bool {
	lock, locked := ledger.Locks[a.name]
	return locked && lock.Turn == t.ownTurn
}

func (t *attemptTracker) isOpen(a *attempt, turn lockfile.Turn) bool {
	return turn.Number == t.ownTurn && turn.Open != nil && turn.Open.Step == a.name
}

func (t *attemptTracker) hasFailed(a *attempt, turn lockfile.Turn) bool {
	return turn.Number == t.ownTurn && turn.Failure != nil && turn.Failure.Step == a.name && turn.Failure.Retry == a.lock.Retry
}

// catchUp follows the host as far as it has gone unheard. The ledger must be on disk.
func (t *attemptTracker) catchUp(ledger *lockfile.Ledger) {
	for t.hostWentOn(ledger) {
		t.startConfirmed()
		t.takeChained()
		// A step that another has followed was over at once, so the time since is that other's.
		t.previous.began, t.current.began = t.current.began, t.previous.began
		t.startConfirmed()
	}
}

// mayHaveGoneOn is the end of a sentence on how the current attempt ends, if others may follow it.
func (t *attemptTracker) mayHaveGoneOn() string {
	if len(t.chained) == 0 {
		return ""
	}
	return ", and whether any up to " + t.chained[len(t.chained)-1].name + " followed at once"
}

// settleFrom ends the attempts as the ledger says that they ended. One that it
// shows no result for becomes its turn's Failure.
func (t *attemptTracker) settleFrom(ledger *lockfile.Ledger) {
	if t.previous != nil {
		t.settle(t.previous, ledger)
	}
	for more := true; more; more = t.takeChained() {
		t.settle(t.current, ledger)
	}
	t.previous, t.current = nil, nil
}

func (t *attemptTracker) settle(a *attempt, ledger *lockfile.Ledger) {
	turn := &ledger.Turn
	switch {
	case t.hasLock(a, ledger):
		t.announceStart(a)
		t.succeeded(a)
	case t.isOpen(a, *turn):
		turn.Failure = &lockfile.Failure{Step: a.name, Killed: true} // perhaps with its runner, or its host
		t.announceStart(a)
		t.announceEnd(a, howItFailed(*turn.Failure))
	case t.hasFailed(a, *turn):
		t.announceStart(a)
		t.announceEnd(a, howItFailed(*turn.Failure))
	case a.started: // a later turn has replaced what this one recorded
		t.announceEnd(a, "did not finish")
	default:
		t.tries[a.index]--
	}
}
