package provision

import (
	"context"
	"fmt"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// reading is a ledger, and what lockfile.Decide makes of it.
type reading struct {
	runner.Ledger
	decision lockfile.Decision
}

// readLedger reads the ledger once, and brings the result up to date with it.
func (h *hostRun) readLedger() (reading, error) {
	ledger, err := h.conn.runner.ReadLedger()
	if err != nil {
		return reading{}, err
	}
	h.conn.answered = true
	if h.endedBefore < 0 {
		h.endedBefore = ledger.Turn.Number
		if ledger.Turn.Alive {
			h.endedBefore--
		}
	}
	if err := recoverAttempts(h, reading{Ledger: ledger}); err != nil {
		return reading{}, err
	}
	state := h.decide(ledger)
	h.seat.see(&state)
	return state, nil
}

func (h *hostRun) decide(ledger runner.Ledger) reading {
	h.ledger = ledger.Ledger
	h.assumeUnchanged(ledger.Ledger)
	decision := lockfile.Decide(h.history, ledger.Ledger)
	h.report.update(ledger.Ledger, decision)
	h.showFleetSteps()
	if other, found := ledger.Elsewhere(h.history.Generation); found && decision.Claim {
		h.warnOfOtherLedger(other.Dir, "state_dir")
	}
	return reading{ledger, decision}
}

// warnOfOtherLedger is for a blank host whose ledger a change of that key may have left behind in dir.
func (h *hostRun) warnOfOtherLedger(dir, key string) {
	h.report.warn(fmt.Sprintf("it has a ledger of this generation in %s, and none in %s, so it reads as blank and every step runs; if %s was changed, move the ledger first",
		dir, h.run.spec.StateDir, key))
}

// awaitIdle reads the ledger until no turn is alive, or the host is none of this file's.
func (h *hostRun) awaitIdle() (reading, error) {
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		state, err := h.readLedger()
		if err != nil || state.decision.Verdict != lockfile.Wait {
			if h.report.Status == Running && h.stop.ctx.Err() == nil {
				h.report.set(Pending, "")
			}
			if err == nil {
				err = h.log.finish(h.conn.runner)
			}
			return state, err
		}
		if !h.attempts.underWay() && h.stop.requested() {
			return state, errStopped
		}
		h.conn.madeProgress()
		h.report.set(Running, describeTurn(state.Turn, h.run.id))
		if h.report.Note != h.awaited {
			h.awaited = h.report.Note
			h.report.notice("waiting: " + h.awaited)
		}
		if open := state.Turn.Open; open != nil {
			if err := h.log.catchUp(h.conn.runner, newAttemptID(state.Turn.Number, *open)); err != nil {
				return state, err
			}
		}
		if !h.attempts.underWay() && pause == time.Second && h.seat.keepsOthersWaiting() {
			return state, h.seat.outcome(h.seat.wait("", func(ctx context.Context) error { return pauseAbout(ctx, pause) }))
		}
		if err := h.stop.sleep(pause); err != nil {
			return state, err
		}
	}
}

// awaitProceed is awaitIdle for work that can only go on with a decision to
// proceed. Any other becomes the result, and ends the operation.
func (h *hostRun) awaitProceed() (reading, error) {
	state, err := h.awaitIdle()
	if err != nil {
		return state, err
	}
	if reason := state.decision.Reason; reason != lockfile.Damaged && reason != lockfile.OtherGeneration && reason != lockfile.Interrupted {
		if problem := sharedFailure(h, state.Turn); problem != nil {
			return state, problem
		}
	}
	if state.decision.Verdict != lockfile.Proceed {
		return state, decline(h, state)
	} else if err := h.checkLocksKept(state); err != nil {
		return state, err
	}
	return state, h.checkLayers(state)
}

// checkLocksKept fails a host that has lost a once-step which this run has taken it
// past. The run does not go back, so later steps would run without that one.
func (h *hostRun) checkLocksKept(state reading) error {
	for i, s := range h.bound.steps {
		if !s.Repeatable && state.decision.Needs[i] == lockfile.New && (h.report.ran[i] || h.seat != nil && h.seat.progress.passed(i)) {
			return &Problem{Fault: HostFault, Step: s.Name, Message: fmt.Sprintf("the lock of step %s has gone during this run: the host was rebuilt, or its ledger was lost", s.Name)}
		}
	}
	return nil
}

// pending returns the indexes of the steps to run, as far as is known now. None runs twice in one
// run, whatever its probe says.
func (h *hostRun) pending(state reading) (indexes []int) {
	for i, need := range state.decision.Needs[:h.horizon(state)] {
		if need != lockfile.Done && !h.report.ran[i] {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func describeTurn(turn lockfile.Turn, ownRun string) string {
	who := turn.Operator
	if turn.Run == ownRun {
		who = "this run"
	}
	if turn.Open != nil {
		return fmt.Sprintf("%s has been running step %s since %s", who, turn.Open.Step, clock(turn.Open.Lock.Started))
	}
	return fmt.Sprintf("%s has been working here since %s", who, clock(turn.Since))
}
