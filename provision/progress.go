package provision

import (
	"context"
	"fmt"
	"slices"
	"sync"
)

// progress is how far a host has come, for the others to see.
type progress struct {
	mu sync.Mutex
	// at is a step before which the host has done all, with their reboots.
	at int
	// stuck is whether a dry run has found step at pending.
	stuck bool
	end   *Result
	moved chan struct{} // closed at each change, and replaced
}

func (p *progress) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	close(p.moved)
	p.moved = make(chan struct{})
}

func (p *progress) reach(step int, stuck bool) {
	p.change(func() {
		if !p.stuck && step >= p.at {
			p.at, p.stuck = step, stuck
		}
	})
}

func (p *progress) stuckBefore(step int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stuck && p.at < step
}

func (p *progress) passed(step int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.at > step
}

func (p *progress) ended() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.end != nil
}

// await returns once the host has done all the steps before this one. Otherwise
// it fails with errLater, errNotOurs, a *hindrance, or ctx's cause.
func (p *progress) await(ctx context.Context, step int) error {
	for {
		p.mu.Lock()
		at, stuck, end, moved := p.at, p.stuck, p.end, p.moved
		p.mu.Unlock()
		switch {
		case at >= step:
			return nil
		case stuck:
			return errLater
		case end != nil:
			return shortfall(*end, step)
		}
		if err := awaitClosed(ctx, moved); err != nil {
			return err
		}
	}
}

// shortfall says why a host whose work has ended has not come to a step, if it has not.
func shortfall(end Result, step int) error {
	if end.Status == Skipped {
		return errNotOurs
	} else if end.Steps == nil || end.Status == Unreachable {
		return &hindrance{host: end.Host, why: "is " + describeStatus(end), lasting: true}
	}
	undone := slices.IndexFunc(end.Steps[:step], func(s StepResult) bool { return !s.Status.over() })
	switch problem := asProblem(end.Err); {
	case undone >= 0 && end.Status == Running: // in a dry run, or one that is being stopped
		return errLater
	case undone >= 0:
		return &hindrance{host: end.Host, why: fmt.Sprintf("has not done step %s (%s)", end.Steps[undone].Name, describeStatus(end)), lasting: end.Status == Refused}
	case problem != nil && problem.Fault == RebootFailed:
		return &hindrance{host: end.Host, why: "has failed to reboot", lasting: true}
	}
	return nil
}

// describeEnd says why the host of a fleet step has not finished it.
func (p *progress) describeEnd(s *step) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if problem := asProblem(p.end.Err); problem != nil && problem.Fault == StepExited && problem.Step == s.Name {
		return "has failed at it"
	}
	return fmt.Sprintf("has not finished it (%s)", describeStatus(*p.end))
}

func describeStatus(end Result) string {
	if end.Reason == "" {
		return string(end.Status)
	}
	return fmt.Sprintf("%s, %s", end.Status, end.Reason)
}
