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
	switch turn := state.Turn; {
	case state.decision.Reason == lockfile.Damaged || state.decision.Reason == lockfile.OtherGeneration:
		return decline(h, state)
	case turn.Run == h.run.id && turn.Open == nil && turn.Adoption == nil:
		return concludeChange(h, r.note)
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

// concludeChange reports the ledger as a change has left it.
func concludeChange(h *hostRun, note string) error {
	_, _ = h.readLedger() // the change stands even if the host is lost now
	h.report.set(Changed, note)
	return nil
}

func (r *resolver) stopStep(turn lockfile.Turn) error {
	h := r.host
	stopped, err := h.conn.runner.StopStep()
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
