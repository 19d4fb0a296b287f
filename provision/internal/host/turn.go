package host

import (
	"errors"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// stepTurn runs steps in one turn.
type stepTurn struct {
	host    *Run
	request runner.TurnRequest
	taken   bool
	// locked holds the steps that have a lock to give up.
	locked map[string]bool
	sizer  chainSizer
	files  *fileSender
}

// RunTurn takes a turn and runs the steps in it, up to a failure or a reboot.
// With no steps, it only claims the host and clears up.
func (h *Run) RunTurn(state Reading, pending []int) error {
	if h.stop.requested() {
		return operator.ErrStopped
	}
	if err := h.CheckMayBegin(pending); err != nil {
		return err
	} else if len(pending) > 0 {
		if err := h.inheritMarks(); err != nil {
			return err
		}
	}
	t := &stepTurn{host: h, request: h.claimingTurn(state), locked: map[string]bool{}, files: newFileSender(h)}
	for name := range state.Locks {
		t.locked[name] = true
	}
	// Otherwise the request goes with the first start command.
	if len(pending) == 0 || !h.bound.Runs(h.bound.Steps[pending[0]]) {
		if err := t.take(); err != nil {
			return err
		}
	}
	err := t.runSteps(pending)
	if _, lost := errors.AsType[*remote.Error](err); lost || h.stop.ctx.Err() != nil || !t.taken {
		return err
	}
	// A failure stands even if the turn cannot be ended: the host has recorded it.
	if ending := h.conn.runner.EndTurn(); ending == nil {
		h.attempts.flushed()
	} else if err == nil || h.attempts.underWay() {
		return ending
	}
	return err
}

// take asks for the turn by a request of its own, unless it has been taken.
func (t *stepTurn) take() error {
	h := t.host
	if t.taken {
		return nil
	} else if err := h.operator.MayStart(); err != nil {
		return err
	} else if err := h.conn.runner.BeginTurn(t.request); err != nil {
		return err
	}
	t.taken = true
	h.attempts.tookTurn(t.request)
	return nil
}

func (t *stepTurn) runSteps(pending []int) error {
	for n, index := range pending {
		s := t.host.bound.Steps[index]
		if !t.host.bound.Runs(s) {
			if err := t.lockWithoutRunning(index); err != nil {
				return err
			}
		} else if err := t.runWithRetries(pending[n:]); err != nil {
			return err
		} else if s.Reboot {
			return ErrReread // the next reading shows that a reboot is owed
		} else if t.host.conn.stale && n < len(pending)-1 {
			return ErrReread
		}
	}
	return nil
}

// admit returns once a step may start. One that the host is going on to unasked has been admitted already.
func (t *stepTurn) admit(index int) error {
	h := t.host
	if len(h.attempts.chained) > 0 {
		return nil
	} else if problem := h.heldBack(index); problem != nil {
		return problem
	}
	if h.peers != nil {
		if err := h.peers.Enter(index); err != nil {
			return err
		}
	}
	return h.pauseBeforeRetry(index) // if the connection was lost after a failure
}

// runWithRetries runs the first of the pending steps.
func (t *stepTurn) runWithRetries(pending []int) error {
	h, index, s := t.host, pending[0], t.host.bound.Steps[pending[0]]
	if err := t.admit(index); err != nil {
		return err
	}
	if h.passes.repairing {
		h.report.notice("step " + s.Name + " has drifted during this run, and is being repaired")
	}
	var failed *lockfile.Failure // the try before
	for {
		if err := t.start(pending); failed != nil && errors.Is(err, operator.ErrDenied) {
			return h.explainFailure(*failed)
		} else if err != nil {
			return err
		}
		end, err := t.awaitEnd()
		switch failure := end.Failure; {
		case err != nil || failure == nil:
			return err
		case failure.Killed && !s.Repeatable:
			return ErrReread // the next reading refuses the host as interrupted
		case failure.Killed || !h.mayRetry(index):
			return h.explainFailure(*failure)
		}
		t.locked[s.Name], failed = false, end.Failure
		h.announceRetry(index)
		if err := h.pauseBeforeRetry(index); errors.Is(err, operator.ErrStopped) {
			return h.explainFailure(*end.Failure)
		} else if err != nil {
			return err
		}
	}
}

// start returns once the host has started the first of the pending steps.
func (t *stepTurn) start(pending []int) error {
	h := t.host
	if !h.attempts.takeChained() {
		if err := t.sendStart(pending); err != nil {
			return err
		}
	}
	err := h.conn.runner.AwaitStarted()
	switch {
	case err == nil:
		h.attempts.startConfirmed()
		t.files.started(pending[0])
		if h.peers != nil {
			h.peers.Reached(pending[0])
		}
	case errors.Is(err, runner.ErrUnready):
		h.attempts.startPutOff()
		t.files.unready(pending[0])
		t.sizer.cutShort()
		return t.start(pending)
	case hostAnswered(err):
		h.attempts.startRefused()
	}
	return err
}

// sendStart sends the first pending step's files and its start command.
func (t *stepTurn) sendStart(pending []int) error {
	h := t.host
	if err := t.files.prepare(pending, t.take); err != nil {
		return err
	}
	if err := h.stop.protect(true); err != nil {
		return err
	}
	starts := t.chainFrom(pending)
	command := runner.StartCommand{Starts: starts, Stop: h.stop.requests(), Follow: h.log.on, EndTurn: len(starts) == len(pending) && !h.log.on}
	if !t.taken {
		command.BeginTurn = &t.request
	}
	if err := h.operator.MayStart(); err != nil {
		return err
	}
	h.attempts.sending(command, pending)
	if err := h.conn.runner.Start(command); err != nil || t.taken {
		return err
	}
	err := h.conn.runner.AwaitTurn()
	t.taken = err == nil
	if hostAnswered(err) {
		h.answerTurn(t.taken)
	}
	return err
}

// hostAnswered is false of an error that leaves it unknown what the host did.
func hostAnswered(err error) bool {
	_, refused := errors.AsType[*runner.Error](err)
	return err == nil || refused || errors.Is(err, runner.ErrTurnLost)
}

func (t *stepTurn) awaitEnd() (runner.End, error) {
	h, current := t.host, t.host.attempts.current
	end, err := h.conn.runner.AwaitEnd(h.log.live())
	if err != nil {
		return end, err
	}
	took := time.Since(current.began)
	t.sizer.stepEnded(end.Next, len(h.attempts.chained))
	if !end.Next {
		h.attempts.lapsed()
	}
	if end.Unrecorded != nil {
		problem := h.explainUnrecorded(current.name, end)
		h.attempts.failed("not recorded")
		return end, problem
	}
	// A log that cannot be read must not hide a failure: ending the turn would
	// then report the step as a success.
	if err := h.log.finish(h.conn.runner); err != nil && (end.Failure == nil || !hostAnswered(err)) {
		return end, err
	}
	if end.Failure == nil {
		current.took, h.conn.stale = took, end.LoginChanged
		return end, nil
	}
	end.Failure.Step = current.name
	h.attempts.failed(howItFailed(*end.Failure))
	return end, nil
}

// lockWithoutRunning locks a once-step that is skipped, or has run on another host.
func (t *stepTurn) lockWithoutRunning(index int) error {
	h, s := t.host, t.host.bound.Steps[index]
	lock := h.NewLock(index)
	lock.Inputs, lock.Reboot, lock.Boot, lock.Turn = "", false, h.ledger.Boot, t.request.Number
	lock.Skipped, lock.Elsewhere = h.bound.Choice(s).Skipped, h.bound.Choice(s).Elsewhere
	if err := h.operator.MayStart(); err != nil {
		return err
	}
	h.report.changed = true // even if the reply is lost
	if err := h.conn.runner.LockWithoutRunning(runner.Step{Name: s.Name, Script: s.Script, Manifest: h.bound.ManifestFor(s, lock, program.Beside{}), Lock: lock}); err != nil {
		return err
	}
	h.attempts.flushed()
	h.report.settled(s.Name)
	if lock.Skipped { // whatever an earlier attempt came to
		h.report.setStep(s.Name, outcome.StepSkipped)
	} else {
		h.report.setStep(s.Name, outcome.StepDone)
	}
	return nil
}
