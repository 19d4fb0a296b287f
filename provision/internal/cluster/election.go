package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// election is a group's choice of the host for a fleet step. Its fields may be read once done is closed.
type election struct {
	done    chan struct{}
	chosen  *member
	census  notes.Census
	again   bool   // whether it is chosen because the latest attempt failed there; there is then no census
	warning string // for the chosen host
	err     error  // errFinished, if there is nothing to run
}

func (g *group) electionFor(index int) *election {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.elections[index] == nil {
		e := &election{done: make(chan struct{})}
		g.elections[index] = e
		g.background.Go(func() {
			defer close(e.done)
			e.err = g.elect(e, index)
		})
	}
	return g.elections[index]
}

func (g *group) elect(e *election, index int) (err error) {
	step := g.program.Steps[index]
	if _, finished := g.finished.Load(step); finished {
		return errFinished
	}
	// By then each is claimed, and none is in a reboot.
	arrivals := make([]error, len(g.members))
	for i, m := range g.members {
		arrivals[i] = m.progress.await(g.ctx, index)
	}
	e.census, err = g.newAttemptCheck(step).await(g.ctx)
	failure, failed := errors.AsType[*fleetFailure](err)
	if err != nil && !failed {
		return err
	}
	var passedOver []string
	for i, m := range g.members {
		if errors.Is(arrivals[i], errNotOurs) || failed && m.host.Name != failure.host {
			continue
		}
		// The further it has to look, the more hosts are asked ahead.
		if ahead := g.members[i:min(2*i, len(g.members))]; i&(i-1) == 0 && len(step.Facts) > 0 {
			for _, next := range ahead {
				table := g.factsFor(index)
				table.request(table.cell(cellKey{host: g.positions[next.host.Name]}))
			}
		}
		holds, err := evaluator{table: g.factsFor(index), host: g.positions[m.host.Name]}.holds()
		switch {
		case err != nil:
			return err
		case !holds:
		case m.progress.hasSkipped(step.Name):
			passedOver = append(passedOver, m.host.Name)
		case arrivals[i] != nil && !errors.Is(arrivals[i], errLater):
			return blocked(step, "runs once for the fleet, on "+m.host.Name, arrivals[i])
		case failed:
			e.chosen, e.again = m, true
			return nil
		default:
			e.chosen, e.warning = m, warnOfMove(e.census, step, g.positions[m.host.Name])
			return nil
		}
	}
	if failed {
		return failure.block(step)
	}
	return g.explainNoHost(step, passedOver)
}

// explainNoHost is given the hosts that would fit, had they not skipped the step.
func (g *group) explainNoHost(step *program.Step, passedOver []string) error {
	among := "in this run"
	if len(g.members) < len(g.options.Hosts) {
		among = "in this batch"
	}
	problem := &outcome.Problem{Fault: outcome.NoHostFits, Step: step.Name, Message: fmt.Sprintf("step %s runs once for the fleet, and its when holds for no host %s", step.Name, among)}
	if len(passedOver) > 0 {
		problem.Message += fmt.Sprintf(" but %s, where it was skipped for good; it has run nowhere, so to run it there, append it under a new name", outcome.SomeNames(passedOver))
	}
	if !slices.ContainsFunc(step.Conditions, func(when program.Expression) bool { return when.NeedsLogin }) { // no step can change the inventory
		problem.Err = &blockedError{host: "no host", why: "fits", lasting: true}
	}
	return problem
}

// warnOfMove tells of an attempt that failed on another machine, which keeps what it did.
func warnOfMove(census notes.Census, step *program.Step, chosen int) string {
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

// awaitElection returns once the step has finished somewhere, or this host is elected to run it.
func (m *member) awaitElection(index int) (host.Decision, error) {
	e, step := m.group.electionFor(index), m.group.program.Steps[index]
	err := m.wait("step "+step.Name+" runs once for the fleet", func(ctx context.Context) error {
		if err := awaitClosed(ctx, e.done); err != nil || e.err != nil || e.chosen == m {
			return err
		}
		return awaitFleetStep(ctx, e.chosen, step, index)
	})
	switch {
	case err != nil:
		return host.Decision{}, err
	case errors.Is(e.err, errFinished), e.err == nil && e.chosen != m:
		return ranElsewhere(index), nil
	case e.err != nil:
		return host.Decision{}, e.err
	}
	vars, err := m.evaluator(index).vars()
	return host.Decision{Step: index, Choice: &program.Choice{Vars: vars}, Elected: true, Warning: e.warning}, err
}

func ranElsewhere(index int) host.Decision {
	return host.Decision{Step: index, Choice: &program.Choice{Elsewhere: true}}
}

func awaitFleetStep(ctx context.Context, chosen *member, step *program.Step, index int) error {
	err := chosen.progress.await(ctx, index+1)
	if err != nil && ctx.Err() == nil && chosen.progress.ended() {
		err = &blockedError{host: chosen.host.Name, why: chosen.progress.describeEnd(step)}
	}
	return blocked(step, "runs once for the fleet", err)
}
