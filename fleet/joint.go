package fleet

import (
	"context"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/fleet/internal/joint"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// jointRun is what the files of one call with StepOptions.WithRequired share.
type jointRun struct {
	*joint.Run
	// hints and steps are for the command that repeats the whole of it.
	hints hints.Writer
	steps StepOptions
	// work plans or provisions a file, as the call does.
	work stepsWork
}

// stepsWork plans or provisions one file. It leaves judging the report to its caller.
type stepsWork func(c *call, ctx context.Context, options StepOptions) (*Report, error)

// withRequired does the work for the call's file, and if the options ask for it, first for each required one.
func (c *call) withRequired(ctx context.Context, options StepOptions, planning bool, work stepsWork) (*Report, error) {
	if !options.WithRequired || len(c.required) == 0 {
		return work(c, ctx, options)
	}
	parts, err := prepareRequired(ctx, c, options)
	if err != nil {
		return nil, err
	}
	c.announced = true
	report, results, err := c.runAfter(ctx, parts, options, planning, work)
	if err != nil {
		return nil, err
	}
	report.Required, report.File = make([]*Report, len(parts)), c.file.config.Path
	for i, part := range parts {
		part.report.Hosts, part.report.File, report.Required[i] = results[i], part.file.config.Path, part.report
		if !planning {
			part.report.hints.Unfinished = part.report.unfinished()
		}
	}
	return report, nil
}

// runAfter does the work for the required files and the call's own, each in its place. It returns the results of each of those files too.
func (c *call) runAfter(ctx context.Context, parts []*requiredPart, options StepOptions, planning bool, work stepsWork) (*Report, [][]provision.Result, error) {
	files := lists.Map(parts, func(part *requiredPart) joint.File { return part })
	c.joint = &jointRun{Run: joint.New(c.file.config, files, planning), hints: c.hintWriter(), steps: options, work: work}
	c.joint.Separately = c.member != nil
	for _, part := range parts {
		part.joint, part.announced = c.joint, c.announced && c.member == nil // in an estate, it has been
	}
	if err := c.joint.Begin(ctx, c.batchSizes(options)); err != nil {
		return nil, nil, err
	}
	report, err := work(c, ctx, options)
	if err != nil {
		return nil, nil, err
	}
	results, err := c.joint.Conclude(ctx, report.Hosts, func(ctx context.Context, hosts []string) []provision.Result {
		return c.planAgain(ctx, hosts, options)
	})
	return report, results, err
}

// planAgain plans the call's file alone, on some of the hosts that it has run on. If it cannot, it returns nothing.
func (c *call) planAgain(ctx context.Context, hosts []string, options StepOptions) []provision.Result {
	some := *c
	some.keepOnly(hosts, func(name string) string { return name })
	some.joint, some.announced, options.Rerun = nil, false, nil
	if report, err := some.planFile(ctx, options); err == nil {
		return report.Hosts
	}
	return nil
}

// keepOnly narrows a copy of a call to some of its hosts, which are given by the outer file's names.
func (c *call) keepOnly(hosts []string, outerName func(string) string) {
	chosen := map[string]bool{}
	for _, name := range hosts {
		chosen[name] = true
	}
	c.hosts, c.dropped = slices.DeleteFunc(slices.Clone(c.hosts), func(host inventory.Host) bool { return !chosen[outerName(host.Name)] }), nil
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

// requiredPart is a required file's call. It implements joint.File, which documents its methods.
type requiredPart struct {
	*call
	compiled *provision.Program
	steps    StepOptions
	// done is set in an estate, where the file has had its own run. It holds the results of that.
	done []provision.Result
	// report is that of its first run, with the notes of the later ones.
	report *Report
}

func (r *requiredPart) Config() *config.File         { return r.file.config }
func (r *requiredPart) Program() *provision.Program  { return r.compiled }
func (r *requiredPart) OuterName(host string) string { return r.rootName(host) }
func (r *requiredPart) Stopped() bool                { return r.stopped() }

func (r *requiredPart) Do(ctx context.Context, work joint.Work) ([]provision.Result, error) {
	if r.member != nil && work.Hosts == nil && work.Limits == nil {
		return r.done, nil
	}
	some, do, options := *r.call, r.joint.work, r.steps
	some.limits, options.Batches = work.Limits, work.Batches
	if work.Repair {
		options.Rerun = nil
	}
	if work.Plan {
		do, some.announced = (*call).planFile, r.announced && work.Hosts == nil
	}
	if work.Hosts != nil {
		some.keepOnly(work.Hosts, r.OuterName)
	}
	if len(some.hosts) == 0 {
		return nil, nil
	}
	report, err := do(&some, ctx, options)
	switch {
	case err != nil:
		return lists.Map(some.hosts, func(host inventory.Host) provision.Result {
			return provision.Result{Host: host.Name, Status: provision.NotStarted}
		}), err
	case r.report == nil:
		r.report = report
	default:
		r.report.Notes = append(r.report.Notes, report.Notes...)
	}
	return report.Hosts, nil
}

// forRequired returns the options that hold for a required file too.
func (o StepOptions) forRequired(file *File) StepOptions {
	return StepOptions{Claim: o.Claim, Allow: o.Allow, Note: o.Note, NoDiffs: o.NoDiffs, Memory: o.Memory.of(file), HoldFailures: o.HoldFailures, BackOff: o.BackOff,
		withoutDropped: o.withoutDropped}
}

// prepareRequired returns a call for each required file, having found the mistakes in every
// file before any is run. It returns none if the outer file would skip all of its hosts.
func prepareRequired(ctx context.Context, outer *call, options StepOptions) (parts []*requiredPart, err error) {
	kind := compile.Kind{Claim: options.Claim}
	if _, err := outer.quietEngine(ctx, kind, options.Through); err != nil {
		return nil, err
	}
	need := allSecrets
	if outer.noSecrets {
		need = noSecrets
	}
	for _, reached := range outer.required {
		if err := reached.file.config.CheckAsRequired(); err != nil {
			return nil, inputError(err)
		}
		file, err := outer.opened.file(ctx, outer.openFile, reached, need)
		if err != nil {
			return nil, err
		}
		part := &requiredPart{call: &call{openFile: file, selection: selection{dropped: outer.dropped}, noSecrets: outer.noSecrets}, steps: options.forRequired(file.file)}
		part.actOn(choose.Among(outer.hosts))
		if err := part.checkInventory(); err != nil {
			return nil, err
		} else if err := part.readSecrets(ctx, allSecrets, ""); err != nil {
			return nil, err
		} else if _, err := part.quietEngine(ctx, kind, ""); err != nil {
			return nil, err
		} else if part.compiled, err = part.program(kind); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	// The first login is the one to wait with, since it may make the accounts of the others.
	if parts[0].waiter != nil {
		if _, err := parts[0].survey(ctx, false); err != nil { // the run itself reports a host that never came
			return nil, err
		}
	}
	results, err := outer.survey(ctx, options.Claim)
	if err != nil {
		return nil, err
	}
	ours := map[string]bool{}
	for _, host := range results {
		ours[host.Host] = host.Status != provision.Skipped // one that cannot be read stays: a required file may make its account
	}
	for _, part := range parts {
		part.actOn(func(name string) bool { return ours[name] })
	}
	return slices.DeleteFunc(parts, func(part *requiredPart) bool { return len(part.hosts) == 0 }), nil
}

// survey reads the ledgers of the call's hosts, without regard to any step.
func (c *call) survey(ctx context.Context, claim bool) ([]provision.Result, error) {
	engine, err := c.quietEngine(ctx, compile.Kind{Claim: claim, Stepless: true}, "")
	if err != nil {
		return nil, err
	}
	return engine.Plan(ctx), nil
}

// actOn has a required file act on some of the outer file's hosts.
func (c *call) actOn(outer func(name string) bool) {
	c.hosts = slices.DeleteFunc(slices.Clone(c.all), func(host inventory.Host) bool { return !outer(c.outer.Names[host.Name]) })
}
