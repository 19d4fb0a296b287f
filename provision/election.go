package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/provision/internal/notes"
)

// election is a cohort's choice of the host for a fleet step. Its fields may be read once done is closed.
type election struct {
	done    chan struct{}
	chosen  *seat
	census  notes.Census
	again   bool   // whether it is chosen because the latest attempt failed there; there is then no census
	warning string // for the chosen host
	err     error  // errFinished, if there is nothing to run
}

func (c *cohort) electionFor(index int) *election {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.elections[index] == nil {
		e := &election{done: make(chan struct{})}
		c.elections[index] = e
		c.background.Go(func() {
			defer close(e.done)
			e.err = c.elect(e, index)
		})
	}
	return c.elections[index]
}

func (c *cohort) elect(e *election, index int) (err error) {
	step := c.run.program.steps[index]
	if _, finished := c.run.finished.Load(step); finished {
		return errFinished
	}
	// By then each is claimed, and none is in a reboot.
	arrivals := make([]error, len(c.seats))
	for i, s := range c.seats {
		arrivals[i] = s.progress.await(c.ctx, index)
	}
	e.census, err = c.newClearance(step).await(c.ctx)
	failure, failed := errors.AsType[*fleetFailure](err)
	if err != nil && !failed {
		return err
	}
	for i, s := range c.seats {
		if errors.Is(arrivals[i], errNotOurs) || failed && s.host.Name != failure.host {
			continue
		}
		// The further it has to look, the more hosts are asked ahead.
		if ahead := c.seats[i:min(2*i, len(c.seats))]; i&(i-1) == 0 && len(step.facts) > 0 {
			for _, next := range ahead {
				table := c.factsFor(index)
				table.request(table.cell(cellKey{host: c.run.positions[next.host.Name]}))
			}
		}
		holds, err := evaluator{table: c.factsFor(index), host: c.run.positions[s.host.Name]}.holds()
		switch {
		case err != nil:
			return err
		case !holds:
		case arrivals[i] != nil && !errors.Is(arrivals[i], errLater):
			return blocked(step, "runs once for the fleet, on "+s.host.Name, arrivals[i])
		case failed:
			e.chosen, e.again = s, true
			return nil
		default:
			e.chosen, e.warning = s, warnOfMove(e.census, step, c.run.positions[s.host.Name])
			return nil
		}
	}
	if failed {
		return failure.block(step)
	}
	among := "in this run"
	if len(c.seats) < len(c.run.hosts) {
		among = "in this batch"
	}
	problem := &Problem{Fault: NoHostFits, Step: step.Name, Message: fmt.Sprintf("step %s runs once for the fleet, and its when holds for no host %s", step.Name, among)}
	if !slices.ContainsFunc(step.when, func(when expression) bool { return when.asks }) { // no step can change the inventory
		problem.Err = &hindrance{host: "no host", why: "fits", lasting: true}
	}
	return problem
}

// warnOfMove tells of an attempt that failed on another machine, which keeps what it did.
func warnOfMove(census notes.Census, step *step, chosen int) string {
	var last notes.Note
	for _, note := range census[chosen].Notes {
		if note.Step == step.Name && note.Kind == notes.Failed && !note.Time.Before(last.Time) {
			last = note
		}
	}
	if last.Step == "" || census[chosen].Has(last.As(notes.Here)) {
		return ""
	}
	return fmt.Sprintf("step %s last failed on %s, and is now this host's; what it did there stays", step.Name, last.Machine)
}

// awaitElection returns once the step has finished somewhere, or this host has leave to run it.
func (s *seat) awaitElection(index int) error {
	e, step := s.cohort.electionFor(index), s.work.bound.steps[index]
	err := s.wait("step "+step.Name+" runs once for the fleet", func(ctx context.Context) error {
		if err := awaitClosed(ctx, e.done); err != nil || e.err != nil || e.chosen == s {
			return err
		}
		return awaitFleetStep(ctx, e.chosen, step, index)
	})
	switch {
	case err != nil:
	case e.err != nil:
		err = e.err
	case e.chosen == s:
		err = s.attemptStep(index, e)
	default:
		err = errFinished
	}
	if errors.Is(err, errFinished) {
		return s.work.settle(index, choice{elsewhere: true})
	}
	return err
}

func awaitFleetStep(ctx context.Context, chosen *seat, step *step, index int) error {
	err := chosen.progress.await(ctx, index+1)
	if err != nil && ctx.Err() == nil && chosen.progress.ended() {
		err = &hindrance{host: chosen.host.Name, why: chosen.progress.describeEnd(step)}
	}
	return blocked(step, "runs once for the fleet", err)
}
