package fleet

import (
	"cmp"
	"context"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// requiredRun is one required file's part in a jointRun. It may be run more than once, on
// some of its hosts, which it is given by the outer file's names. It has one report for all that.
type requiredRun struct {
	*call
	steps  StepOptions
	report *Report
	// positions finds a host's result in the report.
	positions map[string]int
	// err is the first with which it could not be run again at all.
	err error
}

// begin does the work on all its hosts.
func (r *requiredRun) begin(ctx context.Context, work stepsWork) (err error) {
	if r.report, err = work(r.call, ctx, r.steps); err != nil {
		return err
	}
	r.report.File, r.positions = r.file.config.Path, map[string]int{}
	for i, host := range r.report.Hosts {
		r.positions[host.Host] = i
	}
	return nil
}

// again does the work on some hosts, and returns their results.
func (r *requiredRun) again(ctx context.Context, work stepsWork, hosts []string) []provision.Result {
	chosen, some := map[string]bool{}, *r.call
	for _, name := range hosts {
		chosen[name] = true
	}
	some.hosts, some.dropped = slices.DeleteFunc(slices.Clone(r.hosts), func(host inventory.Host) bool { return !chosen[r.rootName(host.Name)] }), nil
	if len(some.hosts) == 0 {
		return nil
	}
	report, err := work(&some, ctx, r.steps)
	if r.err = cmp.Or(r.err, err); err != nil {
		return lists.Map(some.hosts, func(host inventory.Host) provision.Result {
			return provision.Result{Host: host.Name, Status: provision.NotStarted}
		})
	}
	r.report.Notes = append(r.report.Notes, report.Notes...)
	return report.Hosts
}

// record replaces the results of some hosts. A step that has run there stays so.
func (r *requiredRun) record(results []provision.Result) {
	for _, result := range results {
		position, known := r.positions[result.Host]
		if !known {
			continue
		}
		for i, before := range r.report.Hosts[position].Steps {
			if before.Status == provision.StepRan && i < len(result.Steps) && result.Steps[i].Status == provision.StepDone {
				result.Steps[i] = before
			}
		}
		r.report.Hosts[position] = result
	}
	r.joint.learn(r.openFile, results, false)
}

// repair runs the file again where later steps may have made its own drift.
func (r *requiredRun) repair(ctx context.Context, hosts []string) {
	mayDrift := func(step provision.StepSpec) bool {
		return step.Repeatable && (step.Probe != "" || step.When != "" || len(step.Files) > 0)
	}
	if r.stopped() || !slices.ContainsFunc(r.file.config.Provision.Steps, mayDrift) {
		return
	}
	r.record(slices.DeleteFunc(r.again(ctx, r.joint.work, hosts), func(host provision.Result) bool { return host.Status == provision.OK }))
}
