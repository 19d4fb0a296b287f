package host

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
)

// sharedFailure fails the host if a step did in a turn that this run waited for.
// Otherwise ten operators who raced would try a broken step ten times.
func (h *Run) sharedFailure(turn lockfile.Turn) *outcome.Problem {
	failure := turn.Failure
	if failure == nil || turn.Number <= h.endedBefore {
		return nil
	}
	if turn.Number == h.attempts.ownTurn && !failure.Killed && h.mayRetry(h.bound.IndexOf(failure.Step)) {
		return nil
	}
	if problem := h.heldAfterWaiting(*failure); problem != nil {
		return problem
	}
	problem := h.explainFailure(*failure)
	if turn.Run != h.operator.Run {
		problem.Message = "in the run of " + turn.Operator + ", " + problem.Message
	}
	return problem
}

// evidence is what a host keeps of a step's latest attempt, beside how it ended.
type evidence struct {
	logEnd mask.Quote
	why    runner.Why
}

func (h *Run) readEvidence(step string) evidence {
	found := evidence{h.conn.runner.LogEnd(step), h.conn.runner.WhyFailed(step)}
	if !found.logEnd.Empty() || !found.why.Command.Empty() {
		needs := h.quoteNeeds(step)
		found.logEnd, found.why.Command = found.logEnd.FromLog(needs), found.why.Command.FromLog(needs)
	}
	return found
}

// explainFailure asks the host for the rest of the story. The failure stands if
// the host is lost meanwhile.
func (h *Run) explainFailure(failure lockfile.Failure) *outcome.Problem {
	index := h.bound.IndexOf(failure.Step)
	problem := h.failureProblem(failure, h.readEvidence(failure.Step), h.attempts.tries[index])
	if lock, own := h.attempts.locks[index]; own {
		problem.RetryAt = h.options.Failures.retryAt(h.bound.Steps[index], lock, time.Now())
	}
	return problem
}

func (h *Run) failureProblem(failure lockfile.Failure, found evidence, tries int) *outcome.Problem {
	name, index, why := failure.Step, h.bound.IndexOf(failure.Step), found.why
	problem := &outcome.Problem{Fault: outcome.StepExited, Step: name, Detail: found.logEnd.Sealed()}
	h.report.setStep(name, outcome.StepFailed)
	place := ""
	beforeReason, endsWithReason := found.logEnd.CutSuffix(why.LogLine())
	switch {
	case failure.Undone:
		return stillDrifted(name, "has run, and its effect did not last", h.passes.drift[index])
	case failure.Killed:
		h.report.setStep(name, outcome.StepInterrupted)
		h.report.settled(name)
		problem.Fault, problem.Message = outcome.StepKilled, fmt.Sprintf("the repeatable step %s was interrupted", name)
	case failure.TimedOut && index >= 0 && h.bound.Steps[index].Timeout > 0:
		problem.Message = fmt.Sprintf("step %s timed out after %s", name, h.bound.Steps[index].Timeout)
	case failure.TimedOut:
		problem.Message = fmt.Sprintf("step %s timed out", name)
	case why.NotInstalled != "" && endsWithReason: // an older sub leaves an earlier attempt's reason
		problem.Message = fmt.Sprintf("step %s: %s", name, why.NotInstalled)
		problem.Detail = beforeReason.Sealed()
	default:
		problem.Message = fmt.Sprintf("step %s exited with status %d", name, failure.Status)
		problem.Status, problem.AgentDropped = failure.Status, why.AgentDropped && found.logEnd.Matches(mentionsAgent)
		if index >= 0 && why.Line > 0 && why.Status == failure.Status {
			place = describePlace(h.bound.Steps[index], why, h.bound.HidesText())
		}
	}
	if tries > 1 {
		problem.Message += fmt.Sprintf(" (try %d of %d)", tries, h.bound.Steps[index].Retries+1)
	}
	if why.DiskFull {
		problem.Message += ", and the disk is full (no space left) in " + h.bound.Spec.StateDir
	}
	problem.Message += place
	return problem
}

// mentionsAgent matches what ssh, ssh-add and git print for want of one.
var mentionsAgent = regexp.MustCompile(`\(publickey|\bagent\b|SSH_AUTH_SOCK`)

// describePlace names the line and the command at which bash gave up.
func describePlace(s *program.Step, why runner.Why, hidden bool) string {
	command := why.Command
	if lines := strings.Split(s.Script, "\n"); why.Piped > 1 && why.Line <= len(lines) { // of a pipeline, bash names only the last
		command = mask.Quoted(strings.TrimSpace(lines[why.Line-1]))
	}
	if command.Is(s.Script) {
		return ""
	} else if hidden {
		return fmt.Sprintf(" at line %d", why.Line)
	}
	return fmt.Sprintf(" at line %d: %s", why.Line, command.InLine(100))
}

// explainUnrecorded is for a step that ended, and for which the host has no result.
func (h *Run) explainUnrecorded(step string, end runner.End) *outcome.Problem {
	problem := &outcome.Problem{
		Fault: outcome.StepUnrecorded, Step: step, Detail: end.Unrecorded.Detail,
		Message: fmt.Sprintf("step %s exited with status %d, but %s", step, end.Status, end.Unrecorded.Message),
	}
	switch cause := end.Unrecorded.Cause; {
	case cause == runner.WritesLost:
		problem.Fault = outcome.WritesLost
	case cause == runner.LedgerGone:
		problem.Fault = outcome.LedgerGone
	case end.Status != 0:
		problem.Detail = h.quoteLog(step)
	}
	h.report.setStep(step, outcome.StepInterrupted)
	if h.bound.Steps[h.bound.IndexOf(step)].Repeatable {
		h.report.settled(step)
	}
	return problem
}
