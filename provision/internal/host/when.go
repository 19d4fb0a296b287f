package host

import (
	"cmp"
	"fmt"

	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// noteFalseWhens records the steps that have made their own When false, so that they
// have drifted once it is true again. It fails with ErrReread if it has written or waited.
func (h *Run) noteFalseWhens(state Reading) error {
	for i, s := range h.bound.Steps[:h.options.Through] {
		lock, locked := state.Locks[s.Name]
		if !s.MayFalsifyWhen() || !locked || lock.WhenFalse {
			continue
		}
		justRan, found := h.attempts.made(i, lock), h.rechecked[i]
		switch {
		case justRan && found.turn != lock.Turn:
			return h.recheck(i, lock.Turn)
		case justRan && !found.holds, lock.Reboot && h.bound.Choice(s).Skipped && !justRan: // a run may have ended during the reboot
			if err := h.operator.MayStart(); err != nil {
				return err
			}
			return cmp.Or(h.conn.runner.NoteWhenFalse(h.NextTurn(state), s.Name), ErrReread)
		}
	}
	return nil
}

// recheckedWhen is what a step's When was after the step had run in a turn.
type recheckedWhen struct {
	turn  int
	holds bool
}

func (h *Run) recheck(index, turn int) error {
	holds, err := h.peers.Recheck(index)
	if problem := outcome.AsProblem(err); problem != nil && !h.stop.requested() {
		unknown := *problem
		unknown.Message = fmt.Sprintf("step %s has run, but it is not known whether it has made its when false, so it may not run when that is next true: %s", h.bound.Steps[index].Name, problem.Message)
		return &unknown
	}
	if err == nil {
		h.rechecked[index] = recheckedWhen{turn, holds}
	}
	if err == nil && !holds { // as the next run will find it
		err = h.apply(Decision{Step: index, Choice: &program.Choice{Skipped: true}}, nil)
	}
	return h.afterWait(err)
}
