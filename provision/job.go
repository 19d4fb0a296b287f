package provision

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

var (
	// errAgain has the work start over from a fresh reading of the ledger.
	errAgain   = errors.New("decide again")
	errStopped = errors.New("stopped by the operator")
	// errConcluded ends the work, whose result says why.
	errConcluded = errors.New("concluded")
)

// job is the work on one host. It outlives any one connection: after a loss it
// reads the ledger, and goes on from what the host has recorded.
type job struct {
	*Engine
	*binding
	*session
	history lockfile.History
	result  Result

	ctx    context.Context
	cancel context.CancelCauseFunc
	// While a step is under way, a request to stop does not cancel ctx.
	guard     sync.Mutex
	protected bool

	contacted bool      // the host has answered, so it is worth waiting for
	giveUpAt  time.Time // zero while the connection has been making progress
	// settled is the last turn that had ended when this job first looked, or -1.
	// A failure in any later one is this job's too.
	settled  int
	settling settling
	progress
}

func (e *Engine) newJob(ctx context.Context, bound *binding) *job {
	j := &job{Engine: e, binding: bound, settled: -1, result: Result{Host: bound.host.Name, Status: NotStarted}}
	j.history = lockfile.History{
		Generation: bound.spec.Generation, Claim: bound.spec.Claim, Steps: bound.history(),
		Committed: e.options.Committed, Run: e.run, AllowAhead: e.options.AllowAhead, AllowOutOfOrder: e.options.AllowOutOfOrder,
	}
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	parallel.OnClose(j.ctx, e.options.Stop, func() {
		j.guard.Lock()
		defer j.guard.Unlock()
		if !j.protected {
			j.cancel(errStopped)
		}
	})
	return j
}

// protect says whether a request to stop has to wait for what comes next. It
// fails if one has been made already.
func (j *job) protect(on bool) error {
	j.guard.Lock()
	defer j.guard.Unlock()
	if j.stopped() {
		return errStopped
	}
	j.protected = on
	return nil
}

func (j *job) hangUp() {
	if j.session != nil {
		j.Close()
		j.session = nil
	}
}

func (j *job) close() {
	j.hangUp()
	j.cancel(nil)
}

func (j *job) emit(event Event) {
	event.Host = j.host.Name
	j.raise(event)
}

func (j *job) notice(format string, args ...any) {
	j.emit(Event{Kind: Notice, Text: fmt.Sprintf(format, args...)})
}

// perform does the work, across lost connections, and completes the result.
func (j *job) perform(work func(*job) error) {
	err := errStopped
	if !j.stopped() {
		err = j.persist(work)
	}
	problem, isProblem := errors.AsType[*Problem](err)
	connection, isConnection := errors.AsType[*remote.Error](err)
	switch {
	case err == nil || errors.Is(err, errConcluded):
	case isProblem:
		j.fail(problem)
	case errors.Is(err, errStopped) || j.ctx.Err() != nil:
		j.leave()
	case isConnection && j.attempt != nil:
		j.setStep(j.attempt.index, StepRunning)
		j.result.Status, j.result.Err = Unreachable, &Problem{Fault: StepUnseen, Step: j.attempt.name, Err: err, Detail: err.Error(),
			Message: fmt.Sprintf("lost while step %s was under way; the host records how it ends", j.attempt.name)}
	case isConnection && !connection.Reached():
		j.result.Status, j.result.Err = Unreachable, err
	default:
		j.result.Status, j.result.Err = Failed, err
	}
}

func (j *job) fail(problem *Problem) { j.result.Status, j.result.Err = Failed, problem }

// leave reports a host that the operator would not wait for.
func (j *job) leave() {
	switch {
	case j.attempt != nil:
		j.setStep(j.attempt.index, StepRunning)
		j.result.Status = Running
	case j.result.Status != Running && j.result.Steps != nil:
		j.result.Status = Pending
	}
}

func (j *job) persist(work func(*job) error) error {
	for pause := 50 * time.Millisecond; ; {
		var err error
		if j.session == nil {
			j.session, err = j.connect(j.ctx, j.host.Target)
		}
		if err == nil {
			err = work(j)
		}
		if errors.Is(err, errAgain) {
			continue
		}
		if _, final := errors.AsType[*Problem](err); final || !j.contacted || !j.mayPass(err) {
			return err
		}
		j.hangUp()
		if j.attempt == nil && j.stopped() { // nothing is left to wait for
			return errStopped
		}
		if j.giveUpAt.IsZero() {
			j.giveUpAt, pause = time.Now().Add(j.options.Reconnect), 50*time.Millisecond
			if j.options.Reconnect > 0 && j.rebootBy.IsZero() {
				j.notice("%s; reconnecting for up to %s", firstLine(err), j.options.Reconnect)
			}
		}
		if !j.rebootBy.IsZero() && time.Now().After(j.rebootBy) {
			return j.rebootTimedOut(err)
		} else if j.rebootBy.IsZero() && !time.Now().Before(j.giveUpAt) {
			return err
		}
		if !parallel.Sleep(j.ctx, pause/2+rand.N(pause)) {
			return context.Cause(j.ctx)
		}
		pause = min(2*pause, 2*time.Second)
	}
}

// mayPass allows for pam_nologin, which refuses logins until a boot is complete.
func (j *job) mayPass(err error) bool {
	failure, ok := errors.AsType[*remote.Error](err)
	return remote.Passing(err) || ok && failure.Cause == remote.LoginRefused && failure.Jump == "" && !j.rebootBy.IsZero()
}

func firstLine(err error) string {
	if failure, ok := errors.AsType[*remote.Error](err); ok {
		return failure.Message
	}
	return err.Error()
}

// change makes a request that takes a turn, and expects the given reply.
func (j *job) change(functions *library, request, expected string) error {
	reply, body, err := j.ask(functions, request)
	return j.expect(expected, reply, body, err)
}

func (j *job) expect(expected string, reply remote.Reply, body string, err error) error {
	switch {
	case err != nil || reply.Word(0) == expected:
		return err
	case reply.Word(0) == "lost":
		return errAgain
	case reply.Word(0) != "trouble":
		return unexpected(reply, body)
	case reply.Word(1) == "locked":
		return &Problem{Fault: HostFault, Message: "a lock exists that the reading of the ledger did not show; nothing was run again"}
	}
	return troubleWith("the ledger in "+j.stateDir, body)
}

// turnArgs are the first arguments of every function that takes a turn.
func (j *job) turnArgs(seen survey, lines string, more ...any) []any {
	patience := max(1, int((j.options.Dialer.Silence()+time.Second-1)/time.Second))
	if seen.TornLock != "" {
		lines = "\ntorn " + seen.TornLock + lines
	}
	return append([]any{seen.Turn.Number, patience, j.holder() + lines}, more...)
}
