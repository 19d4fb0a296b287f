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
	t := &stepTurn{host: h, request: h.claimingTurn(state)}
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
	err := t.runSteps(state, pending)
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

func (t *stepTurn) runSteps(state reading, pending []int) error {
	for n, index := range pending {
		s := t.host.bound.steps[index]
		_, locked := state.Locks[s.Name]
		if !t.host.bound.runs(s) {
			if err := t.lockUnrun(index); err != nil {
				return err
			}
		} else if err := t.runWithRetries(index, locked, n == len(pending)-1); err != nil {
			return err
		} else if s.Reboot {
			return errReread // the next reading shows that a reboot is owed
		} else if t.host.conn.stale && n < len(pending)-1 {
			return errReread
		}
	}
	return nil
}

func (t *stepTurn) runWithRetries(index int, locked, last bool) error {
	h, s := t.host, t.host.bound.steps[index]
	if problem := withheld(h, index); problem != nil {
		return problem
	} else if err := h.seat.enter(index); err != nil {
		return err
	} else if err := pauseBeforeRetry(h, index); err != nil { // if the connection was lost after a failure
		return err
	}
	var failed *lockfile.Failure // the try before
	for {
		if err := t.start(index, locked, last); failed != nil && errors.Is(err, errDenied) {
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
		locked, failed = false, end.Failure
		announceRetry(h, index)
		if err := pauseBeforeRetry(h, index); errors.Is(err, errStopped) {
			return explainFailure(h, *end.Failure)
		} else if err != nil {
			return err
		}
	}
}

// start stages a step's files, sends its start command, and returns once the host
// has started it.
func (t *stepTurn) start(index int, locked, last bool) error {
	h, s := t.host, t.host.bound.steps[index]
	if len(s.Files) > 0 {
		if err := stageFiles(h, s); err != nil {
			return err
		}
	}
	if err := h.stop.protect(true); err != nil {
		return err
	}
	command := runner.StartCommand{Step: h.bound.forRunner(s, h.newLock(index)), Again: locked, Follow: h.log.on, EndTurn: last && !h.log.on}
	if !t.taken {
		command.BeginTurn = &t.request
	}
	if err := h.run.mayStart(); err != nil {
		return err
	}
	h.attempts.sending(&attempt{index: index, name: s.Name, lock: command.Lock}, command.BeginTurn)
	if err := h.conn.runner.Start(command); err != nil {
		return err
	}
	if !t.taken {
		err := h.conn.runner.AwaitTurn()
		if t.taken = err == nil; hostAnswered(err) {
			answerTurn(h, t.taken)
		}
		if err != nil {
			return err
		}
	}
	err := h.conn.runner.AwaitStarted()
	if err == nil {
		h.attempts.startConfirmed()
		h.seat.started(index)
	} else if hostAnswered(err) {
		h.attempts.startRefused()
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
	took := time.Since(current.lock.Started)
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
