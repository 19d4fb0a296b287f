package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// groundwork runs the required files that have no rollout within the batches of the file that
// requires them. It implements provision.Groundwork, and knows hosts by that file's names.
type groundwork struct {
	joint *jointRun
	work  stepsWork
	files []*putOffFile
	first map[string]bool
	err   error // the first with which a file could not be run at all
}

type putOffFile struct {
	*call
	options StepOptions
	// report begins as a plan. Each batch replaces its hosts' results, which positions finds by name.
	report    *Report
	positions map[string]int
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
func precedesRollout(part *call, parts []*call) bool {
	return slices.ContainsFunc(parts, func(later *call) bool {
		return later.file.config.Provision.Rollout != nil && slices.Contains(later.file.config.Required, part.file.config)
	})
}

// add plans a file, and returns the report that the batches are to complete.
func (g *groundwork) add(ctx context.Context, part *call, options StepOptions) (*Report, error) {
	part.nested = true
	report, err := part.planFile(ctx, options)
	if err != nil {
		return nil, err
	}
	report.File = part.file.config.Path
	file := &putOffFile{part, options, report, map[string]int{}}
	for i, host := range report.Hosts {
		file.positions[host.Host] = i
		if problem, ok := errors.AsType[*provision.Problem](host.Err); ok && !problem.RetryAt.IsZero() && time.Now().After(problem.RetryAt) {
			report.Hosts[i].Status, report.Hosts[i].Err = provision.Pending, nil // a plan holds a failure even once it is due
		}
		for n, step := range host.Steps {
			if step.On == host.Host && step.Status == provision.StepPending && part.file.config.Provision.Steps[n].When != "" {
				g.first[part.rootName(host.Host)] = true
			}
		}
	}
	g.files = append(g.files, file)
	g.joint.learn(part.openFile, report.Hosts, true)
	return report, nil
}

// Pending reports whether any of the files has yet to run on a host.
func (g *groundwork) Pending(host string) bool {
	return slices.ContainsFunc(g.files, func(file *putOffFile) bool { return g.joint.foreseen[file.file.config][host] })
}

// First reports whether the host is the only one for a fleet step.
func (g *groundwork) First(host string) bool { return g.first[host] }

// Do runs each file on those of the hosts for which it has work.
func (g *groundwork) Do(ctx context.Context, hosts []string) {
	for _, file := range g.files {
		foreseen, unfinished := g.joint.foreseen[file.file.config], g.joint.unfinished[file.file.config]
		chosen := map[string]bool{}
		for _, name := range hosts {
			if chosen[name] = foreseen[name]; chosen[name] {
				foreseen[name], unfinished[name] = false, true // until a result says otherwise
			}
		}
		batch := *file.call
		batch.hosts = slices.DeleteFunc(slices.Clone(file.hosts), func(host inventory.Host) bool { return !chosen[file.rootName(host.Name)] })
		if len(batch.hosts) == 0 {
			continue
		}
		report, err := g.work(&batch, ctx, file.options)
		if g.err = cmp.Or(g.err, err); err != nil {
			continue
		}
		g.joint.learn(file.openFile, report.Hosts, false)
		file.report.Notes = append(file.report.Notes, report.Notes...)
		for _, host := range report.Hosts {
			file.report.Hosts[file.positions[host.Host]] = host
		}
	}
}

// conclude completes the reports once the rollout has ended. There may be no groundwork.
func (g *groundwork) conclude() error {
	if g == nil {
		return nil
	}
	for _, file := range g.files {
		for i, host := range file.report.Hosts {
			if g.joint.foreseen[file.file.config][file.rootName(host.Host)] {
				file.report.Hosts[i].Status, file.report.Hosts[i].Note = provision.NotStarted, fmt.Sprintf("the rollout of %s did not reach it", file.root().file.config.Path)
			}
		}
		file.report.hints.Unfinished = file.report.unfinished()
	}
	return g.err
}
