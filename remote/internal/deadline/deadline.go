// Package deadline is a time limit whose clock can be stopped while the operator
// is being asked something.
package deadline

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// Default applies when neither the options nor ssh's config ask for another limit.
const Default = 15 * time.Second

// ErrPassed is the cause of a Deadline's context once its time is up.
var ErrPassed = errors.New("deadline passed")

// Deadline is one limit for connecting, the handshake, the login and the start
// of the shell.
type Deadline struct {
	ctx       context.Context
	cancel    context.CancelCauseFunc
	length    time.Duration
	timer     *time.Timer
	began     time.Time
	pausedFor atomic.Int64 // a time.Duration
}

// New starts the clock. Call Stop when the work is done.
func New(parent context.Context, length time.Duration) *Deadline {
	d := &Deadline{length: length, began: time.Now()}
	d.ctx, d.cancel = context.WithCancelCause(parent)
	d.timer = time.AfterFunc(length, func() { d.cancel(ErrPassed) })
	return d
}

// Context ends when the time is up, when its parent ends, or on Stop.
func (d *Deadline) Context() context.Context { return d.ctx }

// Length returns the whole time that was allowed.
func (d *Deadline) Length() time.Duration { return d.length }

// Pause stops the clock until resume is called.
func (d *Deadline) Pause() (resume func()) {
	d.timer.Stop()
	paused := time.Now()
	return func() {
		d.timer.Reset(d.leftAt(paused))
		d.pausedFor.Add(int64(time.Since(paused)))
	}
}

// Remainder returns a deadline that passes when d would have, even if d is stopped.
func (d *Deadline) Remainder(parent context.Context) *Deadline {
	rest := New(parent, d.length)
	rest.timer.Reset(d.leftAt(time.Now()))
	return rest
}

func (d *Deadline) leftAt(moment time.Time) time.Duration {
	return d.length - moment.Sub(d.began) + time.Duration(d.pausedFor.Load())
}

// Passed reports whether the time is up.
func (d *Deadline) Passed() bool { return errors.Is(context.Cause(d.ctx), ErrPassed) }

// Stop ends the context, without the deadline having passed.
func (d *Deadline) Stop() {
	d.timer.Stop()
	d.cancel(nil)
}
