package joint

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sub/sub/provision"
)

// part is one required file in a Run. It may be run more than once, on some of its hosts, and has one result for each.
type part struct {
	File
	work    Work
	results []provision.Result
	// positions finds a result by the file's own name for the host.
	positions map[string]int
	// met, foreseen and unfinished are as in Standing.
	met, foreseen, unfinished map[string]bool
	// repaired are the hosts on which it has undone the drift that later files made.
	repaired []string
	// err is the first with which it could not be run again at all.
	err error
}

// begin does work on all its hosts.
func (p *part) begin(ctx context.Context, work Work) (err error) {
	if p.results, err = p.Do(ctx, work); err != nil {
		return err
	}
	p.positions = map[string]int{}
	for i, host := range p.results {
		p.positions[host.Host] = i
	}
	p.learn(p.results, work.Plan)
	return nil
}

// again does work on some hosts, and returns their results.
func (p *part) again(ctx context.Context, work Work) []provision.Result {
	if len(work.Hosts) == 0 {
		return nil
	}
	work.Batches, work.Limits = p.work.Batches, p.work.Limits
	results, err := p.Do(ctx, work)
	p.err = cmp.Or(p.err, err)
	return results
}

// record replaces the results of some hosts. A step that has run there stays so.
func (p *part) record(results []provision.Result) {
	for _, result := range results {
		position, known := p.positions[result.Host]
		if !known {
			continue
		}
		for i, before := range p.results[position].Steps {
			if before.Status == provision.StepRan && i < len(result.Steps) && result.Steps[i].Status == provision.StepDone {
				result.Steps[i] = before
			}
		}
		p.results[position] = result
	}
	p.learn(results, false)
}

// learn notes what results mean for the files that follow. Where the file went well or
// skipped the host, they go by the ledger.
func (p *part) learn(results []provision.Result, planned bool) {
	for _, host := range results {
		over := host.Status == provision.OK || host.Status == provision.Changed || host.Status == provision.Skipped || isOnlyHeldOut(host)
		name := p.OuterName(host.Host)
		p.foreseen[name] = !over && planned && !host.Status.Bad()
		p.met[name] = p.work.Plan && host.Status == provision.OK
		p.unfinished[name] = !over && !p.foreseen[name]
	}
}

// isOnlyHeldOut reports whether a host's steps are done, and it waits for another layer's rollout, which may be the next file's.
func isOnlyHeldOut(host provision.Result) bool {
	problem, ok := errors.AsType[*provision.Problem](host.Err)
	return ok && problem.Fault == provision.OtherLayerOut && problem.Host == ""
}

// pendingAmong returns those of the hosts for which it has work.
func (p *part) pendingAmong(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(name string) bool { return !p.foreseen[name] })
}

// repair runs the file again where later steps may have made its own drift.
func (p *part) repair(ctx context.Context, hosts []string) {
	mayDrift := func(step provision.StepSpec) bool {
		return step.Repeatable && (step.Probe != "" || step.When != "" || len(step.Files) > 0)
	}
	if !p.Stopped() && slices.ContainsFunc(p.Config().Provision.Steps, mayDrift) {
		results := slices.DeleteFunc(p.again(ctx, Work{Hosts: hosts, Repair: true}), func(host provision.Result) bool { return host.Status == provision.OK })
		p.record(results)
		p.repaired = append(p.repaired, changedAmong(results, p.OuterName)...)
	}
}
