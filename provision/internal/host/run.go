package host

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/changes"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// errConcluded ends an operation whose result already says why.
var errConcluded = errors.New("concluded")

// Run is one run's work on one host. It outlives any one connection, and is for one goroutine.
type Run struct {
	options  *Options
	operator *operator.Operator
	bound    *program.Binding
	wanted   lockfile.Wanted  // what the file asks of the host
	ledger   *lockfile.Ledger // as it was last read
	peers    Peers            // nil unless the host may have to wait for others

	stop     *stopGate
	conn     *connection
	attempts *attemptTracker
	log      *logFollower
	report   *report
	latest   latestAttempts
	passes   *passes
	// rechecked holds, by step, what noteFalseWhens has found.
	rechecked map[int]recheckedWhen
	// inherited is what inheritMarks has found, or nil.
	inherited []mask.Mark

	// endedBefore is the last turn that had ended when the ledger was first read,
	// or -1 until then.
	endedBefore int
	// awaited describes the other run's turn that was last announced.
	awaited string
	// introduced is whether the peers have been shown a reading.
	introduced bool
	// passed is how many steps the host is past, which are not looked at for drift again.
	passed int
	// requirementsMet and noStepMoved are whether checkRequirements and checkNoStepMoved have accepted the host.
	requirementsMet, noStepMoved bool
}

// New touches no host. Close the Run.
func New(ctx context.Context, options *Options, bound *program.Binding) *Run {
	by := options.Operator
	h := &Run{options: options, operator: by, bound: bound, stop: newStopGate(ctx, by.Stop()), endedBefore: -1}
	h.wanted = lockfile.Wanted{
		Generation: bound.Spec.Generation, Claim: options.Claim, Steps: bound.Wanted(), Task: bound.Spec.Task.Task, Committed: by.Committed(),
		Checkout: options.Checkout, Run: by.Run, AllowAhead: options.AllowAhead, AllowOutOfOrder: options.AllowOutOfOrder, AllowMoved: options.AllowMoved,
	}
	for i, step := range h.wanted.Steps {
		h.wanted.Steps[i].Definition = options.Definitions[step.Name]
		h.wanted.Steps[i].Rerun = slices.Contains(options.Rerun, step.Name)
	}
	h.passes, h.rechecked = newPasses(), map[int]recheckedWhen{}
	h.report = newReport(bound.Host.Name, h.wanted.Steps, by.Raise)
	h.log = &logFollower{on: options.Follow, report: h.report}
	h.attempts = &attemptTracker{report: h.report, passes: h.passes, log: h.log, tries: map[int]int{}, doubts: map[int]int{}, locks: map[int]lockfile.Lock{}}
	h.conn = &connection{
		dial:   func() (Runner, error) { return options.Dial(h.stop.ctx, bound.Host.Target) },
		window: options.Reconnect, stop: h.stop, report: h.report, stepUnderWay: h.attempts.underWay,
		reboots: options.Reboots, target: bound.Host.Target,
	}
	h.attempts.onProgress = h.conn.madeProgress
	return h
}

// Resume goes on from the result of an earlier Run on the host, which has answered
// and so is worth waiting for.
func (h *Run) Resume(earlier outcome.Result) { h.conn.answered, h.report.Result = true, earlier }

// Recall has the result say what is known of the host, should its ledger not be read again.
func (h *Run) Recall(earlier outcome.Result) {
	h.report.Generation, h.report.Marked, h.report.MarkedBy = earlier.Generation, earlier.Marked, earlier.MarkedBy
}

// Result is how the host stands.
func (h *Run) Result() outcome.Result { return h.report.Result }

// SetStatus says how an operation has left the host.
func (h *Run) SetStatus(status outcome.Status, note string) { h.report.set(status, note) }

// Bound returns the steps with all that has been decided about them.
func (h *Run) Bound() *program.Binding { return h.bound }

// Runner returns the present login. There is one during an operation, and as a rule after it.
func (h *Run) Runner() Runner { return h.conn.runner }

// Context ends when the work has to.
func (h *Run) Context() context.Context { return h.stop.ctx }

// HangUp ends the present login. The next operation makes another.
func (h *Run) HangUp() { h.conn.hangUp() }

// Close ends the work.
func (h *Run) Close() {
	h.conn.hangUp()
	h.stop.cancel(nil)
}

// Perform does an operation, across lost connections, and completes the result.
func (h *Run) Perform(operation func() error) {
	err := operator.ErrStopped
	if !h.stop.requested() {
		err = h.conn.keepTrying(operation)
	}
	result, current := &h.report.Result, h.attempts.current
	loss, lost := errors.AsType[*remote.Error](err)
	left := errors.Is(err, operator.ErrStopped) || h.stop.ctx.Err() != nil
	switch problem := outcome.AsProblem(err); {
	case err == nil || errors.Is(err, errConcluded):
	case problem != nil:
		result.Status, result.Err = outcome.Failed, problem
		if outcome.IsBlocked(problem) {
			result.Reason = lockfile.Blocked
		}
	case left && current != nil:
		h.report.setStep(current.name, outcome.StepRunning)
		result.Status = outcome.Running
		if others := h.attempts.mayHaveGoneOn(); others != "" && h.conn.runner == nil {
			h.report.warn(fmt.Sprintf("the connection was lost during step %s; the host records how it ends%s", current.name, others))
		}
	case left:
		if result.Status != outcome.Running && result.Steps != nil {
			result.Status = outcome.Pending
		}
	case lost && current != nil:
		h.report.setStep(current.name, outcome.StepRunning)
		message := fmt.Sprintf("lost while step %s was under way; the host records how it ends%s", current.name, h.attempts.mayHaveGoneOn())
		result.Status, result.Err = outcome.Unreachable, &outcome.Problem{Fault: outcome.StepUnseen, Step: current.name, Err: err, Detail: err.Error(), Message: message}
	case lost && !loss.SudoFailed():
		result.Status, result.Err = outcome.Unreachable, err
	default:
		result.Status, result.Err = outcome.Failed, err
	}
}

// NextTurn asks for the turn that follows the ledger's last.
func (h *Run) NextTurn(state Reading) runner.TurnRequest {
	return h.operator.TurnAfter(state.Ledger.Ledger)
}

// claimingTurn is NextTurn, which also takes a blank host if it is to be taken.
func (h *Run) claimingTurn(state Reading) runner.TurnRequest {
	turn := h.NextTurn(state)
	if state.Decision.Claim {
		turn.Claim = h.bound.Spec.Generation
	}
	return turn
}

// NewLock returns what is known of a step's lock before it starts.
func (h *Run) NewLock(index int) lockfile.Lock {
	step, lock := h.wanted.Steps[index], h.operator.NewLock()
	lock.Checksum, lock.Inputs, lock.Definition = step.Checksum, step.Inputs, step.Definition
	lock.Repeatable, lock.Reboot = step.Repeatable, step.Reboot
	lock.Host, lock.Retry = h.bound.Host.Name, h.attempts.tries[index]
	lock.Earlier, lock.Tracked = h.ledger.LastRun(step.Name).EarlierThan(step), h.wanted.Tracked(step.Name, lock.Host)
	if h.options.Failures.FromLedger && h.bound.Runs(h.bound.Steps[index]) {
		lock.Settings, lock.Failures = h.version(index).Settings(), h.failuresBefore(index)
	}
	return lock
}

func (h *Run) finder() changes.Finder {
	return changes.Finder{Host: h.conn.runner, Bound: h.bound, Locks: h.ledger.Locks, Warn: h.report.warn}
}
