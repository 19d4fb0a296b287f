package cmd

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"github.com/sub/sub/fleet"
)

type signals struct {
	stop       chan struct{}
	terminated atomic.Bool // whether the first signal was SIGTERM
}

// watchSignals closes stop at the first SIGINT or SIGTERM, and ends the context
// at the second. A third has its usual effect.
func watchSignals() (context.Context, *signals, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	s := &signals{stop: make(chan struct{})}
	received := make(chan os.Signal, 2)
	signal.Notify(received, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(received)
		select {
		case first := <-received:
			s.terminated.Store(first == syscall.SIGTERM)
			close(s.stop)
		case <-ctx.Done():
		}
		select {
		case <-received:
			cancel(fleet.ErrInterrupted)
		case <-ctx.Done():
		}
	}()
	return ctx, s, func() { cancel(nil) }
}
