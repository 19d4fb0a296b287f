package provision

import (
	"context"
	"fmt"
	"sync"

	"github.com/sub/sub/internal/parallel"
)

// places limits how many of a run's hosts are in one step.
type places struct {
	taken chan struct{}

	mu        sync.Mutex
	crossings int
	failedOn  string // the first host that did
}

func newPlaces(steps []*step) map[int]*places {
	all := map[int]*places{}
	for i, s := range steps {
		if s.Parallel > 0 {
			all[i] = &places{taken: make(chan struct{}, s.Parallel)}
		}
	}
	return all
}

// cross notes that a host has entered or left the step, after which facts are read afresh.
func (p *places) cross() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.crossings++
}

// crossed is 0 for a step without places.
func (p *places) crossed() int {
	if p == nil {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.crossings
}

func (p *places) shut(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failedOn == "" {
		p.failedOn = host
	}
}

// checkOpen fails once a host has failed in the step.
func (p *places) checkOpen(s *step) error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failedOn == "" {
		return nil
	}
	return blocked(s, "admits no host after a failure", &hindrance{host: p.failedOn, why: "did not get through it", lasting: true})
}

// see is told of each reading of the ledger, and at last of none. A host that an
// earlier run left inside a parallel step, or broke there, has the first claim to a place.
func (s *seat) see(state *reading) {
	if s == nil || s.seen {
		return
	}
	s.seen = true
	defer s.cohort.unseen.tick()
	if state == nil || s.cohort.dry || state.Generation != s.cohort.run.spec.Generation {
		return
	}
	inside := state.decision.Reboot
	if open := state.Turn.Open; open != nil {
		inside = open.Step
	} else if failure := state.Turn.Failure; failure != nil {
		inside = failure.Step
	}
	if index := s.work.bound.index(inside); s.cohort.run.places[index] != nil && index < s.cohort.run.through {
		s.takeFreePlace(index)
	}
}

// takeFreePlace reports whether there was one. It does not wait.
func (s *seat) takeFreePlace(index int) bool {
	select {
	case s.cohort.run.places[index].taken <- struct{}{}:
		s.places[index] = true
		return true
	default:
		return false
	}
}

func (s *seat) takePlace(index int) error {
	c, p := s.cohort, s.cohort.run.places[index]
	if parallel.Closed(c.unseen.done) && s.takeFreePlace(index) {
		return nil
	}
	step := s.work.bound.steps[index]
	return s.wait(fmt.Sprintf("step %s takes %d at a time", step.Name, step.Parallel), func(ctx context.Context) error {
		if err := awaitClosed(ctx, c.unseen.done); err != nil {
			return err
		}
		if err := parallel.Take(ctx, p.taken); err != nil {
			return err
		}
		s.places[index] = true
		return nil
	})
}

// enter is called before a step starts on the host.
func (s *seat) enter(index int) error {
	if s == nil || !s.places[index] {
		return nil
	}
	p := s.cohort.run.places[index]
	if err := p.checkOpen(s.work.bound.steps[index]); err != nil {
		return err
	}
	p.cross()
	return nil
}

// freePlacesBefore gives up the places in steps that are over.
func (s *seat) freePlacesBefore(next int) {
	for index := range s.places {
		if index < next {
			s.freePlace(index)
		}
	}
}

func (s *seat) freePlace(index int) {
	p := s.cohort.run.places[index]
	if s.work.report.changed {
		p.cross()
	}
	delete(s.places, index)
	<-p.taken
}

// leavePlaces shuts the steps in which the host came to grief. One that was only
// kept from starting has done no harm.
func (s *seat) leavePlaces(result Result) {
	for index := range s.places {
		if result.Status.Bad() && !isBlocked(result.Err) || result.Status == Running {
			s.cohort.run.places[index].shut(s.host.Name)
		}
		s.freePlace(index)
	}
}
