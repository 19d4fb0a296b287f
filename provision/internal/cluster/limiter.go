package cluster

import (
	"context"
	"fmt"
	"sync"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// stepLimiter limits how many of a run's hosts are in one step.
type stepLimiter struct {
	taken chan struct{}

	mu        sync.Mutex
	crossings int
	failedOn  string // the first host that did
}

func newLimiters(steps []*program.Step) map[int]*stepLimiter {
	all := map[int]*stepLimiter{}
	for i, s := range steps {
		if s.Parallel > 0 {
			all[i] = &stepLimiter{taken: make(chan struct{}, s.Parallel)}
		}
	}
	return all
}

// cross notes that a host has entered or left the step, after which facts are read afresh.
func (l *stepLimiter) cross() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.crossings++
}

// crossed is 0 for a step without a Parallel.
func (l *stepLimiter) crossed() int {
	if l == nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.crossings
}

func (l *stepLimiter) shut(host string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failedOn == "" {
		l.failedOn = host
	}
}

// checkOpen fails once a host has failed in the step.
func (l *stepLimiter) checkOpen(s *program.Step) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failedOn == "" {
		return nil
	}
	return blocked(s, "admits no host after a failure", &blockedError{host: l.failedOn, why: "did not get through it", lasting: true})
}

// claimPlaces gives the first claim to a place to a host that an earlier run left inside the step, or broke there.
func (m *member) claimPlaces(state host.Reading) {
	g := m.group
	if g.dry || state.Generation != g.program.Spec.Generation {
		return
	}
	inside := state.Decision.Reboot
	if open := state.Turn.Open; open != nil {
		inside = open.Step
	} else if failure := state.Turn.Failure; failure != nil {
		inside = failure.Step
	}
	if index := g.program.IndexOf(inside); g.limiters[index] != nil && index < g.options.Through {
		m.takeFreePlace(index)
	}
}

// markSeen says that the host will make no such claim any more.
func (m *member) markSeen() {
	if !m.seen {
		m.seen = true
		m.group.unseen.tick()
	}
}

// HasPlace reports whether the host has one in a step.
func (m *member) HasPlace(index int) bool { return m.places[index] }

// takeFreePlace reports whether there was one. It does not wait.
func (m *member) takeFreePlace(index int) bool {
	select {
	case m.group.limiters[index].taken <- struct{}{}:
		m.places[index] = true
		return true
	default:
		return false
	}
}

func (m *member) takePlace(index int) error {
	g := m.group
	if parallel.Closed(g.unseen.done) && m.takeFreePlace(index) {
		return nil
	}
	step := g.program.Steps[index]
	return m.wait(fmt.Sprintf("step %s takes %d at a time", step.Name, step.Parallel), func(ctx context.Context) error {
		if err := awaitClosed(ctx, g.unseen.done); err != nil {
			return err
		}
		if err := parallel.Take(ctx, g.limiters[index].taken); err != nil {
			return err
		}
		m.places[index] = true
		return nil
	})
}

// Enter fails if the host has a place in a step in which another has failed.
func (m *member) Enter(index int) error {
	if !m.places[index] {
		return nil
	} else if err := m.group.CheckOpen(index); err != nil {
		return err
	}
	m.group.limiters[index].cross()
	return nil
}

func (m *member) freePlace(index int) {
	limiter := m.group.limiters[index]
	if m.worker.Changed() {
		limiter.cross()
	}
	delete(m.places, index)
	<-limiter.taken
}

// leavePlaces shuts the steps in which the host failed. One that was only kept from starting has done no harm.
func (m *member) leavePlaces(result outcome.Result) {
	for index := range m.places {
		if result.Status.Bad() && !outcome.IsBlocked(result.Err) || result.Status == outcome.Running {
			m.group.limiters[index].shut(m.host.Name)
		}
		m.freePlace(index)
	}
}
