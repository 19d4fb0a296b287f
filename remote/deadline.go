package remote

import (
	"context"
	"errors"
	"time"
)

var errDeadline = errors.New("deadline passed")

// deadline is one limit for connecting, the handshake, the login and the start
// of the shell. Its clock stops while the operator is being asked something.
type deadline struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	limit  time.Duration
	timer  *time.Timer
}

func newDeadline(parent context.Context, limit time.Duration) *deadline {
	d := &deadline{limit: limit}
	d.ctx, d.cancel = context.WithCancelCause(parent)
	d.timer = time.AfterFunc(limit, func() { d.cancel(errDeadline) })
	return d
}

func (d *deadline) pause() (resume func()) {
	d.timer.Stop()
	return func() { d.timer.Reset(d.limit) }
}

func (d *deadline) passed() bool { return errors.Is(context.Cause(d.ctx), errDeadline) }

func (d *deadline) stop() {
	d.timer.Stop()
	d.cancel(nil)
}
