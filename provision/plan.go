package provision

import (
	"context"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision/internal/changes"
	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// Plan reports what Provision would do. It runs only probes, and writes nothing.
func (e *Engine) Plan(ctx context.Context) []Result {
	r := e.newRun()
	defer r.close()
	r.options.Failures.EvenIfDue = e.options.Limits == nil // the plan of groundwork is acted on
	if !e.program.Spec.Task.IsZero() {
		return r.rollout(ctx, *e.rolloutPolicy()).Preview(ctx, e.hosts, e.planHost)
	}
	results := r.together(ctx, cluster.ToPlan, func(run *host.Run, peers host.Peers) Result {
		return e.planHost(run, peers, func(host.Findings) error { return nil })
	})
	return append(results, r.judgeDropped(ctx)...)
}

// planHost is a rollout.DryRun.
func (e *Engine) planHost(run *host.Run, peers host.Peers, then func(host.Findings) error) Result {
	run.DryRun(peers, func(found host.Findings) error {
		if err := then(found); err != nil {
			return err
		}
		return e.explain(found)
	})
	result := run.Result()
	if e.options.Diff {
		showLets(result.Steps, run.Bound())
	}
	return result
}

// explain adds to each pending step why it would run, and what it would do.
func (e *Engine) explain(found host.Findings) error {
	bound := found.Finder.Bound
	for _, i := range found.Pending {
		changes.MarkUnjudged(&found.Steps[i], bound, bound.Steps[i])
	}
	if !e.options.Diff {
		return nil
	}
	return found.Finder.Explain(lists.Map(found.Pending, func(i int) changes.Pending {
		s := bound.Steps[i]
		return changes.Pending{Step: s, Planned: &found.Steps[i], Last: found.LastRun(s.Name), Drift: found.Drift[i]}
	}))
}

// showLets gives the steps that have yet to run the values that are known of their Let.
func showLets(steps []StepResult, bound *program.Binding) {
	for i := range steps {
		if !outcome.IsOver(steps[i]) {
			steps[i].Vars = bound.ShownLets(bound.Steps[i])
		}
	}
}
