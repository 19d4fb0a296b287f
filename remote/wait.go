package remote

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/hosterr"
)

// WaitOptions says how a Waiter waits.
type WaitOptions struct {
	// Limit is how long a machine is tried, from the first attempt.
	Limit time.Duration
	// Parallel is how many machines are tried again at once: one, if zero.
	Parallel int
	// Stop, once closed, ends every wait.
	Stop <-chan struct{}
	// Notify, if set, is told why a machine is waited for, whenever that changes.
	// It is called from many goroutines.
	Notify func(target Target, why *Error, left time.Duration)
}

// Waiter keeps trying machines that may still be booting. It waits for each only
// once: never after the machine has answered, or has been given up on. It is safe
// for concurrent use, by any number of Dialers.
type Waiter struct {
	options    WaitOptions
	retrySlots chan struct{} // holds a token for each retry that is under way
	machines   sync.Map      // a *machineWait for each Dialer.Machine
}

// machineWait is the wait for one machine.
type machineWait struct {
	// turn lets one login try at a time, since sshd adds up their penalties.
	turn     chan struct{}
	deadline time.Time
	over     chan struct{} // closed once the machine has answered, or has been given up on
}

// NewWaiter returns a Waiter that has seen no machine yet.
func NewWaiter(options WaitOptions) *Waiter {
	return &Waiter{options: options, retrySlots: make(chan struct{}, max(options.Parallel, 1))}
}

type openFunc func(context.Context) (*Shell, error)

// open calls open, and again for as long as the machine may be booting. A nil Waiter calls it once.
func (w *Waiter) open(ctx context.Context, target Target, machineOf func(Target) string, open openFunc) (*Shell, error) {
	if w == nil || w.options.Limit <= 0 {
		return open(ctx)
	}
	known, _ := w.machines.LoadOrStore(machineOf(target),
		&machineWait{turn: make(chan struct{}, 1), deadline: time.Now().Add(w.options.Limit), over: make(chan struct{})})
	machine, _ := known.(*machineWait)
	if parallel.Closed(machine.over) {
		return open(ctx)
	}
	waiting, cancel := parallel.Until(ctx, w.options.Stop, context.Canceled)
	defer cancel()
	if !machine.takeTurn(waiting) {
		if waiting.Err() != nil {
			return nil, context.Cause(waiting)
		}
		return open(ctx)
	}
	defer func() { <-machine.turn }()

	try := func() (*Shell, error) { return openStarted(ctx, waiting, open) }
	shell, err := try()
	if hosterr.MayBeBooting(err) {
		shell, err = w.keepTrying(waiting, target, machine.deadline, err, try)
	}
	if waiting.Err() == nil {
		close(machine.over)
	}
	return shell, err
}

// takeTurn waits until no other login is trying the machine. It is false if ctx
// ends first, or the wait is over by then.
func (m *machineWait) takeTurn(ctx context.Context) bool {
	select {
	case m.turn <- struct{}{}:
	default:
		defer parallel.Aside(ctx)()
		if parallel.Take(ctx, m.turn) != nil {
			return false
		}
	}
	over := parallel.Closed(m.over)
	if over {
		<-m.turn
	}
	return !over
}

// keepTrying calls try until it gives something that a boot does not explain, or until
// the deadline. Meanwhile the caller does not count among the hosts that run in parallel.
func (w *Waiter) keepTrying(ctx context.Context, target Target, deadline time.Time, err error, try func() (*Shell, error)) (shell *Shell, _ error) {
	pauses := backoff.Pauses{First: time.Second / 2, Longest: 3 * time.Second, Factor: 1.5}
	retakeSlot := parallel.Aside(ctx)
	notified := "" // the last message that Notify was given
	for failures := 0; ; failures++ {
		failure, _ := errors.AsType[*Error](err)
		left := time.Until(deadline)
		if left <= 0 || left < failure.RetryAfter() {
			retakeSlot()
			last := *failure
			last.Waited = w.options.Limit
			return nil, &last
		}
		if failure.Message != notified && w.options.Notify != nil {
			notified = failure.Message
			w.options.Notify(target, failure, left)
		}
		pause := pauses.After(failures)
		if !parallel.Sleep(ctx, min(failure.RetryAfter()+pause+rand.N(pause/4), left)) || parallel.Take(ctx, w.retrySlots) != nil {
			retakeSlot()
			return nil, context.Cause(ctx)
		}
		shell, err = try()
		if !hosterr.MayBeBooting(err) {
			retakeSlot() // before the token goes, so that few connections lie idle
			<-w.retrySlots
			return shell, err
		}
		<-w.retrySlots
	}
}

// openStarted returns a shell that is known to have started, since /etc/nologin
// may end a session that sshd has let in. It gives up when waiting ends, but the
// shell lasts as long as ctx.
func openStarted(ctx, waiting context.Context, open openFunc) (*Shell, error) {
	ctx, cancel := context.WithCancel(ctx)
	release := context.AfterFunc(waiting, cancel)
	shell, err := open(ctx)
	if err == nil {
		err = shell.awaitStart()
	}
	if !release() {
		err = context.Cause(waiting)
	}
	if err != nil {
		if shell != nil {
			shell.Close()
		}
		cancel()
		return nil, err
	}
	drop := shell.drop
	shell.drop = func() {
		drop()
		cancel()
	}
	return shell, nil
}
