package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
)

// A jump is a live connection to a jump host.
type jump interface {
	alive() bool
	close()
}

// jumpPool keeps one connection to each jump host.
type jumpPool struct {
	mu       sync.Mutex
	attempts map[string]*jumpAttempt
	closed   bool
}

type jumpAttempt struct {
	done   chan struct{}
	cancel context.CancelFunc
	jump   jump
	err    error
	retry  time.Time // until then, every host behind it is given the same temporary failure
}

// stale reports whether the attempt is over and worth making again.
func (a *jumpAttempt) stale(waiting bool) bool {
	if !parallel.Closed(a.done) {
		return false
	}
	if a.err != nil {
		return (Temporary(a.err) || waiting && hosterr.MayBeBooting(a.err)) && time.Now().After(a.retry)
	}
	return !a.jump.alive()
}

// jumpFor returns the connection to the last hop of route, or nil without one. A
// login that is waiting for a boot also tries again a hop that has refused one.
func (s *shared) jumpFor(ctx context.Context, route []*settings, waiting bool) (jump, error) {
	if len(route) == 0 {
		return nil, nil //nolint:nilnil // a direct connection passes through nothing
	}
	key := ""
	for _, hop := range route {
		key += fmt.Sprintln(hop.Target.Host, hop.Get("user"), hop.Address(), hop.Flags.First("-F"), s.options.HostKeys[hop.Target])
	}
	hop := route[len(route)-1]
	if hop.unattended && !s.client.jumps().connected(key) {
		key += "unattended" // its failure is not that of a login that may ask
	}
	attempt := s.client.jumps().attempt(key, waiting, func(ctx context.Context) (jump, error) {
		through, err := s.jumpFor(ctx, route[:len(route)-1], waiting)
		if err != nil {
			return nil, err
		}
		return retryWhileDropped(ctx, s.limitFor(hop), func(limit *deadline.Deadline) (jump, error) {
			return s.client.jumpTo(limit, route, through)
		})
	})
	select {
	case <-attempt.done:
		return attempt.jump, hosterr.AtJump(attempt.err, hop.Target.String())
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p *jumpPool) connected(key string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.attempts[key]
	return known != nil && parallel.Closed(known.done) && known.err == nil && known.jump.alive()
}

func (p *jumpPool) attempt(key string, waiting bool, connect func(context.Context) (jump, error)) *jumpAttempt {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.attempts[key]; known != nil && !known.stale(waiting) {
		return known
	}
	// The attempt serves every host behind the jump, so none of them can cancel it.
	ctx, cancel := context.WithCancel(context.Background())
	if p.closed {
		cancel()
	}
	attempt := &jumpAttempt{done: make(chan struct{}), cancel: cancel}
	if p.attempts == nil {
		p.attempts = map[string]*jumpAttempt{}
	}
	p.attempts[key] = attempt
	go func() {
		defer close(attempt.done)
		defer cancel()
		began := time.Now()
		attempt.jump, attempt.err = connect(ctx)
		pause := max(time.Since(began), time.Second/2)
		if failure, ok := errors.AsType[*Error](attempt.err); ok {
			pause = max(pause, failure.RetryAfter())
		}
		attempt.retry = time.Now().Add(pause)
	}()
	return attempt
}

func (p *jumpPool) close() {
	p.mu.Lock()
	attempts := p.attempts
	p.attempts, p.closed = nil, true
	p.mu.Unlock()
	for _, attempt := range attempts {
		attempt.cancel()
		select {
		case <-attempt.done:
			if attempt.err == nil {
				attempt.jump.close()
			}
		case <-time.After(time.Second): // it is waiting for the operator to type
		}
	}
}
