package host

import (
	"context"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// Peers is a host's membership of a group whose hosts may wait for each other. It answers
// with a Decision, and never changes the Run. Steps are given by their indexes. The host
// holds no turn during a call that may wait.
type Peers interface {
	progressBoard
	stepLimits
	decider
	// Join comes before any other call.
	Join(Worker)
	// Yield may lend the host's slot to another for about this long. It reports whether it did.
	Yield(pause time.Duration) (bool, error)
}

// progressBoard is where hosts see how far the others have come.
type progressBoard interface {
	// Saw is told of the first reading of the ledger.
	Saw(Reading)
	// Reached says that every step before this one is over, and Advance also gives up the places in them.
	Reached(step int)
	Advance(step int)
	// StuckAt is Reached for a dry run that has found the step pending.
	StuckAt(step int)
	// Passed reports whether the host has said that a step is over.
	Passed(step int) bool
}

// stepLimits admits hosts to the steps that have a Parallel.
type stepLimits interface {
	HasPlace(step int) bool
	// Enter comes right before any step starts. It fails once another host has failed in it.
	Enter(step int) error
}

// decider finds out what a host does with the steps that are decided late. Each call may wait.
type decider interface {
	// Arrive is for a step before which the host has done everything, and at which it had to stop.
	Arrive(step int, undecided bool) (Decision, error)
	// Preview is Arrive for a dry run.
	Preview(step int) (Decision, error)
	// Recheck evaluates a step's When anew, with the facts that the host has now.
	Recheck(step int) (holds bool, err error)
	// NoteAttempt follows a Decision that is Elected. The step may start unless the new Decision replaces or revokes that.
	NoteAttempt(step int) (Decision, error)
	// Review follows each reading that lets the host go on. It fails with ErrReread if it had to wait.
	Review(Reading) (Decision, error)
	// Conclude is told that the work has ended, with no step under way. It may return a warning.
	Conclude(failure error) (warning string)
	// Compute runs work that waits for nothing, and may build values as large as the fleet.
	Compute(work func())
}

// Decision is what Peers says of one step. Beside an error, only Revoked and Warning count.
type Decision struct {
	Step int
	// Choice, if set, is what the host does with the step.
	Choice *program.Choice
	// Elected is whether this host is to run a fleet step.
	Elected bool
	// Revoked is whether an earlier choice no longer holds.
	Revoked bool
	Warning string
}

// Refusal is an error of Peers that refuses the host.
type Refusal struct {
	Reason    lockfile.Reason
	Problem   *outcome.Problem
	Unsettled outcome.Unsettled
}

func (r *Refusal) Error() string { return r.Problem.Error() }

// Worker is all that Peers may ask of a Run.
type Worker interface {
	// Idle prepares for a wait. The context ends when the wait has to.
	Idle() (context.Context, error)
	// HangUp ends the present login, to spare a descriptor.
	HangUp()
	// ReadNotes asks the host on the present login.
	ReadNotes() ([]notes.Note, error)
	// Tries counts the start commands for a step that may have reached the host.
	Tries(step int) int
	// Doubts counts the times that one was unsettled when the host turned out to have booted anew.
	Doubts(step int) int
	// Succeeded reports whether a step has succeeded in this run, and Changed whether the run has written to the host.
	Succeeded(step int) bool
	Changed() bool
	// IsHeld reports whether this attempt keeps a step from starting here.
	IsHeld(step int, latest lockfile.Latest) bool
}

// worker is a Run as its Peers see it.
type worker struct {
	run *Run
	// keepVars is for a dry run, which shows them.
	keepVars bool
}

func (w worker) Idle() (context.Context, error) {
	h := w.run
	if err := h.stop.protect(false); err != nil {
		return nil, err
	}
	for i, s := range h.bound.Steps[:h.passed] {
		if !w.keepVars && h.peers.Passed(i) { // every host may wait, each with a list of all the others
			h.bound = h.bound.DropVars(s)
		}
	}
	return h.stop.ctx, nil
}

func (w worker) HangUp()                          { w.run.conn.hangUp() }
func (w worker) ReadNotes() ([]notes.Note, error) { return w.run.conn.runner.ReadNotes() }
func (w worker) Tries(step int) int               { return w.run.attempts.tries[step] }
func (w worker) Doubts(step int) int              { return w.run.attempts.doubts[step] }
func (w worker) Succeeded(step int) bool          { return w.run.report.ran[step] }
func (w worker) Changed() bool                    { return w.run.report.changed }

func (w worker) IsHeld(step int, latest lockfile.Latest) bool { return w.run.isHeldBy(step, latest) }
