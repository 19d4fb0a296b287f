package host

import (
	"errors"
	"slices"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/outcome"
)

// This file applies what Peers decides.

func (h *Run) join(peers Peers, dry bool) {
	h.peers = peers
	if peers != nil {
		peers.Join(worker{h, dry})
	}
}

// firstUndecided returns the first step that the host cannot judge before it gets there,
// or else how many may run.
func (h *Run) firstUndecided(state Reading) int {
	for i, s := range h.bound.Steps[:h.options.Through] {
		if h.bound.Undecided(s) && (s.Repeatable || state.Decision.Needs[i] != lockfile.Done) {
			return i
		}
	}
	return h.options.Through
}

// noStop is what split returns if the host need not stop.
const noStop = -1

// split returns those of the pending steps that may run now, in one turn, and the
// step at which the host must then stop for its peers.
func (h *Run) split(state Reading, pending []int) (ready []int, stopAt int) {
	if h.peers == nil {
		return pending, noStop
	}
	for n, index := range pending {
		switch step := h.bound.Steps[index]; {
		case h.peers.HasPlace(index) || step.Fleet && h.bound.Runs(step):
			return pending[:n+1], index + 1 // others wait for its end
		case step.Parallel > 0 && h.bound.Runs(step):
			return pending[:n], index
		case step.MayFalsifyWhen() && h.bound.Runs(step):
			return pending[:n+1], index + 1 // no other step may come before its When is evaluated again
		}
	}
	if undecided := h.firstUndecided(state); undecided < h.options.Through {
		return pending, undecided
	}
	return pending, noStop
}

// arrive gets the host past a step before which it has done everything.
func (h *Run) arrive(state Reading, index int) error {
	decision, err := h.peers.Arrive(index, h.firstUndecided(state) == index)
	if err := h.apply(decision, err); err != nil || !decision.Elected {
		return h.afterWait(err)
	} else if problem := h.heldBack(index); problem != nil { // before any note of an attempt is written
		return h.afterWait(problem)
	}
	return h.afterWait(h.apply(h.peers.NoteAttempt(index)))
}

// apply returns the error that came with the decision, or else its own.
func (h *Run) apply(decision Decision, err error) error {
	h.report.warn(decision.Warning)
	if decision.Revoked {
		h.undecide(decision.Step)
	}
	if err != nil || decision.Choice == nil {
		return err
	}
	s := h.bound.Steps[decision.Step]
	h.peers.Compute(func() {
		if h.bound, err = h.bound.With(s, *decision.Choice); err == nil {
			h.bound.Refresh(&h.wanted.Steps[decision.Step], s)
		}
	})
	if err != nil {
		return &outcome.Problem{Fault: outcome.Blocked, Step: s.Name, Message: err.Error(), Err: err}
	}
	return nil
}

func (h *Run) undecide(index int) {
	h.bound, h.passed = h.bound.Undo(h.bound.Steps[index]), min(h.passed, index)
}

// afterWait turns what came of a wait into what the operation returns. If all went
// well, it must read the ledger again.
func (h *Run) afterWait(err error) error {
	switch refusal, refused := errors.AsType[*Refusal](err); {
	case err == nil:
		return ErrReread
	case h.stop.parent.Err() != nil || h.stop.requested(): // which has failed whatever was being read
		return operator.ErrStopped
	case refused:
		h.report.Unsettled = refusal.Unsettled
		return h.Refuse(refusal.Reason, refusal.Problem)
	}
	return err
}

// undecideDropped reports whether a step is pending again without its vars, as when
// another operator has run it with others. All such steps are then decided afresh.
func (h *Run) undecideDropped(pending []int) bool {
	if !slices.ContainsFunc(pending, func(i int) bool { return h.bound.DroppedVars(h.bound.Steps[i]) }) {
		return false
	}
	for i, s := range h.bound.Steps {
		if h.bound.DroppedVars(s) {
			h.undecide(i)
		}
	}
	return true
}
