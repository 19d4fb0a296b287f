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
	options  WaitOptions
	retries  chan struct{} // a token for each that is under way
	machines sync.Map      // an *arrival for each Target, without its user
}

// arrival is the wait for one machine.
type arrival struct {
	// turn lets one login try at a time, since sshd adds up their penalties.
	turn     chan struct{}
	deadline time.Time
	over     chan struct{}
}

// NewWaiter returns a Waiter that has seen no machine yet.
func NewWaiter(options WaitOptions) *Waiter {
	return &Waiter{options: options, retries: make(chan struct{}, max(options.Parallel, 1))}
}

type openFunc func(context.Context) (*Shell, error)

func (w *Waiter) open(ctx context.Context, target Target, open openFunc) (*Shell, error) {
	if w == nil || w.options.Limit <= 0 {
		return open(ctx)
	}
	known, _ := w.machines.LoadOrStore(Target{Host: target.Host, Port: target.Port},
		&arrival{turn: make(chan struct{}, 1), deadline: time.Now().Add(w.options.Limit), over: make(chan struct{})})
	machine, _ := known.(*arrival)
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

	try := func() (*Shell, error) { return openAndGreet(ctx, waiting, open) }
	shell, err := try()
	if hosterr.MayBeBooting(err) {
		shell, err = w.keepTrying(waiting, target, machine.deadline, err, try)
	}
	if waiting.Err() == nil {
		close(machine.over)
	}
	return shell, err
}

// takeTurn is false if ctx ends first, or another login has seen the wait through.
func (a *arrival) takeTurn(ctx context.Context) bool {
	select {
	case a.turn <- struct{}{}:
	default:
		defer parallel.Aside(ctx)()
		if parallel.Take(ctx, a.turn) != nil {
			return false
		}
	}
	over := parallel.Closed(a.over)
	if over {
		<-a.turn
	}
	return !over
}

// keepTrying follows a first failure. It leaves the caller's slot to the hosts that are up.
func (w *Waiter) keepTrying(ctx context.Context, target Target, deadline time.Time, err error, try func() (*Shell, error)) (shell *Shell, _ error) {
	pauses := backoff.Pauses{First: time.Second / 2, Longest: 3 * time.Second, Factor: 1.5}
	back, told := parallel.Aside(ctx), ""
	for retries := 0; ; retries++ {
		failure, _ := errors.AsType[*Error](err)
		left := time.Until(deadline)
		if left <= 0 || left < failure.RetryAfter() {
			back()
			last := *failure
			last.Waited = w.options.Limit
			return nil, &last
		}
		if failure.Message != told && w.options.Notify != nil {
			told = failure.Message
			w.options.Notify(target, failure, left)
		}
		pause := pauses.After(retries)
		if !parallel.Sleep(ctx, min(failure.RetryAfter()+pause+rand.N(pause/4), left)) || parallel.Take(ctx, w.retries) != nil {
			back()
			return nil, context.Cause(ctx)
		}
		if shell, err = try(); !hosterr.MayBeBooting(err) {
			back() // before the token goes, so that few connections lie idle
			<-w.retries
			return shell, err
		}
		<-w.retries
	}
}

// openAndGreet returns a shell that is known to have started, since /etc/nologin
// may end a session that sshd has let in. It gives up when waiting ends, but the
// shell lasts as long as ctx.
func openAndGreet(ctx, waiting context.Context, open openFunc) (*Shell, error) {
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
	end := shell.close
	shell.close = func() {
		end()
		cancel()
	}
	return shell, nil
}
