package cluster

import (
	"cmp"
	"context"
	"errors"

	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// Preview is Arrive for a dry run. Where the answer depends on steps that have yet
// to run, it says so and goes on.
func (m *member) Preview(index int) (decision host.Decision, err error) {
	e, g := m.evaluator(index), m.group
	step := e.step()
	var found program.Choice
	if step.Fleet {
		found, decision.Warning, err = m.previewElection(e)
	} else {
		found, err = e.choose()
		m.checkSkip(index, found)
	}
	// What fails now may be just what an earlier step, host or batch puts right.
	mayChange := m.progress.stuckBefore(index) || step.Parallel > 0 || g.options.RollsOut && !g.nextBatch
	if errors.Is(err, errLater) || mayChange && outcome.IsBlocked(err) && !isLasting(err) {
		found.Later, err = true, nil
		if !step.Fleet {
			err = e.certainProblem()
		}
	}
	found.OnlyHere = found.Chosen == m.host.Name && (len(step.Conditions) > 0 || g.electionFor(index).again)
	decision.Step, decision.Choice = index, &found
	return decision, err
}

func (m *member) previewElection(e evaluator) (found program.Choice, warning string, err error) {
	election := m.group.electionFor(e.table.step)
	err = m.wait("", func(ctx context.Context) error { return awaitClosed(ctx, election.done) })
	switch {
	case err != nil:
		return found, "", err
	case errors.Is(election.err, errFinished):
		return program.Choice{Elsewhere: true}, "", nil
	case election.err != nil:
		return found, "", election.err
	case election.chosen != m:
		return program.Choice{Later: true, Chosen: election.chosen.host.Name}, "", nil
	}
	found.Chosen = m.host.Name
	if found.Vars, err = e.vars(); errors.Is(err, errLater) {
		err = cmp.Or(e.certainProblem(), err)
	}
	return found, election.warning, err
}
