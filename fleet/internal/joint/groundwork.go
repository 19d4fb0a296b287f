package joint

import (
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// groundwork runs the required files that have no rollout within the outer file's batches. It implements provision.Groundwork.
type groundwork struct {
	parts                  []*part
	first, unbuilt, inside map[string]bool
}

// add plans a file. The batches then complete its results.
func (g *groundwork) add(ctx context.Context, p *part) error {
	p.work.Limits = provision.NewLimits(p.Program())
	if err := p.begin(ctx, Work{Plan: true, Limits: p.work.Limits}); err != nil {
		return err
	}
	for _, host := range p.results {
		name := p.OuterName(host.Host)
		g.unbuilt[name] = g.unbuilt[name] || host.Generation == "" || host.Unsettled.Step != ""
		g.inside[name] = g.inside[name] || p.work.Limits.IsInside(host.Host)
		for n, step := range host.Steps {
			if step.On == host.Host && step.Status == provision.StepPending && p.Config().Provision.Steps[n].When != "" {
				g.first[name] = true
			}
		}
	}
	g.parts = append(g.parts, p)
	return nil
}

// Pending reports whether any of the files has yet to run on a host.
func (g *groundwork) Pending(host string) bool {
	return slices.ContainsFunc(g.parts, func(p *part) bool { return p.foreseen[host] })
}

// First reports whether the host is the only one for a fleet step.
func (g *groundwork) First(host string) bool { return g.first[host] }

// Unbuilt reports whether a file found the host blank, or stopped at a step that failed.
func (g *groundwork) Unbuilt(host string) bool { return g.unbuilt[host] }

// IsInside reports whether an earlier run has left the host in a step with a parallel.
func (g *groundwork) IsInside(host string) bool { return g.inside[host] }

// Check keeps hosts out of a step with a parallel in which one has failed. It plans
// again the files that read other hosts, since most of those are not in the batch.
func (g *groundwork) Check(ctx context.Context, hosts []string) {
	for _, p := range g.parts {
		p.record(p.shutOut(p.pendingAmong(hosts)))
		if p.Config().InventoryStep != "" {
			planned := p.again(ctx, Work{Plan: true, Hosts: p.pendingAmong(hosts)})
			p.record(slices.DeleteFunc(planned, func(host provision.Result) bool { return host.Reason != lockfile.Blocked }))
		}
	}
}

// shutOut returns a result for each of the hosts that would have to enter a step which is shut.
func (p *part) shutOut(hosts []string) (blocked []provision.Result) {
	for i := range p.Config().Provision.Steps {
		shut := p.work.Limits.CheckOpen(i)
		if shut == nil {
			continue
		}
		for _, host := range p.results {
			if i < len(host.Steps) && host.Steps[i].Status == provision.StepPending && slices.Contains(hosts, p.OuterName(host.Host)) {
				host.Status, host.Reason, host.Err = provision.Refused, lockfile.Blocked, shut
				blocked = append(blocked, host)
			}
		}
	}
	return blocked
}

// Do runs each file on those of the hosts for which it has work.
func (g *groundwork) Do(ctx context.Context, hosts []string) {
	for _, p := range g.parts {
		p.record(p.again(ctx, Work{Hosts: p.pendingAmong(hosts)}))
	}
}

// Repair runs each file again, for its drift.
func (g *groundwork) Repair(ctx context.Context, hosts []string) map[string]*provision.Problem {
	problems := map[string]*provision.Problem{}
	for _, p := range g.parts {
		path := p.Config().Path
		p.repair(ctx, hosts)
		for _, name := range hosts {
			if p.unfinished[name] {
				problems[name] = &provision.Problem{Fault: provision.Refusal, Err: &provision.UnmetError{Name: path}, Message: path + " is required, and is not in order after this file's steps"}
			}
		}
	}
	return problems
}

// conclude completes the results once the outer file's rollout has ended.
func (g *groundwork) conclude(outer string) {
	for _, p := range g.parts {
		for i, host := range p.results {
			if p.foreseen[p.OuterName(host.Host)] {
				p.results[i].Status, p.results[i].Note = provision.NotStarted, fmt.Sprintf("the rollout of %s did not reach it", outer)
			}
		}
	}
}
