package provision

import (
	"context"
	"fmt"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
)

// Resolution is the operator's word on a step without a result.
type Resolution int

// The resolutions.
const (
	Retry Resolution = iota + 1 // let the next run try it again
	Done                        // lock it as it was begun
	Stop                        // end it, if it is running; it is then interrupted
)

// Resolve settles interrupted steps, or stops running ones. It waits for no turn.
func (e *Engine) Resolve(ctx context.Context, resolution Resolution) []Result {
	return e.eachHost(ctx, func(j *job) error { return j.resolve(resolution) })
}

func (j *job) resolve(resolution Resolution) error {
	seen, decision, err := j.look()
	if err == nil && seen.Turn.Alive && seen.Turn.Run == j.run { // the link broke after the word was given
		seen, decision, err = j.await()
	}
	if err != nil {
		return err
	}
	open := seen.Turn.Open
	switch {
	case decision.Reason == lockfile.Damaged || decision.Reason == lockfile.OtherGeneration:
		return j.decline(seen, decision)
	case seen.Turn.Run == j.run && open == nil && seen.Turn.Adoption == nil:
		return j.concludeChange(j.settling.note)
	case seen.Turn.Alive && resolution == Stop:
		return j.stopStep(seen)
	case seen.Turn.Alive:
		j.result.Status, j.result.Note = Running, "nothing to settle: "+j.describeTurn(seen.Turn)
		return nil
	case resolution == Stop:
		j.result.Status, j.result.Note = OK, "nothing to stop: no step is running"
		return nil
	case seen.Turn.Adoption != nil:
		j.settling.note = "the adoption is finished"
		if err := j.finishAdoption(seen); err != nil {
			return err
		}
		return j.concludeChange(j.settling.note)
	case open == nil || open.Lock.Repeatable:
		j.result.Status, j.result.Note = OK, "nothing to settle: no once-step is interrupted"
		return nil
	}
	return j.settleStep(seen, resolution)
}

// settling is what a resolve set out to do, kept across lost races and connections.
type settling struct {
	attempt string
	note    string
}

func (j *job) settleStep(seen survey, resolution Resolution) error {
	begun := *seen.Turn.Open
	// The operator's word is on the attempt that they saw, not on one made since.
	id := attemptID(0, begun.Step, begun.Lock)
	if j.settling.attempt != "" && j.settling.attempt != id {
		return j.decline(seen, lockfile.Decision{Verdict: lockfile.Refuse, Reason: lockfile.Interrupted, Step: begun.Step})
	}
	begun.Lock.Turn = seen.Turn.Number + 1
	lock, note := "", fmt.Sprintf("step %s will be tried again by the next run", begun.Step)
	if resolution == Done {
		lock, note = begun.Lock.String(), fmt.Sprintf("step %s is locked as done", begun.Step)
	}
	j.settling = settling{id, note}
	if err := j.change(mendLibrary, call("resolve", j.turnArgs(seen, "\n"+begun.String(), begun.Step, lock)...), "closed"); err != nil {
		return err
	}
	return j.concludeChange(note)
}

// concludeChange reports the ledger as a change has left it.
func (j *job) concludeChange(note string) error {
	_, _, _ = j.look() // the change stands even if the host is lost now
	j.result.Status, j.result.Note = Changed, note
	return nil
}

func (j *job) stopStep(seen survey) error {
	reply, _, err := j.ask(mendLibrary, "stop_step")
	if err != nil {
		return err
	}
	if reply.Word(0) != "stopped" {
		j.result.Status, j.result.Note = Running, "nothing to stop just now: "+j.describeTurn(seen.Turn)
		return nil
	}
	// The runner ends its turn within moments. A resolve typed next should find it ended.
	for range 50 {
		if seen, _, err = j.look(); err != nil || !seen.Turn.Alive || !parallel.Sleep(j.ctx, time.Second/10) {
			break
		}
	}
	j.result.Status, j.result.Note = Changed, "the step was stopped"
	if err == nil && seen.Turn.Open != nil {
		j.result.Note = fmt.Sprintf("step %s was stopped, and has no result", seen.Turn.Open.Step)
	}
	return nil
}
