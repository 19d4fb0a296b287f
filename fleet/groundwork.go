package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// groundwork runs the required files that have no rollout within the batches of the file that
// requires them. It implements provision.Groundwork, and knows hosts by that file's names.
type groundwork struct {
	joint *jointRun
	files []*requiredRun
	first map[string]bool
}

// batchSizes returns those of the call's rollout, or nil if it has none.
func (c *call) batchSizes(options StepOptions) []string {
	switch rollout := c.file.config.Provision.Rollout; {
	case options.Batches != nil || rollout == nil:
		return options.Batches
	case len(rollout.Batches) == 0:
		return []string{"1"}
	default:
		return lists.Map(rollout.Batches, provision.Batch.String)
	}
}

// precedesRollout reports whether a file with a rollout of its own requires this one, which therefore cannot be put off.
func precedesRollout(part *requiredRun, parts []*requiredRun) bool {
	return slices.ContainsFunc(parts, func(later *requiredRun) bool {
		return later.file.config.Provision.Rollout != nil && slices.Contains(later.file.config.Required, part.file.config)
	})
}

// add plans a file. The batches then complete its report.
func (g *groundwork) add(ctx context.Context, part *requiredRun) error {
	part.nested = true
	if err := part.begin(ctx, (*call).planFile); err != nil {
		return err
	}
	report := part.report
	for i, host := range report.Hosts {
		if problem, ok := errors.AsType[*provision.Problem](host.Err); ok && !problem.RetryAt.IsZero() && time.Now().After(problem.RetryAt) {
			report.Hosts[i].Status, report.Hosts[i].Err = provision.Pending, nil // a plan holds a failure even once it is due
		}
		for n, step := range host.Steps {
			if step.On == host.Host && step.Status == provision.StepPending && part.file.config.Provision.Steps[n].When != "" {
				g.first[part.rootName(host.Host)] = true
			}
		}
	}
	g.files = append(g.files, part)
	g.joint.learn(part.openFile, report.Hosts, true)
	return nil
}

// Pending reports whether any of the files has yet to run on a host.
func (g *groundwork) Pending(host string) bool {
	return slices.ContainsFunc(g.files, func(file *requiredRun) bool { return g.joint.foreseen[file.file.config][host] })
}

// First reports whether the host is the only one for a fleet step.
func (g *groundwork) First(host string) bool { return g.first[host] }

// pendingAmong returns those of the hosts for which a file has work.
func (g *groundwork) pendingAmong(file *requiredRun, hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(name string) bool { return !g.joint.foreseen[file.file.config][name] })
}

// Check plans again the files that read other hosts, since most of those are not in the batch.
func (g *groundwork) Check(ctx context.Context, hosts []string) {
	for _, file := range g.files {
		if file.file.config.InventoryStep != "" {
			planned := file.again(ctx, (*call).planFile, g.pendingAmong(file, hosts))
			file.record(slices.DeleteFunc(planned, func(host provision.Result) bool { return host.Reason != lockfile.Blocked }))
		}
	}
}

// Do runs each file on those of the hosts for which it has work.
func (g *groundwork) Do(ctx context.Context, hosts []string) {
	for _, file := range g.files {
		file.record(file.again(ctx, g.joint.work, g.pendingAmong(file, hosts)))
	}
}

// Repair runs each file again, for its drift.
func (g *groundwork) Repair(ctx context.Context, hosts []string) map[string]*provision.Problem {
	problems := map[string]*provision.Problem{}
	for _, file := range g.files {
		path := file.file.config.Path
		file.repair(ctx, hosts)
		for _, name := range hosts {
			if g.joint.unfinished[file.file.config][name] {
				problems[name] = &provision.Problem{Fault: provision.Refusal, Err: &provision.UnmetError{Name: path}, Message: path + " is required, and is not in order after this file's steps"}
			}
		}
	}
	return problems
}

// conclude completes the reports once the rollout has ended.
func (g *groundwork) conclude() {
	for _, file := range g.files {
		for i, host := range file.report.Hosts {
			if g.joint.foreseen[file.file.config][file.rootName(host.Host)] {
				file.report.Hosts[i].Status, file.report.Hosts[i].Note = provision.NotStarted, fmt.Sprintf("the rollout of %s did not reach it", file.root().file.config.Path)
			}
		}
		file.report.hints.Unfinished = file.report.unfinished()
	}
}
