package cluster

import (
	"context"
	"fmt"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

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
		m.group.limiters[index].shut(m.host.Name, nil)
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

// Enter fails if the host has a place in a step in which another has failed, or may have.
func (m *member) Enter(index int) error {
	if !m.places[index] {
		return nil
	} else if err := m.group.limiters[index].checkRoom(m.host.Name); err != nil {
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
	limiter.free()
}

// leavePlaces shuts the steps in which the host failed. One that was only kept from starting has done no harm.
func (m *member) leavePlaces(result outcome.Result) {
	if !m.seen && result.Status.Bad() && m.group.countsOutsiders() {
		m.group.countUnread(m.host.Name, nil) // its own result says why
	}
	for index, limiter := range m.group.limiters {
		switch {
		case !limiter.isInside(m.host.Name):
		case result.Steps != nil && outcome.IsOver(result.Steps[index]):
			limiter.setInside(m.host.Name, false)
		case result.Status.Bad():
			limiter.shut(m.host.Name, nil)
		}
	}
	for index := range m.places {
		if result.Status.Bad() && !outcome.IsBlocked(result.Err) || result.Status == outcome.Running {
			m.group.limiters[index].shut(m.host.Name, nil)
		}
		m.freePlace(index)
	}
}
