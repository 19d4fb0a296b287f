package host

import (
	"fmt"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// Decline makes a decision to skip or refuse the host its result, and returns
// what ends the operation.
func (h *Run) Decline(state Reading) error {
	switch decision := state.Decision; {
	case decision.Reason == lockfile.Edited:
		index := h.bound.IndexOf(decision.Step)
		problem, causes := h.finder().Edit(h.bound.Steps[index], state.LastRun(decision.Step))
		h.report.Steps[index].Causes = causes
		return h.Refuse(decision.Reason, problem)
	case decision.Verdict == lockfile.Refuse:
		return h.Refuse(decision.Reason, h.explainRefusal(state))
	}
	h.report.Status, h.report.Reason = outcome.Skipped, state.Decision.Reason
	return errConcluded
}

// Refuse makes a refusal the host's result, and returns what ends the operation.
func (h *Run) Refuse(reason lockfile.Reason, problem *outcome.Problem) error {
	h.report.Status, h.report.Reason, h.report.Err = outcome.Refused, reason, problem
	return errConcluded
}

// explainRefusal may ask the host for details. The refusal stands without them.
func (h *Run) explainRefusal(state Reading) *outcome.Problem {
	compiled, step, lock := h.bound.Program, state.Decision.Step, state.LastRun(state.Decision.Step)
	if problem := explainAroundTask(h.conn.runner, compiled.Spec.StateDir, state); problem != nil {
		return problem
	}
	problem := &outcome.Problem{Fault: outcome.Refusal, Step: step}
	switch state.Decision.Reason {
	case lockfile.Damaged:
		return h.explainDamage(state)
	case lockfile.Moved:
		dir := compiled.Spec.StateDir
		if state.Outer != nil {
			dir += "/" + compiled.Spec.Task.Folder()
		}
		problem.Message = describeLeftBehind(*state.LeftBehind, dir)
	case lockfile.Busy:
		problem.Message = fmt.Sprintf("%s has been rolling out to this host since %s", state.Mark.Operator, outcome.Clock(state.Mark.Since))
	case lockfile.Interrupted:
		if step == "" {
			problem.Message = "an adoption began here and did not finish"
			break
		}
		problem.Message = fmt.Sprintf("step %s was interrupted, and nobody knows how far it got", step)
		problem.Detail = h.quoteLog(step)
	case lockfile.Ahead:
		problem.Message = fmt.Sprintf("this host has run step %s, which is not in the file", step)
		if compiled.IndexOf(step) >= 0 {
			problem.Message = whyTakenBack(h.wanted, step, lock)
		}
	default:
		problem.Message = fmt.Sprintf("step %s has not run here, and a step that follows it has", step)
	}
	return problem
}

func (h *Run) explainDamage(state Reading) *outcome.Problem {
	host, damage, dir := h.conn.runner, state.Damage, h.bound.Spec.StateDir
	if damage.Newer {
		return &outcome.Problem{Fault: outcome.NewerLedger, Message: fmt.Sprintf("the ledger in %s is newer than this sub: %s", dir, damage.What)}
	} else if damage.Unreadable {
		return &outcome.Problem{Fault: outcome.NoAccess, Message: damage.What}
	}
	problem := &outcome.Problem{Fault: outcome.Refusal, Message: fmt.Sprintf("the ledger in %s is damaged: %s", dir, damage.What)}
	if open := state.Turn.Open; open != nil && !open.Lock.Repeatable {
		problem.Message += fmt.Sprintf("; and step %s was interrupted, so nobody knows how far it got", open.Step)
	} else if finished, err := host.FinishedSteps(dir); err == nil {
		problem.Step = furthestFinished(h.bound.Steps, finished)
	}
	if latest, err := host.LatestStep(); err == nil && latest != "" {
		problem.Detail = h.quoteLog(latest)
	}
	return problem
}

// furthestFinished returns the once-step up to which every one has finished, and
// after which none has. If there is no such step, it returns "": adopting too far
// would lose a step, and too short would repeat one.
func furthestFinished(steps []*program.Step, finished map[string]bool) (furthest string) {
	gap := false
	for _, s := range steps {
		switch {
		case s.Repeatable:
		case !finished[s.Name]:
			gap = true
		case gap:
			return ""
		default:
			furthest = s.Name
		}
	}
	return furthest
}
