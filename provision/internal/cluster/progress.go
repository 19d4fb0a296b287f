package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// progress is how far a host has come, for the others to see.
type progress struct {
	mu sync.Mutex
	// at is a step before which the host has done all, with their reboots.
	at int
	// stuck is whether a dry run has found step at pending.
	stuck bool
	// skipped names the fleet steps that it has locked as skipped, from before they were the fleet's.
	skipped []string
	end     *outcome.Result
	moved   chan struct{} // closed at each change, and replaced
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

func (p *progress) hasSkipped(step string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Contains(p.skipped, step)
}

func (p *progress) ended() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.end != nil
}

// await returns once the host has done all the steps before this one. Otherwise
// it fails with errLater, errNotOurs, a *blockedError, or ctx's cause.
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
			return whyBehind(*end, step)
		}
		if err := awaitClosed(ctx, moved); err != nil {
			return err
		}
	}
}

// whyBehind says why a host whose work has ended has not come to a step, if it has not.
func whyBehind(end outcome.Result, step int) error {
	if end.Status == outcome.Skipped {
		return errNotOurs
	} else if end.Steps == nil || end.Status == outcome.Unreachable {
		return &blockedError{host: end.Host, why: "is " + describeStatus(end), lasting: true}
	}
	undone := slices.IndexFunc(end.Steps[:step], func(s outcome.StepResult) bool { return !outcome.IsOver(s) })
	switch problem := outcome.AsProblem(end.Err); {
	case undone >= 0 && end.Status == outcome.Running: // in a dry run, or one that is being stopped
		return errLater
	case undone >= 0:
		return &blockedError{host: end.Host, why: fmt.Sprintf("has not done step %s (%s)", end.Steps[undone].Name, describeStatus(end)), lasting: end.Status == outcome.Refused}
	case problem != nil && problem.Fault == outcome.RebootFailed:
		return &blockedError{host: end.Host, why: "has failed to reboot", lasting: true}
	}
	return nil
}

// describeEnd says why the host of a fleet step has not finished it.
func (p *progress) describeEnd(s *program.Step) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if problem := outcome.AsProblem(p.end.Err); problem != nil && problem.Fault == outcome.StepExited && problem.Step == s.Name {
		return "has failed at it"
	}
	return fmt.Sprintf("has not finished it (%s)", describeStatus(*p.end))
}

func describeStatus(end outcome.Result) string {
	if end.Reason == "" {
		return string(end.Status)
	}
	return fmt.Sprintf("%s, %s", end.Status, end.Reason)
}
