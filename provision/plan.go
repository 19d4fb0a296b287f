package provision

import (
	"context"
	"slices"

	"github.com/sub/sub/lockfile"
)

// Plan reports what Provision would do. It runs only probes, and writes nothing.
func (e *Engine) Plan(ctx context.Context) []Result {
	r := e.newRun()
	r.planning = true
	return r.eachHostTogether(ctx, forPlan, func(h *hostRun) {
		h.perform(func() error {
			_, err := dryRun(h)
			return err
		})
	})
}

// dryRun is converge without the doing, or the waiting.
func dryRun(h *hostRun) (reading, error) {
	state, err := h.readLedger()
	switch {
	case err != nil:
		return state, err
	case state.decision.Verdict == lockfile.Wait:
		h.report.set(Running, describeTurn(state.Turn, h.run.id))
		return state, nil
	case state.decision.Verdict != lockfile.Proceed:
		return state, decline(h, state)
	}
	if err := h.checkLayers(state); err != nil {
		return state, err
	}
	if state, err = findDrift(h, state); err != nil {
		return state, err
	} else if err := findFailures(h, state); err != nil {
		return state, err
	}
	pending := h.pending(state)
	h.seat.showProgress(state, pending)
	if state.decision.Reboot == "" {
		if err := heldFirst(h, pending); err != nil {
			return state, err
		}
	}
	if gate := h.horizon(state); gate < h.run.through {
		h.probed = gate
		return state, h.seat.preview(gate)
	}
	switch {
	case state.decision.Claim:
		h.report.set(Pending, "blank, and will be claimed")
	case state.decision.Reboot != "":
		h.report.set(Pending, "a reboot is owed after step "+state.decision.Reboot)
	case state.Mark != nil && h.run.spec.Rollout != nil:
		h.report.set(Pending, "a rollout has yet to finish here")
	case onlyUnrun(h, pending):
		h.report.set(Pending, "nothing will run here, which has yet to be recorded")
	case len(pending) > 0:
		h.report.set(Pending, "")
	default:
		h.report.set(OK, "")
	}
	if markUnjudged(h, pending); !h.run.options.Diff {
		return state, nil
	}
	for _, index := range pending {
		if err := explainPending(h, index); err != nil {
			return state, err
		}
		switch s := h.bound.steps[index]; {
		case h.bound.runs(s):
			h.report.Steps[index].Files, err = fileChanges(h, s)
		case h.bound.wouldRun(s):
			err = compareWithoutSecrets(h, index)
		}
		if err != nil {
			return state, err
		}
	}
	return state, nil
}

// onlyUnrun is whether there are pending steps, and all of them need only a lock.
func onlyUnrun(h *hostRun, pending []int) bool {
	return len(pending) > 0 && !slices.ContainsFunc(pending, func(i int) bool { return !h.bound.choices[h.bound.steps[i]].unrun() })
}
