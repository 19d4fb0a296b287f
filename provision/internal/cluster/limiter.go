package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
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
	// inside holds the hosts that an earlier run left in the step, or broke there, until they get through it.
	inside map[string]bool
}

func newLimiters(steps []*program.Step) map[int]*stepLimiter {
	all := map[int]*stepLimiter{}
	for i, s := range steps {
		if s.Parallel > 0 {
			all[i] = &stepLimiter{taken: make(chan struct{}, s.Parallel), inside: map[string]bool{}}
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

func (l *stepLimiter) setInside(host string, inside bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if inside {
		l.inside[host] = true
	} else {
		delete(l.inside, host)
	}
}

func (l *stepLimiter) isInside(host string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inside[host]
}

// ahead returns the hosts that must get through the step before this one may enter.
func (l *stepLimiter) ahead(host string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.inside[host] {
		return nil
	}
	return slices.Sorted(maps.Keys(l.inside))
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
	return admitsNone(s, l.failedOn)
}

func admitsNone(s *program.Step, failedOn string) error {
	return blocked(s, "admits no host after a failure", &blockedError{host: failedOn, why: "did not get through it", lasting: true})
}

// claimPlaces gives the first claim to a place to a host that an earlier run left inside the step, or broke there.
func (m *member) claimPlaces(state host.Reading) {
	g := m.group
	for _, index := range state.Unfinished {
		g.limiters[index].setInside(m.host.Name, true)
		_, locked := state.Locks[g.program.Steps[index].Name]
		m.failedIn[index] = !locked
		if !g.dry {
			m.takeFreePlace(index)
		}
	}
}

// checkSkip keeps a repeatable step shut that the host has failed in, and now skips: its failure may be why.
func (m *member) checkSkip(index int, made program.Choice) {
	if made.Skipped && m.failedIn[index] && m.group.program.Steps[index].Repeatable && !m.worker.Succeeded(index) {
		m.group.limiters[index].shut(m.host.Name)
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
	g, limiter := m.group, m.group.limiters[index]
	if parallel.Closed(g.unseen.done) && len(limiter.ahead(m.host.Name)) == 0 && m.takeFreePlace(index) {
		return nil
	}
	step := g.program.Steps[index]
	return m.wait(fmt.Sprintf("step %s takes %d at a time", step.Name, step.Parallel), func(ctx context.Context) error {
		if err := awaitClosed(ctx, g.unseen.done); err != nil {
			return err
		}
		for _, name := range limiter.ahead(m.host.Name) {
			if other := g.byName[name]; other != nil {
				_ = other.progress.await(ctx, index+1) // Enter finds out whether it got through
			}
		}
		if err := parallel.Take(ctx, limiter.taken); err != nil {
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
	} else if ahead := m.group.limiters[index].ahead(m.host.Name); len(ahead) > 0 {
		return admitsNone(m.group.program.Steps[index], ahead[0])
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
	for index, limiter := range m.group.limiters {
		switch {
		case !limiter.isInside(m.host.Name):
		case result.Steps != nil && outcome.IsOver(result.Steps[index]):
			limiter.setInside(m.host.Name, false)
		case result.Status.Bad():
			limiter.shut(m.host.Name)
		}
	}
	for index := range m.places {
		if result.Status.Bad() && !outcome.IsBlocked(result.Err) || result.Status == outcome.Running {
			m.group.limiters[index].shut(m.host.Name)
		}
		m.freePlace(index)
	}
}
