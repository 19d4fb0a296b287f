package route

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/hosterr"
)

// pool keeps one connection to each jump host.
type pool[J Jump] struct {
	mu       sync.Mutex
	attempts map[string]*attempt[J] // the latest for each jump host
	closed   bool
}

// attempt is one login to a jump host. Its results may be read once done is closed.
type attempt[J Jump] struct {
	done   chan struct{}
	cancel context.CancelFunc
	jump   J
	err    error
	// retryAt is until when every host behind it is given the same temporary failure.
	retryAt time.Time
}

// worthRepeating reports whether the attempt is over, and another might give a
// connection where this one does not.
func (a *attempt[J]) worthRepeating(mayBeBooting bool) bool {
	if !parallel.Closed(a.done) {
		return false
	}
	if a.err != nil {
		return (hosterr.Temporary(a.err) || mayBeBooting && hosterr.MayBeBooting(a.err)) && time.Now().After(a.retryAt)
	}
	return !a.jump.Alive()
}

func (p *pool[J]) connected(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.attempts[key]
	return known != nil && parallel.Closed(known.done) && known.err == nil && known.jump.Alive()
}

// join returns the latest attempt for the key, or starts one that calls connect.
func (p *pool[J]) join(key string, mayBeBooting bool, connect func(context.Context) (J, error)) *attempt[J] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.attempts[key]; known != nil && !known.worthRepeating(mayBeBooting) {
		return known
	}
	// The attempt serves every host behind the jump, so none of them can cancel it.
	ctx, cancel := context.WithCancel(context.Background())
	if p.closed {
		cancel()
	}
	next := &attempt[J]{done: make(chan struct{}), cancel: cancel}
	if p.attempts == nil {
		p.attempts = map[string]*attempt[J]{}
	}
	p.attempts[key] = next
	go func() {
		defer close(next.done)
		defer cancel()
		began := time.Now()
		next.jump, next.err = connect(ctx)
		pause := max(time.Since(began), time.Second/2)
		if failure, ok := errors.AsType[*hosterr.Error](next.err); ok {
			pause = max(pause, failure.RetryAfter())
		}
		next.retryAt = time.Now().Add(pause)
	}()
	return next
}

func (p *pool[J]) close() {
	p.mu.Lock()
	attempts := p.attempts
	p.attempts, p.closed = nil, true
	p.mu.Unlock()
	for _, each := range attempts {
		each.cancel()
		select {
		case <-each.done:
			if each.err == nil {
				each.jump.Close()
			}
		case <-time.After(time.Second): // it is waiting for the operator to type
		}
	}
}
