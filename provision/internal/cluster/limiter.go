package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/sub/sub/provision/internal/program"
)

// Limits is who is in each of a program's steps with a Parallel, and who has failed there. It is safe for concurrent use.
type Limits struct {
	limiters map[int]*stepLimiter // by step
}

// NewLimits knows of no host yet.
func NewLimits(p *program.Program) *Limits {
	limits := &Limits{limiters: map[int]*stepLimiter{}}
	for i, s := range p.Steps {
		if s.Parallel > 0 {
			limits.limiters[i] = &stepLimiter{step: s, taken: make(chan struct{}, s.Parallel), inside: map[string]bool{}}
		}
	}
	return limits
}

// CheckOpen fails for a step in which a host has failed.
func (l *Limits) CheckOpen(step int) error { return l.limiters[step].checkOpen() }

// IsInside reports whether a host has yet to get through a step that it has begun.
func (l *Limits) IsInside(host string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(l.limiters)), func(step *stepLimiter) bool { return step.isInside(host) })
}

// stepLimiter limits how many of a run's hosts are in one step.
type stepLimiter struct {
	step  *program.Step
	taken chan struct{}

	mu        sync.Mutex
	crossings int
	failedOn  *blockedError // the first host that did
	// inside holds the hosts that an earlier run left in the step, or broke there, until they get through it.
	inside map[string]bool
	// unread holds the hosts that may be inside, since they cannot be read, and owed counts
	// the places that they have yet to be given.
	unread []*blockedError
	owed   int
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

// shut admits no more hosts. The error, if any, is why the run lacks the one that has failed.
func (l *stepLimiter) shut(host string, absent error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failedOn = cmp.Or(l.failedOn, notThrough(host, absent))
}

func notThrough(host string, absent error) *blockedError {
	return &blockedError{host: host, why: "did not get through it", err: absent, lasting: true}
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
func (l *stepLimiter) checkOpen() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failedOn == nil {
		return nil
	}
	return l.admitsNone(l.failedOn)
}

func (l *stepLimiter) admitsNone(failedOn *blockedError) error {
	return blocked(l.step, "admits no host after a failure", failedOn)
}

// checkRoom fails unless a host that has a place may enter.
func (l *stepLimiter) checkRoom(host string) error {
	if err := l.checkOpen(); err != nil {
		return err
	} else if ahead := l.ahead(host); len(ahead) > 0 {
		return l.admitsNone(notThrough(ahead[0], nil))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unread) < l.step.Parallel || l.inside[host] {
		return nil
	}
	first := slices.MinFunc(l.unread, func(a, b *blockedError) int { return cmp.Compare(a.host, b.host) })
	return blocked(l.step, fmt.Sprintf("takes %d at a time", l.step.Parallel), first)
}

// countUnread gives a place to a host that the step may have broken. The last one stays
// free, since a When is evaluated in it.
func (l *stepLimiter) countUnread(host string, why error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unread = append(l.unread, &blockedError{host: host, why: "cannot be read, so it may be in that step", err: why, lasting: true, mayBeLeftOut: true})
	if len(l.unread) >= l.step.Parallel {
		return
	}
	select {
	case l.taken <- struct{}{}:
	default:
		l.owed++
	}
}

func (l *stepLimiter) free() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.owed > 0 {
		l.owed--
	} else {
		<-l.taken
	}
}

// countsOutsiders is false in a rollout, which itself counts the hosts that it cannot read, against its MaxFailures.
func (g *group) countsOutsiders() bool {
	return len(g.limiters) > 0 && !g.dry && !g.options.RollsOut && g.options.Limits == nil
}

// countUnread is for a host whose ledger could not be read.
func (g *group) countUnread(host string, why error) {
	for _, limiter := range g.limiters {
		limiter.countUnread(host, why)
	}
}
