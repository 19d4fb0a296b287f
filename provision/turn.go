package provision

import (
	"errors"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// stepTurn runs steps in one turn.
type stepTurn struct {
	host    *hostRun
	request runner.TurnRequest
	taken   bool
	// locked holds the steps that have a lock to give up.
	locked map[string]bool
	pacer  pacer
}

// runTurn takes a turn and runs the steps in it, up to a failure or a reboot.
// With no steps, it only claims the host and clears up.
func runTurn(h *hostRun, state reading, pending []int) error {
	if h.stop.requested() {
		return errStopped
	}
	if err := withheldFirst(h, pending); err != nil { // no turn for nothing
		return err
	}
	t := &stepTurn{host: h, request: h.claimingTurn(state), locked: map[string]bool{}}
	for name := range state.Locks {
		t.locked[name] = true
	}
	// Otherwise the request goes with the first start command.
	if len(pending) == 0 || len(h.bound.steps[pending[0]].Files) > 0 || !h.bound.runs(h.bound.steps[pending[0]]) {
		if err := h.run.mayStart(); err != nil {
			return err
		} else if err := h.conn.runner.BeginTurn(t.request); err != nil {
			return err
		}
		t.taken = true
		h.attempts.tookTurn(t.request)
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

func (t *stepTurn) runSteps(pending []int) error {
	for n, index := range pending {
		s := t.host.bound.steps[index]
		if !t.host.bound.runs(s) {
			if err := t.lockUnrun(index); err != nil {
				return err
			}
		} else if err := t.runWithRetries(pending[n:]); err != nil {
			return err
		} else if s.Reboot {
			return errReread // the next reading shows that a reboot is owed
		} else if t.host.conn.stale && n < len(pending)-1 {
			return errReread
		}
	}
	return nil
}

// admit returns once a step may start. One that the host is going on to unasked has been admitted already.
func (t *stepTurn) admit(index int) error {
	h := t.host
	if len(h.attempts.chained) > 0 {
		return nil
	} else if problem := withheld(h, index); problem != nil {
		return problem
	} else if err := h.seat.enter(index); err != nil {
		return err
	}
	return pauseBeforeRetry(h, index) // if the connection was lost after a failure
}

// runWithRetries runs the first of the pending steps.
func (t *stepTurn) runWithRetries(pending []int) error {
	h, index, s := t.host, pending[0], t.host.bound.steps[pending[0]]
	if err := t.admit(index); err != nil {
		return err
	}
	var failed *lockfile.Failure // the try before
	for {
		if err := t.start(pending); failed != nil && errors.Is(err, errDenied) {
			return explainFailure(h, *failed)
		} else if err != nil {
			return err
		}
		end, err := t.awaitEnd()
		switch failure := end.Failure; {
		case err != nil || failure == nil:
			return err
		case failure.Killed && !s.Repeatable:
			return errReread // the next reading refuses the host as interrupted
		case failure.Killed || !mayRetry(h, index):
			return explainFailure(h, *failure)
		}
		t.locked[s.Name], failed = false, end.Failure
		announceRetry(h, index)
		if err := pauseBeforeRetry(h, index); errors.Is(err, errStopped) {
			return explainFailure(h, *end.Failure)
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
	if err == nil {
		h.attempts.startConfirmed()
		h.seat.started(pending[0])
	} else if hostAnswered(err) {
		h.attempts.startRefused()
	}
	return err
}

// sendStart stages the first pending step's files, and sends its start command.
func (t *stepTurn) sendStart(pending []int) error {
	h, s := t.host, t.host.bound.steps[pending[0]]
	if len(s.Files) > 0 {
		if err := stageFiles(h, s); err != nil {
			return err
		}
	}
	if err := h.stop.protect(true); err != nil {
		return err
	}
	starts := t.chainFrom(pending)
	command := runner.StartCommand{Starts: starts, Stop: h.stop.requests(), Follow: h.log.on, EndTurn: len(starts) == len(pending) && !h.log.on}
	if !t.taken {
		command.BeginTurn = &t.request
	}
	if err := h.run.mayStart(); err != nil {
		return err
	}
	h.attempts.sending(command, pending)
	if err := h.conn.runner.Start(command); err != nil || t.taken {
		return err
	}
	err := h.conn.runner.AwaitTurn()
	if t.taken = err == nil; hostAnswered(err) {
		answerTurn(h, t.taken)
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
	if t.pacer.stepEnded(end.Next, len(h.attempts.chained)); !end.Next {
		h.attempts.lapsed()
	}
	if end.Unrecorded != nil {
		problem := explainUnrecorded(h, current.name, end)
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

// forRunner returns a step as this host is to run it.
func (b *binding) forRunner(s *step, lock lockfile.Lock) runner.Step {
	return runner.Step{
		Name: s.Name, Script: s.Script, Interpreter: s.interpreter(), Env: b.env(s), Timeout: s.Timeout, HasFiles: len(s.Files) > 0, Lock: lock,
		Manifest: b.manifestFor(s, lock),
	}
}
