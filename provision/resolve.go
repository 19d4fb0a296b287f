package provision

import (
	"context"
	"fmt"
	"time"

	"github.com/sub/sub/lockfile"
)

// Resolution is what the operator says of a step without a result.
type Resolution int

// The resolutions.
const (
	Retry Resolution = iota + 1 // let the next run try it again
	Done                        // lock it as it was begun
	Stop                        // end it, if it is running; it is then interrupted
)

// Resolve settles interrupted steps, or stops running ones. It waits for no turn.
// With Options.Only it acts on that attempt alone, which may be one that failed.
func (e *Engine) Resolve(ctx context.Context, resolution Resolution) []Result {
	r := e.newRun()
	fleetSteps := &fleetResolver{run: r, resolution: resolution}
	return r.eachHost(ctx, func(h *hostRun) {
		if resolution < Retry || resolution > Stop {
			h.report.Status, h.report.Err = Failed, fmt.Errorf("%d is none of Retry, Done and Stop", resolution)
			return
		}
		h.perform((&resolver{host: h, resolution: resolution, fleetSteps: fleetSteps}).resolve)
	})
}

// resolver applies a resolution to one host.
type resolver struct {
	host       *hostRun
	resolution Resolution
	fleetSteps *fleetResolver
	// attempt is the one that it set out to settle, and note what to say once it
	// has. Both outlast a lost turn or connection.
	attempt attemptID
	note    string
}

func (r *resolver) resolve() error {
	h := r.host
	state, err := h.readLedger()
	if err == nil && state.Turn.Alive && state.Turn.Run == h.run.id { // the link broke after the request was sent
		state, err = h.awaitIdle()
	}
	if err != nil {
		return err
	}
	switch turn, only := state.Turn, h.run.options.Only; {
	case state.decision.Reason == lockfile.Damaged || state.decision.Reason == lockfile.OtherGeneration:
		return decline(h, state)
	case turn.Run == h.run.id && (turn.Open == nil || turn.Open.Lock.Repeatable) && turn.Adoption == nil:
		return concludeChange(h, r.note)
	case only != Unsettled{} && (turn.Open == nil || !turn.Alive && turn.Open.Lock.Repeatable) && turn.Adoption == nil:
		return r.resolveEnded(state)
	case only != Unsettled{} && (turn.Open == nil || unsettled(*turn.Open) != only):
		r.leaveAlone(turn)
	case turn.Alive && r.resolution == Stop:
		return r.stopStep(turn)
	case turn.Alive:
		h.report.set(Running, "nothing to settle: "+describeTurn(turn, h.run.id))
	case r.resolution == Stop:
		h.report.set(OK, "nothing to stop: no step is running")
	case turn.Adoption != nil:
		r.note = adoptionFinished
		if err := h.conn.runner.FinishAdoption(h.nextTurn(state), *turn.Adoption); err != nil {
			return err
		}
		return concludeChange(h, r.note)
	case turn.Open == nil || turn.Open.Lock.Repeatable:
		h.report.set(OK, "nothing to settle: no once-step is interrupted")
		return r.fleetSteps.resolve(h)
	default:
		return r.settle(state, *turn.Open)
	}
	return nil
}

func (r *resolver) settle(state reading, begun lockfile.Attempt) error {
	h := r.host
	// The operator spoke of the attempt that they saw, not of one made since.
	id := newAttemptID(0, begun)
	if r.attempt.step != "" && r.attempt != id {
		state.decision = lockfile.Decision{Verdict: lockfile.Refuse, Reason: lockfile.Interrupted, Step: begun.Step}
		return decline(h, state)
	}
	r.attempt, r.note = id, fmt.Sprintf("step %s will be tried again by the next run", begun.Step)
	if r.resolution == Done {
		r.note = fmt.Sprintf("step %s is locked as done", begun.Step)
	}
	if err := h.conn.runner.Resolve(h.nextTurn(state), begun, r.resolution == Done); err != nil {
		return err
	}
	return concludeChange(h, r.note)
}

// resolveEnded is for Options.Only, on a host where no step is running and no once-step is interrupted.
func (r *resolver) resolveEnded(state reading) error {
	h, only := r.host, r.host.run.options.Only
	if r.leaveAlone(state.Turn); r.resolution != Stop {
		if err := r.fleetSteps.resolve(h); err != nil || h.report.Status != OK {
			return err
		}
	}
	if _, locked := state.Locks[only.Step]; locked {
		return nil
	}
	found, err := h.conn.runner.LatestAttempts([]string{only.Step})
	if err != nil {
		return err
	}
	switch latest := found[0]; {
	case unsettled(latest.Attempt) != only:
	case latest.Failure == nil:
		h.report.Note = fmt.Sprintf("nothing to settle: step %s of turn %d is not held, and the next run will try it again", only.Step, only.Turn)
	case r.resolution != Retry:
		return fmt.Errorf("step %s failed in turn %d, so there is nothing to stop or to lock as done; only Retry applies to it", only.Step, only.Turn)
	case state.Turn.Alive:
		h.report.set(Running, "nothing to settle just now: "+describeTurn(state.Turn, h.run.id))
	default:
		// Whatever has happened since the reading has taken this turn.
		r.note = fmt.Sprintf("step %s will be tried again by the next run", only.Step)
		if err := h.conn.runner.Release(h.nextTurn(state), latest.Attempt, state.Turn.Open); err != nil {
			return err
		}
		return concludeChange(h, r.note)
	}
	return nil
}

// leaveAlone says that Options.Only is not what the host has to settle.
func (r *resolver) leaveAlone(turn lockfile.Turn) {
	only := r.host.run.options.Only
	if turn.Alive && turn.Open != nil && turn.Open.Step != only.Step && r.resolution == Retry { // a failure may be held behind it
		r.host.report.set(Running, "nothing to settle just now: "+describeTurn(turn, r.host.run.id))
		return
	}
	why := fmt.Sprintf("the latest attempt of step %s is not that of turn %d, or is settled", only.Step, only.Turn)
	if turn.Adoption != nil {
		why = "an adoption has begun here, and not finished"
	} else if open := turn.Open; open != nil && open.Step != only.Step && (turn.Alive || !open.Lock.Repeatable) {
		why = fmt.Sprintf("the attempt without a result is that of step %s in turn %d", open.Step, open.Lock.Turn)
	}
	r.host.report.set(OK, "nothing to settle: "+why)
}

// concludeChange reports the ledger as a change has left it.
func concludeChange(h *hostRun, note string) error {
	_, _ = h.readLedger() // the change stands even if the host is lost now
	h.report.set(Changed, note)
	return nil
}

func (r *resolver) stopStep(turn lockfile.Turn) error {
	h := r.host
	stopped, err := h.conn.runner.StopStep(h.run.options.Only.Step, turn.Number)
	if err != nil {
		return err
	} else if !stopped {
		h.report.set(Running, "nothing to stop just now: "+describeTurn(turn, h.run.id))
		return nil
	}
	// The runner ends its turn within moments. A resolve typed next should find it ended.
	var state reading
	for range 50 {
		if state, err = h.readLedger(); err != nil || !state.Turn.Alive || h.stop.sleep(time.Second/10) != nil {
			break
		}
	}
	h.report.set(Changed, "the step was stopped")
	if err == nil && state.Turn.Open != nil {
		h.report.Note = fmt.Sprintf("step %s was stopped, and has no result", state.Turn.Open.Step)
	}
	return nil
}
