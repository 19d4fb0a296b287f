package parallel

import (
	"context"
	"time"
)

// Closed reports whether stop has been closed. A nil one never is.
func Closed(stop <-chan struct{}) bool {
	select {
	case <-stop:
		return true
	default:
		return false
	}
}

// OnClose calls react, in a goroutine of its own, if stop is closed before ctx ends.
func OnClose(ctx context.Context, stop <-chan struct{}, react func()) {
	go func() {
		select {
		case <-stop:
			react()
		case <-ctx.Done():
		}
	}()
}

// Until returns a context that also ends, with that cause, when stop is closed.
func Until(ctx context.Context, stop <-chan struct{}, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	OnClose(ctx, stop, func() { cancel(cause) })
	return ctx, func() { cancel(nil) }
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
