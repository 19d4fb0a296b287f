package remote

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

var errDeadline = errors.New("deadline passed")

// deadline is one limit for connecting, the handshake, the login and the start
// of the shell. Its clock stops while the operator is being asked something.
type deadline struct {
	ctx       context.Context
	cancel    context.CancelCauseFunc
	limit     time.Duration
	timer     *time.Timer
	began     time.Time
	pausedFor atomic.Int64 // the time spent paused
}

func newDeadline(parent context.Context, limit time.Duration) *deadline {
	d := &deadline{limit: limit, began: time.Now()}
	d.ctx, d.cancel = context.WithCancelCause(parent)
	d.timer = time.AfterFunc(limit, func() { d.cancel(errDeadline) })
	return d
}

func (d *deadline) pause() (resume func()) {
	d.timer.Stop()
	paused := time.Now()
	return func() {
		d.timer.Reset(d.limit - paused.Sub(d.began) + time.Duration(d.pausedFor.Load()))
		d.pausedFor.Add(int64(time.Since(paused)))
	}
}

// remainder returns a deadline that passes when this one would have.
func (d *deadline) remainder(parent context.Context) *deadline {
	rest := newDeadline(parent, d.limit)
	rest.timer.Reset(d.limit - time.Since(d.began) + time.Duration(d.pausedFor.Load()))
	return rest
}

func (d *deadline) passed() bool { return errors.Is(context.Cause(d.ctx), errDeadline) }

func (d *deadline) stop() {
	d.timer.Stop()
	d.cancel(nil)
}
