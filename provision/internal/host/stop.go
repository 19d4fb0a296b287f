package host

import (
	"context"
	"sync"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision/internal/operator"
)

// stopGate ends the work on a host when the operator asks to stop, unless that
// work is protected, as it is while a step is under way.
type stopGate struct {
	// ctx ends when the work has to. Its parent is the run's, and ends before any other that the run has made.
	ctx, parent context.Context
	cancel      context.CancelCauseFunc

	mu        sync.Mutex
	request   <-chan struct{}
	protected bool
}

func newStopGate(ctx context.Context, request <-chan struct{}) *stopGate {
	g := &stopGate{parent: ctx, request: request}
	g.ctx, g.cancel = context.WithCancelCause(ctx)
	parallel.OnClose(g.ctx, request, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if !g.protected {
			g.cancel(operator.ErrStopped)
		}
	})
	return g
}

// requests is closed once the operator asks to stop.
func (g *stopGate) requests() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.request
}

func (g *stopGate) requested() bool { return parallel.Closed(g.requests()) }

// protect says whether a request to stop has to wait for what comes next. It
// fails if one has been made already.
func (g *stopGate) protect(on bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if parallel.Closed(g.request) {
		return operator.ErrStopped
	}
	g.protected = on
	return nil
}

// ignoreRequests lets new work start even after a request to stop.
func (g *stopGate) ignoreRequests() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.request = nil
}

// sleep fails if the work has to end first.
func (g *stopGate) sleep(d time.Duration) error {
	parallel.Sleep(g.ctx, d)
	return context.Cause(g.ctx)
}
