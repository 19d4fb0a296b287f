package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// errConcluded ends an operation whose result already says why.
var errConcluded = errors.New("concluded")

// hostRun is one run's work on one host. It outlives any one connection.
type hostRun struct {
	run     *run
	bound   *binding
	history lockfile.History // what the file asks of the host
	ledger  *lockfile.Ledger // as it was last read

	stop     *stopGate
	conn     *connection
	attempts *attemptTracker
	log      *logFollower
	report   *hostReport
	seat     *seat // nil unless the host is in a cohort

	// endedBefore is the last turn that had ended when the ledger was first read,
	// or -1 until then.
	endedBefore int
	// awaited is the other turn that was last announced.
	awaited string
	// probed is how many steps the host is past, which are not looked at for drift again.
	probed int
	// layersChecked is whether checkLayers has passed the host.
	layersChecked bool
	// failedProbes says how each probe that found drift ended, by step.
	failedProbes map[string]string
	latest       latestAttempts
}

func (r *run) newHostRun(ctx context.Context, bound *binding) *hostRun {
	h := &hostRun{run: r, bound: bound, stop: newStopGate(ctx, r.options.Stop), endedBefore: -1}
	h.history = lockfile.History{
		Generation: r.spec.Generation, Claim: r.spec.Claim, Steps: bound.history(),
		Committed: r.options.Committed, Checkout: r.options.Checkout, Run: r.id, AllowAhead: r.options.AllowAhead, AllowOutOfOrder: r.options.AllowOutOfOrder,
	}
	for i, step := range h.history.Steps {
		h.history.Steps[i].Definition = r.options.Definitions[step.Name]
		h.history.Steps[i].Rerun = slices.Contains(r.options.Rerun, step.Name)
	}
	h.report = newHostReport(bound.host.Name, h.history.Steps, r.raise)
	h.report.specs = bound.steps
	h.log = &logFollower{on: r.options.Follow, report: h.report}
	h.attempts = &attemptTracker{report: h.report, log: h.log, tries: map[int]int{}, locks: map[int]lockfile.Lock{}}
	h.conn = &connection{
		dial:   func() (hostRunner, error) { return r.dial(h.stop.ctx, bound.host.Target) },
		window: r.options.Reconnect, stop: h.stop, report: h.report, stepUnderWay: h.attempts.underWay,
	}
	h.attempts.onProgress = h.conn.madeProgress
	return h
}

func (h *hostRun) close() {
	h.conn.hangUp()
	h.stop.cancel(nil)
}

// perform does an operation, across lost connections, and completes the result.
func (h *hostRun) perform(operation func() error) {
	err := errStopped
	if !h.stop.requested() {
		err = h.conn.keepTrying(operation)
	}
	result, current := &h.report.Result, h.attempts.current
	loss, lost := errors.AsType[*remote.Error](err)
	left := errors.Is(err, errStopped) || h.stop.ctx.Err() != nil
	switch problem := asProblem(err); {
	case err == nil || errors.Is(err, errConcluded):
	case problem != nil:
		result.Status, result.Err = Failed, problem
		if problem.Fault.blocks() {
			result.Reason = lockfile.Blocked
		}
	case left && current != nil:
		h.report.setStep(current.name, StepRunning)
		result.Status = Running
		if others := h.attempts.mayHaveGoneOn(); others != "" && h.conn.runner == nil {
			h.report.warn(fmt.Sprintf("the connection was lost during step %s; the host records how it ends%s", current.name, others))
		}
	case left:
		if result.Status != Running && result.Steps != nil {
			result.Status = Pending
		}
	case lost && current != nil:
		h.report.setStep(current.name, StepRunning)
		message := fmt.Sprintf("lost while step %s was under way; the host records how it ends%s", current.name, h.attempts.mayHaveGoneOn())
		result.Status, result.Err = Unreachable, &Problem{Fault: StepUnseen, Step: current.name, Err: err, Detail: err.Error(), Message: message}
	case lost && !loss.SudoFailed():
		result.Status, result.Err = Unreachable, err
	default:
		result.Status, result.Err = Failed, err
	}
}

// nextTurn asks for the turn that follows the ledger's last.
func (h *hostRun) nextTurn(state reading) runner.TurnRequest {
	return h.run.turnAfter(state.Ledger.Ledger)
}

// claimingTurn is nextTurn, which also takes a blank host if it is to be taken.
func (h *hostRun) claimingTurn(state reading) runner.TurnRequest {
	turn := h.nextTurn(state)
	if state.decision.Claim {
		turn.Claim = h.run.spec.Generation
	}
	return turn
}

// newLock returns what is known of a step's lock before it starts.
func (h *hostRun) newLock(index int) lockfile.Lock {
	step, options := h.history.Steps[index], h.run.options
	lock := lockfile.Lock{
		Checksum: step.Checksum, Inputs: step.Inputs, Repeatable: step.Repeatable, Reboot: step.Reboot,
		Started: time.Now(), Retry: h.attempts.tries[index], Operator: options.Operator, Commit: options.Commit, Committed: options.Committed,
		Definition: step.Definition, Earlier: h.ledger.LastRun(step.Name).EarlierThan(step), Host: h.bound.host.Name,
	}
	if s := h.bound.steps[index]; options.HoldFailures && h.bound.runs(s) {
		lock.Settings, lock.Failures = s.settings(), h.failuresBefore(index)
	}
	return lock
}
