package provision

import (
	"cmp"
	"context"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
)

func bindingsOf(members []*member) []*binding {
	return lists.Map(members, func(m *member) *binding { return m.bound })
}

// look does a dry run, and returns the members that need a batch.
func (o rollout) look(ctx context.Context, members []*member, purpose purpose) (waiting []*member) {
	o.run.together(ctx, bindingsOf(members), purpose, func(ctx context.Context, i int, s *seat) Result {
		m := members[i]
		h := o.run.newHostRun(ctx, m.bound).sitAt(s)
		defer h.close()
		h.report.Generation, h.report.Marked = m.result.Generation, m.result.Marked // should it not be read again
		h.perform(func() error { return lookAt(h, purpose) })
		if m.result = h.report.Result; s != nil {
			m.fleetSteps = s.fleetSteps
		}
		if m.result.Reason == lockfile.Blocked {
			m.result.Status = Refused
		}
		return m.result
	})
	for _, m := range members {
		if m.result.Status == Pending || m.result.Status == Running {
			waiting = append(waiting, m)
		} else {
			o.run.announce(m.result)
		}
	}
	return waiting
}

// lookAt also does what needs no batch: clearing up, and locking steps that do not run here.
func lookAt(h *hostRun, purpose purpose) error {
	state, err := dryRun(h)
	if err != nil {
		return err
	}
	pending := h.pending(state)
	// What a When reads of others may change with each batch.
	early := purpose == forPlan && slices.ContainsFunc(pending, func(i int) bool { return !h.bound.steps[i].Fleet && h.bound.steps[i].asksOthers })
	switch {
	case h.report.Status == OK && state.Litter:
		return runTurn(h, state, nil)
	case h.report.Status != Pending || state.decision.Reboot != "":
		return nil
	case onlyUnrun(h, pending) && !early && state.Mark == nil && !state.decision.Claim:
		if err = runTurn(h, state, pending); err == nil {
			h.report.set(Changed, "")
		}
		return err
	}
	for _, index := range pending {
		if err := h.run.places[index].checkOpen(h.bound.steps[index]); err != nil && h.bound.runs(h.bound.steps[index]) {
			return err
		}
	}
	return withheldFirst(h, pending) // a mark's turn would hide the failure
}

// guessFleetHosts is for the fleet steps whose When reads hosts that have steps to run first.
// It goes by the facts as they are now. That only orders the queue: the batch asks again.
func (o rollout) guessFleetHosts(ctx context.Context, queue []*member) {
	for index, s := range o.run.program.steps[:o.run.through] {
		known := func(m *member) bool {
			return slices.Contains(m.fleetSteps, index) || m.result.Steps[index].Status.over()
		}
		if !s.Fleet || s.When == "" || slices.ContainsFunc(queue, known) {
			continue
		}
		c, disband := o.run.newCohort(ctx, forPlan)
		table := c.factsFor(index)
		table.asTheyAre = true
		fits := parallel.Map(cap(c.slots), queue, func(m *member) bool {
			holds, _ := evaluator{table: table, host: o.run.positions[m.result.Host]}.holds() // a fact may not exist yet
			return holds
		})
		disband()
		if first := slices.Index(fits, true); first >= 0 {
			queue[first].fleetSteps = append(queue[first].fleetSteps, index)
		}
	}
}

// order puts marked hosts first. Where hosts depend on each other, the host of a
// fleet step comes even before them, and after them those that lack the earliest once-steps.
func (o rollout) order(queue []*member) []*member {
	steps := o.run.program.steps
	dependent := slices.ContainsFunc(steps, func(s *step) bool { return s.Fleet || s.asksOthers })
	rank := func(m *member) int {
		switch {
		case len(m.fleetSteps) > 0: // the earliest step's first, and all below -1
			return slices.Min(m.fleetSteps) - len(steps) - 1
		case m.result.Marked:
			return -1
		}
		for i, step := range m.result.Steps {
			if dependent && !steps[i].Repeatable && !step.Status.over() {
				return i
			}
		}
		return len(steps)
	}
	slices.SortStableFunc(queue, func(a, b *member) int { return cmp.Compare(rank(a), rank(b)) })
	return queue
}

// checkBatch returns the members that have something to do, now that the earlier
// batches have run; or none, if one of them is bound to block.
func (o rollout) checkBatch(ctx context.Context, batch []*member) []*member {
	if !o.run.program.coordinated {
		return batch
	}
	waiting := o.look(ctx, batch, beforeBatch)
	if slices.ContainsFunc(batch, func(m *member) bool { return m.result.Reason == lockfile.Blocked }) {
		o.leaveOut(waiting, "its batch was refused")
		return nil
	} else if halt := o.reasonToHalt(ctx, nil); halt != "" {
		o.leaveOut(waiting, halt)
		return nil
	}
	return waiting
}
