package provision

import (
	"context"
	"errors"
	"slices"

	"github.com/sub/sub/inventory"
)

// preview is arrive for a dry run. Where the answer depends on steps that have yet
// to run, it says so and goes on.
func (s *seat) preview(index int) error {
	h, step := s.work, s.work.bound.steps[index]
	e := s.evaluator(index)
	var found choice
	var err error
	if step.Fleet {
		found, err = s.previewElection(e)
	} else {
		found, err = e.choose()
	}
	// What fails now may be just what an earlier step, entry or batch puts right.
	mayMend := s.progress.stuckBefore(index) || step.Parallel > 0 || h.run.spec.Rollout != nil && !s.cohort.nextBatch
	if errors.Is(err, errLater) || mayMend && isBlocked(err) && !isLasting(err) {
		found.later, err = true, nil
		if !step.Fleet {
			err = e.boundToBlock()
		}
	}
	if err == nil && found.chosen == s.host.Name && (len(step.when) > 0 || s.cohort.electionFor(index).again) {
		s.fleetSteps = append(s.fleetSteps, index)
	}
	if err == nil {
		err = h.settle(index, found)
	}
	return s.outcome(err)
}

func (s *seat) previewElection(e evaluator) (choice, error) {
	election := s.cohort.electionFor(e.table.step)
	err := s.wait("", func(ctx context.Context) error { return awaitClosed(ctx, election.done) })
	switch {
	case err != nil:
		return choice{}, err
	case errors.Is(election.err, errFinished):
		return choice{elsewhere: true}, nil
	case election.err != nil:
		return choice{}, election.err
	case election.chosen != s:
		return choice{later: true, chosen: election.chosen.host.Name}, nil
	}
	s.work.report.warn(election.warning)
	var vars inventory.Vars
	if vars, err = e.vars(); errors.Is(err, errLater) {
		if problem := e.boundToBlock(); problem != nil {
			err = problem
		}
	}
	return choice{vars: vars, chosen: s.host.Name}, err
}

// showProgress tells the others how far the host would get without running anything.
func (s *seat) showProgress(state reading, pending []int) {
	if s == nil {
		return
	}
	h := s.work
	toRun := slices.DeleteFunc(slices.Clone(pending), func(i int) bool { return h.bound.choices[h.bound.steps[i]].unrun() })
	if owed := h.bound.index(state.decision.Reboot); owed >= 0 {
		toRun = append(toRun, owed)
	}
	if len(toRun) > 0 {
		s.progress.reach(slices.Min(toRun), true)
	} else {
		s.progress.reach(h.horizon(state), false)
	}
}
