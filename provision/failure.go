package provision

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

func mayRetry(h *hostRun, index int) bool {
	return index >= 0 && h.attempts.tries[index] <= h.bound.steps[index].Retries && !h.stop.requested()
}

// withheld returns why a step may not start, if Options.HoldFailures or Withhold says so.
func withheld(h *hostRun, index int) *Problem {
	if problem := held(h, index); problem != nil {
		return problem
	}
	if !h.withholds(index) {
		return nil
	}
	s := h.bound.steps[index]
	h.report.setStep(s.Name, StepFailed)
	return &Problem{Fault: StepExited, Step: s.Name, Message: fmt.Sprintf("step %s failed before, and is not tried again until it changes", s.Name)}
}

func (h *hostRun) withholds(index int) bool {
	s, withhold := h.bound.steps[index], h.run.options.Withhold
	if withhold == nil || s.Repeatable || !h.bound.runs(s) || h.attempts.tries[index] > 0 {
		return false
	}
	// Beyond the checksum, since a longer timeout or a fixed validate may be the cure.
	return withhold(h.report.Host, s.Name, fmt.Sprint(s.checksum, h.history.Steps[index].Inputs, s.Timeout, s.Retries, s.Files))
}

// withheldFirst fails a host on which not even the first pending step may start.
func withheldFirst(h *hostRun, pending []int) error {
	if len(pending) > 0 {
		if problem := withheld(h, pending[0]); problem != nil {
			return problem
		}
	}
	return heldFirst(h, pending)
}

// sharedFailure fails the host if a step did in a turn that this run waited for.
// Otherwise ten operators who raced would try a broken step ten times.
func sharedFailure(h *hostRun, turn lockfile.Turn) *Problem {
	failure := turn.Failure
	if failure == nil || turn.Number <= h.endedBefore {
		return nil
	}
	if turn.Number == h.attempts.ownTurn && !failure.Killed && mayRetry(h, h.bound.index(failure.Step)) {
		return nil
	}
	if problem := heldAfterWaiting(h, *failure); problem != nil {
		return problem
	}
	problem := explainFailure(h, *failure)
	if turn.Run != h.run.id {
		problem.Message = "in the run of " + turn.Operator + ", " + problem.Message
	}
	return problem
}

// evidence is what a host keeps of a step's latest attempt, beside how it ended.
type evidence struct {
	logEnd string
	why    runner.Why
}

func readEvidence(h *hostRun, step string) evidence {
	return evidence{h.conn.runner.LogEnd(step), h.conn.runner.WhyFailed(step)}
}

// explainFailure asks the host for the rest of the story. The failure stands if
// the host is lost meanwhile.
func explainFailure(h *hostRun, failure lockfile.Failure) *Problem {
	index := h.bound.index(failure.Step)
	problem := failureProblem(h, failure, readEvidence(h, failure.Step), h.attempts.tries[index])
	if lock, own := h.attempts.locks[index]; own && !failure.Killed {
		problem.RetryAt = h.run.retryAt(h.bound.steps[index], lock)
	}
	return problem
}

func failureProblem(h *hostRun, failure lockfile.Failure, found evidence, tries int) *Problem {
	name, index, why := failure.Step, h.bound.index(failure.Step), found.why
	problem := &Problem{Fault: StepExited, Step: name, Detail: found.logEnd}
	h.report.setStep(name, StepFailed)
	place := ""
	switch {
	case failure.Killed:
		h.report.setStep(name, StepInterrupted)
		h.report.settled(name)
		problem.Fault, problem.Message = StepKilled, fmt.Sprintf("the repeatable step %s was interrupted", name)
	case failure.TimedOut && index >= 0 && h.bound.steps[index].Timeout > 0:
		problem.Message = fmt.Sprintf("step %s timed out after %s", name, h.bound.steps[index].Timeout)
	case failure.TimedOut:
		problem.Message = fmt.Sprintf("step %s timed out", name)
	case why.NotInstalled != "" && strings.HasSuffix(problem.Detail, why.LogLine()): // an older sub leaves an earlier attempt's reason
		problem.Message = fmt.Sprintf("step %s: %s", name, why.NotInstalled)
		problem.Detail = strings.TrimSpace(strings.TrimSuffix(problem.Detail, why.LogLine()))
	default:
		problem.Message = fmt.Sprintf("step %s exited with status %d", name, failure.Status)
		problem.Status, problem.AgentDropped = failure.Status, why.AgentDropped && mentionsAgent.MatchString(problem.Detail)
		if index >= 0 && why.Line > 0 && why.Status == failure.Status {
			place = describePlace(h.bound.steps[index], why)
		}
	}
	if tries > 1 {
		problem.Message += fmt.Sprintf(" (try %d of %d)", tries, h.bound.steps[index].Retries+1)
	}
	if why.DiskFull {
		problem.Message += ", and the disk is full (no space left) in " + h.run.spec.StateDir
	}
	problem.Message += place
	return problem
}

// mentionsAgent matches what ssh, ssh-add and git print for want of one.
var mentionsAgent = regexp.MustCompile(`\(publickey|\bagent\b|SSH_AUTH_SOCK`)

// describePlace names the line and the command at which bash gave up.
func describePlace(s *step, why runner.Why) string {
	command, _, more := strings.Cut(why.Command, "\n")
	if lines := strings.Split(s.Script, "\n"); why.Piped > 1 && why.Line <= len(lines) { // of a pipeline, bash names only the last
		command, more = strings.TrimSpace(lines[why.Line-1]), false
	}
	if command == s.Script {
		return ""
	} else if short := fmt.Sprintf("%.100s", command); more || short != command {
		command = short + " ..."
	}
	return fmt.Sprintf(" at line %d: %s", why.Line, command)
}

// explainUnrecorded is for a step that ended, and for which the host has no result.
func explainUnrecorded(h *hostRun, step string, end runner.End) *Problem {
	problem := &Problem{
		Fault: StepUnrecorded, Step: step, Detail: end.Unrecorded.Detail,
		Message: fmt.Sprintf("step %s exited with status %d, but %s", step, end.Status, end.Unrecorded.Message),
	}
	switch cause := end.Unrecorded.Cause; {
	case cause == runner.WritesLost:
		problem.Fault = WritesLost
	case cause == runner.LedgerGone:
		problem.Fault = LedgerGone
	case end.Status != 0:
		problem.Detail = h.conn.runner.LogEnd(step)
	}
	h.report.setStep(step, StepInterrupted)
	if h.bound.steps[h.bound.index(step)].Repeatable {
		h.report.settled(step)
	}
	return problem
}
