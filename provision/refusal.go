package provision

import (
	"fmt"
	"time"

	"github.com/sub/sub/lockfile"
)

// decline makes a decision to skip or refuse the host its result, and returns
// what ends the operation.
func decline(h *hostRun, state reading) error {
	h.report.Status, h.report.Reason = Skipped, state.decision.Reason
	if state.decision.Reason == lockfile.Edited {
		h.report.Status, h.report.Err = Refused, explainEdit(h, state.decision.Step)
	} else if state.decision.Verdict == lockfile.Refuse {
		h.report.Status, h.report.Err = Refused, explainRefusal(h.conn.runner, h.bound.Program, state, h.history.Committed)
	}
	return errConcluded
}

// explainRefusal may ask the host for details. The refusal stands without them.
func explainRefusal(host ledgerReader, program *Program, state reading, committed time.Time) *Problem {
	step, lock := state.decision.Step, state.LastRun(state.decision.Step)
	problem := &Problem{Fault: Refusal, Step: step}
	switch state.decision.Reason {
	case lockfile.Damaged:
		return explainDamage(host, program, state)
	case lockfile.Moved:
		other, _ := state.Elsewhere(program.spec.Generation)
		problem.Message = fmt.Sprintf("this host's ledger is in %s, and %s now means another account's home; it would read as blank, and run every step again", other.Dir, program.spec.StateDir)
	case lockfile.Busy:
		problem.Message = fmt.Sprintf("%s has been rolling out to this host since %s", state.Mark.Operator, clock(state.Mark.Since))
	case lockfile.Interrupted:
		if step == "" {
			problem.Message = "an adoption began here and did not finish"
			break
		}
		problem.Message = fmt.Sprintf("step %s was interrupted, and nobody knows how far it got", step)
		problem.Detail = host.LogEnd(step)
	case lockfile.Ahead:
		problem.Message = fmt.Sprintf("this host has run step %s, which is not in the file", step)
		if program.index(step) >= 0 {
			problem.Message = fmt.Sprintf("step %s last ran here from commit %.12s, which is later than this checkout", step, lock.Commit)
			if !lock.Committed.After(committed) {
				problem.Message = fmt.Sprintf("step %s last ran here from commit %.12s, which this checkout lacks, so it would be taken back", step, lock.Commit)
			}
		}
	default:
		problem.Message = fmt.Sprintf("step %s has not run here, and a step that follows it has", step)
	}
	return problem
}

func explainDamage(host ledgerReader, program *Program, state reading) *Problem {
	damage, dir := state.Damage, program.spec.StateDir
	if damage.Newer {
		return &Problem{Fault: NewerLedger, Message: fmt.Sprintf("the ledger in %s is newer than this sub: %s", dir, damage.What)}
	} else if damage.Unreadable {
		return &Problem{Fault: NoAccess, Message: damage.What}
	}
	problem := &Problem{Fault: Refusal, Message: fmt.Sprintf("the ledger in %s is damaged: %s", dir, damage.What)}
	if open := state.Turn.Open; open != nil && !open.Lock.Repeatable {
		problem.Message += fmt.Sprintf("; and step %s was interrupted, so nobody knows how far it got", open.Step)
	} else if finished, err := host.FinishedSteps(); err == nil {
		problem.Step = furthestFinished(program.steps, finished)
	}
	if latest, err := host.LatestStep(); err == nil && latest != "" {
		problem.Detail = host.LogEnd(latest)
	}
	return problem
}

// furthestFinished returns the once-step up to which every one has finished, and
// after which none has. If there is no such step, it returns "": adopting too far
// would lose a step, and too short would repeat one.
func furthestFinished(steps []*step, finished map[string]bool) (furthest string) {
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
