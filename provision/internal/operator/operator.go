// Package operator stands for whoever makes one run: what the ledger calls them,
// whether they want the run to go on, and what they are told of it.
package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/runner"
)

var (
	// ErrStopped ends work that the operator has asked to stop.
	ErrStopped = errors.New("stopped by the operator")
	// ErrDenied is ErrStopped, after Options.MayStart has said no.
	ErrDenied = fmt.Errorf("%w: it may start nothing", ErrStopped)
)

// Options describes an operator.
type Options struct {
	// Name, Commit, Committed and Note go into the ledger.
	Name      string
	Commit    string
	Committed time.Time
	Note      string
	// Task, unless it is zero, is the one that is being run.
	Task lockfile.TaskMark
	// Dirty, if set, says whether the checkout has uncommitted changes, or nil.
	Dirty func() *bool
	// Patience is how long a host waits for an operator that has gone silent.
	Patience time.Duration
	// Stop is closed to let running steps finish, and start nothing new.
	Stop <-chan struct{}
	// MayStart, if set, is asked right before anything starts. False is as if Stop were closed.
	MayStart func() bool
	// Events, if set, is told what happens.
	Events func(outcome.Event)
}

// Operator is safe for concurrent use.
type Operator struct {
	// Run tells this run's turns and marks from those of other runs.
	Run string

	options Options
	stop    <-chan struct{} // Options.Stop, or one that MayStart closes too
	halt    func()
}

// New begins a run. Close it once the run is over.
func New(options Options) *Operator {
	o := &Operator{Run: rand.Text()[:12], options: options, stop: options.Stop, halt: func() {}}
	if options.MayStart != nil && !o.Stopped() {
		halted, halt := parallel.Until(context.Background(), options.Stop, ErrStopped)
		o.stop, o.halt = halted.Done(), halt
	}
	return o
}

// Close frees what the run holds.
func (o *Operator) Close() { o.halt() }

// Name is what the ledger calls the operator.
func (o *Operator) Name() string { return o.options.Name }

// Committed is the date of the operator's commit, if there is one.
func (o *Operator) Committed() time.Time { return o.options.Committed }

// Heartbeat is how often a host that holds a turn or a mark must hear from the operator.
func (o *Operator) Heartbeat() time.Duration { return o.options.Patience / 4 }

// NewLock returns a lock that says who starts its step, and when.
func (o *Operator) NewLock() lockfile.Lock {
	return lockfile.Lock{Started: time.Now(), Operator: o.options.Name, Commit: o.options.Commit, Committed: o.options.Committed}
}

// TurnAfter asks for the turn that follows a ledger's last.
func (o *Operator) TurnAfter(ledger *lockfile.Ledger) runner.TurnRequest {
	about := lockfile.About{Operator: o.options.Name, Commit: o.options.Commit, Note: o.options.Note, Locked: ledger.Unnoted}
	if o.options.Dirty != nil {
		about.Dirty = o.options.Dirty()
	}
	if ledger.Outer != nil {
		about.After = ledger.Outer.Turn.Number
	}
	return runner.TurnRequest{
		Number: ledger.Turn.Number + 1, Patience: o.options.Patience, TornLock: ledger.TornLock,
		Holder: o.Holder(), About: about, Task: o.options.Task,
	}
}

// Holder says that this run takes something now.
func (o *Operator) Holder() lockfile.Holder {
	return lockfile.Holder{Operator: o.options.Name, Since: time.Now(), Run: o.Run}
}

// Patience is how long a host waits for the operator to say something.
func (o *Operator) Patience() time.Duration { return o.options.Patience }

// Stop is closed once the run is to start nothing new.
func (o *Operator) Stop() <-chan struct{} { return o.stop }

// Stopped reports whether Stop is closed.
func (o *Operator) Stopped() bool { return parallel.Closed(o.stop) }

// UntilStopped returns a context that a request to stop ends too, with ErrStopped.
func (o *Operator) UntilStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return parallel.Until(ctx, o.stop, ErrStopped)
}

// MustBeAsked reports whether each start needs a call of MayStart, so that a host may not go on by itself.
func (o *Operator) MustBeAsked() bool { return o.options.MayStart != nil }

// MayStart fails with ErrDenied if Options.MayStart says no. The whole run then stops.
func (o *Operator) MayStart() error {
	if o.MustBeAsked() && (o.Stopped() || !o.options.MayStart() || parallel.Closed(o.options.Stop)) {
		o.halt()
		return ErrDenied
	}
	return nil
}

// Raise tells the operator of an event.
func (o *Operator) Raise(event outcome.Event) {
	if o.options.Events != nil {
		o.options.Events(event)
	}
}

// Notify tells the operator what a host is doing.
func (o *Operator) Notify(host, text string) {
	o.Raise(outcome.Event{Kind: outcome.Notice, Host: host, Text: text})
}

// Announce tells the operator a host's last result, and returns it.
func (o *Operator) Announce(result outcome.Result) outcome.Result {
	o.Raise(outcome.Event{Kind: outcome.HostEnded, Host: result.Host, Result: &result})
	return result
}
