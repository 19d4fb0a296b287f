package host

import (
	"fmt"
	"time"

	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/internal/times"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// FailurePolicy says when a step that has failed is held: not tried again while its
// program.Version is the same. With the zero value, none is.
type FailurePolicy struct {
	// Remembered, if set, reports whether a once-step is known to have failed on a host,
	// given the digest of its version. It may be asked more than once.
	Remembered func(host, step, version string) bool
	// FromLedger goes by the host's record of each step's latest attempt. A once-step is then
	// held until it is released, and a repeatable one for BackOff, which doubles with
	// each further run that fails, up to an hour or itself.
	FromLedger bool
	BackOff    time.Duration
	// EvenIfDue holds a repeatable step after its wait too, so that a plan reports the failure.
	EvenIfDue bool
}

// retryAt returns when a step may start again after this attempt has failed, or zero if no wait will do.
func (p FailurePolicy) retryAt(s *program.Step, failed lockfile.Lock, ended time.Time) time.Time {
	if !p.FromLedger || !s.Repeatable {
		return time.Time{}
	}
	wait := backoff.Pauses{First: p.BackOff, Longest: max(p.BackOff, time.Hour)}.After(failed.Failures)
	return times.Later(ended, failed.Started).UTC().Truncate(time.Second).Add(wait) // as the ledger has it
}

// version leaves out the inputs if they are not known.
func (h *Run) version(index int) program.Version {
	s := h.bound.Steps[index]
	if !h.bound.Runs(s) {
		return s.Version("")
	}
	return s.Version(h.wanted.Steps[index].Inputs)
}

// failuresBefore counts the earlier runs in a row that have failed at this version of a step.
func (h *Run) failuresBefore(index int) int {
	switch latest := h.latest.byStep[index]; {
	case !h.version(index).Is(latest.Lock):
		return 0
	case h.attempts.made(index, latest.Lock):
		return latest.Lock.Failures
	case latest.Failure == nil && !latest.Released:
		return 0
	default:
		return latest.Lock.Failures + 1
	}
}

// isHeldBy reports whether an attempt in the ledger keeps its step from starting.
func (h *Run) isHeldBy(index int, latest lockfile.Latest) bool {
	switch s, policy := h.bound.Steps[index], h.options.Failures; {
	case latest.Failure == nil || !h.bound.Runs(s) || !h.version(index).Is(latest.Lock):
		return false
	case h.attempts.made(index, latest.Lock): // and then lost its connection
		return !h.mayRetry(index) || latest.Failure.Killed || latest.Failure.Undone
	default:
		return !s.Repeatable || policy.EvenIfDue || time.Now().Before(policy.retryAt(s, latest.Lock, latest.Ended))
	}
}

func (h *Run) isRememberedToFail(index int) bool {
	s, remembered := h.bound.Steps[index], h.options.Failures.Remembered
	return remembered != nil && !s.Repeatable && h.bound.Runs(s) && h.attempts.tries[index] == 0 && remembered(h.report.Host, s.Name, h.version(index).Digest())
}

// isHeldBack reports whether an earlier failure keeps a step from starting.
func (h *Run) isHeldBack(index int) bool {
	return h.isHeldBy(index, h.latest.byStep[index].Latest) || h.isRememberedToFail(index)
}

// heldBack is isHeldBack for a step that is about to start. It reports the step as failed, and says why.
func (h *Run) heldBack(index int) *outcome.Problem {
	if !h.isHeldBack(index) {
		return nil
	} else if latest := h.latest.byStep[index]; h.isHeldBy(index, latest.Latest) {
		return h.explainHeld(index, latest)
	}
	name := h.bound.Steps[index].Name
	h.report.setStep(name, outcome.StepFailed)
	return &outcome.Problem{Fault: outcome.StepExited, Step: name, Message: fmt.Sprintf("step %s failed before, and is not tried again until it changes", name)}
}

// CheckMayBegin fails a host on which the first pending step is held. Nothing is then
// written, since a turn would hide the failure.
func (h *Run) CheckMayBegin(pending []int) error {
	if len(pending) > 0 {
		if problem := h.heldBack(pending[0]); problem != nil {
			return problem
		}
	}
	return h.checkFirstNotHeld(pending)
}

// checkFirstNotHeld fails a host whose ledger holds the first step that would run.
func (h *Run) checkFirstNotHeld(pending []int) error {
	for _, index := range pending {
		if latest := h.latest.byStep[index]; h.isHeldBy(index, latest.Latest) {
			return h.explainHeld(index, latest)
		} else if !h.bound.Choice(h.bound.Steps[index]).NeedsOnlyLock() {
			break
		}
	}
	return nil
}

// heldAfterWaiting explains the failure with which the last turn has just ended, if that holds its step.
func (h *Run) heldAfterWaiting(failure lockfile.Failure) *outcome.Problem {
	index, attempt := h.bound.IndexOf(failure.Step), lockfile.Attempt{Step: failure.Step, Lock: h.ledger.LastRun(failure.Step)}
	if !h.options.Failures.FromLedger || failure.Killed || index < 0 || !h.version(index).Is(attempt.Lock) {
		return nil
	}
	return h.explainHeld(index, latestAttempt{lockfile.Latest{Attempt: attempt, Failure: &failure, Ended: time.Now()}, h.readEvidence(failure.Step)})
}

// holdUndone records, where failures are held, that a step's effect has not outlasted its run. Else it would run in every round.
func (h *Run) holdUndone(state Reading, problem *outcome.Problem) error {
	lock, locked := state.Locks[problem.Step]
	if !h.options.Failures.FromLedger || !locked {
		return problem
	}
	attempt := lockfile.Attempt{Step: problem.Step, Lock: lock}
	if err := h.operator.MayStart(); err != nil {
		return err
	} else if err := h.conn.runner.NoteUndone(h.NextTurn(state), attempt); err != nil {
		return err
	}
	problem.RetryAt, h.report.Unsettled = h.options.Failures.retryAt(h.bound.Steps[h.bound.IndexOf(problem.Step)], lock, time.Now()), UnsettledOf(attempt)
	return problem
}

// explainHeld tells of a failure as the run that met it did.
func (h *Run) explainHeld(index int, latest latestAttempt) *outcome.Problem {
	s := h.bound.Steps[index]
	problem := h.failureProblem(*latest.Failure, latest.evidence, min(latest.Lock.Retry, s.Retries)+1)
	problem.RetryAt, h.report.Unsettled = h.options.Failures.retryAt(s, latest.Lock, latest.Ended), UnsettledOf(latest.Attempt)
	return problem
}
