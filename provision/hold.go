package provision

import (
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
)

// latestAttempts is what Options.HoldFailures goes by, as it was after one turn.
type latestAttempts struct {
	turn   int
	byStep map[int]latestAttempt
}

type latestAttempt struct {
	lockfile.Latest
	evidence evidence // if it failed
}

// findFailures reads the latest attempts of the steps that have to run, and have no
// lock: an attempt gives up its step's lock as it begins.
func findFailures(h *hostRun, state reading) error {
	if !h.run.options.HoldFailures {
		return nil
	} else if h.latest.byStep == nil || h.latest.turn != state.Turn.Number {
		h.latest = latestAttempts{state.Turn.Number, map[int]latestAttempt{}}
	}
	var lockless, unread []int
	for i, s := range h.bound.steps[:h.run.through] {
		_, locked := state.Locks[s.Name]
		if locked || state.Generation == "" || h.bound.choices[s].unrun() || s.Repeatable && h.bound.undecided(s) {
			continue
		}
		lockless = append(lockless, i)
		if _, known := h.latest.byStep[i]; !known {
			unread = append(unread, i)
		}
	}
	if err := readLatestAttempts(h, unread); err != nil {
		h.latest.byStep = nil
		return err
	}
	for _, i := range lockless {
		if latest := h.latest.byStep[i]; latest.Failure != nil {
			h.report.Unsettled = unsettled(latest.Attempt)
			break
		}
	}
	return nil
}

func readLatestAttempts(h *hostRun, indexes []int) error {
	if len(indexes) == 0 {
		return nil
	}
	all, err := h.conn.runner.LatestAttempts(lists.Map(indexes, func(i int) string { return h.bound.steps[i].Name }))
	if err != nil {
		return err
	}
	failed := false
	for n, latest := range all {
		found := latestAttempt{Latest: latest}
		if latest.Failure != nil {
			found.evidence, failed = readEvidence(h, latest.Step), true
		}
		h.latest.byStep[indexes[n]] = found
	}
	if !failed {
		return nil
	}
	// The evidence is whole, and of those attempts, only if the link has held and no turn has begun.
	run, err := h.conn.runner.TurnRun(h.latest.turn + 1)
	if run != "" {
		return errReread
	}
	return err
}

func unsettled(attempt lockfile.Attempt) Unsettled {
	return Unsettled{Step: attempt.Step, Turn: attempt.Lock.Turn}
}

// settings returns a digest of what may cure a failure, and is in neither the checksum nor the inputs.
func (s *step) settings() string {
	text := fmt.Appendf(nil, "%d %d", s.Timeout, s.Retries)
	for _, file := range s.Files {
		if file.Validate != "" {
			text = fmt.Appendf(text, " %q %q", file.Dest, file.Validate)
		}
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// definedAs reports whether an attempt was of the step as it is now, but perhaps for its inputs.
func (s *step) definedAs(lock lockfile.Lock) bool {
	return lock.Checksum == s.checksum && (lock.Settings == "" || lock.Settings == s.settings())
}

// unchangedSince compares the inputs too, if they are known.
func (h *hostRun) unchangedSince(index int, lock lockfile.Lock) bool {
	s := h.bound.steps[index]
	return s.definedAs(lock) && (!h.bound.runs(s) || lock.Inputs == h.history.Steps[index].Inputs)
}

// failuresBefore counts the earlier runs in a row that have failed at a step as it is now.
func (h *hostRun) failuresBefore(index int) int {
	switch latest := h.latest.byStep[index]; {
	case latest.Failure == nil && !latest.Released, !h.unchangedSince(index, latest.Lock):
		return 0
	case h.attempts.made(index, latest.Lock):
		return latest.Lock.Failures
	default:
		return latest.Lock.Failures + 1
	}
}

// retryAt returns when a step may start again after this attempt has failed, or zero if no wait will do.
func (r *run) retryAt(s *step, failed lockfile.Lock) time.Time {
	if !r.options.HoldFailures || !s.Repeatable {
		return time.Time{}
	}
	wait, longest := r.options.BackOff, max(r.options.BackOff, time.Hour)
	for n := 0; n < failed.Failures && wait > 0 && wait < longest; n++ {
		wait = min(2*wait, longest)
	}
	return failed.Started.UTC().Truncate(time.Second).Add(wait) // as the ledger has it
}

// holds reports whether a step's latest attempt keeps it from starting.
func (h *hostRun) holds(index int, latest lockfile.Latest) bool {
	switch s := h.bound.steps[index]; {
	case latest.Failure == nil || !h.bound.runs(s) || !h.unchangedSince(index, latest.Lock):
		return false
	case h.attempts.made(index, latest.Lock): // and then lost its connection
		return !mayRetry(h, index)
	default:
		return !s.Repeatable || h.run.planning || time.Now().Before(h.run.retryAt(s, latest.Lock))
	}
}

// held returns the failure that keeps a step from starting, if findFailures has found one.
func held(h *hostRun, index int) *Problem {
	if latest := h.latest.byStep[index]; h.holds(index, latest.Latest) {
		return explainHeld(h, index, latest)
	}
	return nil
}

// heldFirst fails a host on which the first step that would run is held.
func heldFirst(h *hostRun, pending []int) error {
	for _, index := range pending {
		if problem := held(h, index); problem != nil {
			return problem
		} else if !h.bound.choices[h.bound.steps[index]].unrun() {
			break
		}
	}
	return nil
}

// heldAfterWaiting is held for the failure with which the last turn has just ended.
func heldAfterWaiting(h *hostRun, failure lockfile.Failure) *Problem {
	index, attempt := h.bound.index(failure.Step), lockfile.Attempt{Step: failure.Step, Lock: h.ledger.LastRun(failure.Step)}
	if !h.run.options.HoldFailures || failure.Killed || index < 0 || !h.unchangedSince(index, attempt.Lock) {
		return nil
	}
	return explainHeld(h, index, latestAttempt{lockfile.Latest{Attempt: attempt, Failure: &failure}, readEvidence(h, failure.Step)})
}

// explainHeld tells of a failure as the run that met it did.
func explainHeld(h *hostRun, index int, latest latestAttempt) *Problem {
	problem := failureProblem(h, *latest.Failure, latest.evidence, min(latest.Lock.Retry, h.bound.steps[index].Retries)+1)
	problem.RetryAt, h.report.Unsettled = h.run.retryAt(h.bound.steps[index], latest.Lock), unsettled(latest.Attempt)
	return problem
}
