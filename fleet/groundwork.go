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
	joint          *jointRun
	files          []*requiredRun
	first, unbuilt map[string]bool
	// shut holds, for a step with a parallel in which a host has failed, that host.
	shut map[*provision.StepSpec]string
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
		if host.Generation == "" || host.Unsettled.Step != "" {
			g.unbuilt[part.rootName(host.Host)] = true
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

// Unbuilt reports whether a file found the host blank, or stopped at a step that failed.
func (g *groundwork) Unbuilt(host string) bool { return g.unbuilt[host] }

// pendingAmong returns those of the hosts for which a file has work.
func (g *groundwork) pendingAmong(file *requiredRun, hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(name string) bool { return !g.joint.foreseen[file.file.config][name] })
}

// Check plans again the files that read other hosts, since most of those are not in the batch. It also
// keeps hosts out of a step with a parallel in which one of an earlier batch has failed.
func (g *groundwork) Check(ctx context.Context, hosts []string) {
	for _, file := range g.files {
		if len(g.shut) > 0 {
			file.record(g.shutOut(file, g.pendingAmong(file, hosts)))
		}
		if file.file.config.InventoryStep != "" {
			planned := file.again(ctx, (*call).planFile, g.pendingAmong(file, hosts))
			file.record(slices.DeleteFunc(planned, func(host provision.Result) bool { return host.Reason != lockfile.Blocked }))
		}
	}
}

// Do runs each file on those of the hosts for which it has work.
func (g *groundwork) Do(ctx context.Context, hosts []string) {
	for _, file := range g.files {
		results, steps := file.again(ctx, g.joint.work, g.pendingAmong(file, hosts)), file.file.config.Provision.Steps
		file.record(results)
		for _, host := range results {
			for i, step := range host.Steps {
				if steps[i].Parallel > 0 && host.Status.Bad() && host.Reason != lockfile.Blocked && stoppedIn(host, step) {
					g.shut[&steps[i]] = host.Host
				}
			}
		}
	}
}

func stoppedIn(host provision.Result, step provision.StepResult) bool {
	problem, ok := errors.AsType[*provision.Problem](host.Err)
	return ok && (problem.Step == step.Name || problem.Fault == provision.RebootFailed && step.Status == provision.StepRan)
}

// shutOut returns a result for each of the hosts that would have to enter a step which is shut.
func (g *groundwork) shutOut(file *requiredRun, hosts []string) (blocked []provision.Result) {
	steps := file.file.config.Provision.Steps
	for _, host := range file.report.Hosts {
		for i, step := range host.Steps {
			if failedOn := g.shut[&steps[i]]; failedOn != "" && step.Status == provision.StepPending && slices.Contains(hosts, file.rootName(host.Host)) {
				message := fmt.Sprintf("step %s admits no host after a failure, and %s did not get through it", step.Name, failedOn)
				host.Status, host.Reason, host.Err = provision.Refused, lockfile.Blocked, &provision.Problem{Fault: provision.Blocked, Step: step.Name, Host: failedOn, Message: message}
				blocked = append(blocked, host)
				break
			}
		}
	}
	return blocked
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
