package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// jointRun is what the files of one call with StepOptions.WithRequired share.
type jointRun struct {
	// hints and steps are for the command that repeats the whole of it.
	hints hints.Writer
	steps StepOptions
	// foreseen and unfinished are as in provision.Requirement, by the outer file's names for the hosts.
	foreseen, unfinished map[*config.File]map[string]bool
	// groundwork is set once some required files have been put off until the outer one's batches.
	groundwork *groundwork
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
	c.joint = &jointRun{hints: c.hintWriter(), steps: options, foreseen: map[*config.File]map[string]bool{}, unfinished: map[*config.File]map[string]bool{}}
	reports, err := c.doRequired(ctx, parts, options, planning, work)
	if err != nil {
		return nil, err
	}
	report, err := work(c, ctx, options)
	if err = cmp.Or(err, c.joint.groundwork.conclude()); err != nil {
		return nil, err
	}
	report.Required, report.File = reports, c.file.config.Path
	for _, file := range slices.Backward(c.file.config.Required) {
		for i, host := range report.Hosts {
			if c.joint.foreseen[file][host.Host] && host.Status == provision.OK {
				report.Hosts[i].Status, report.Hosts[i].Note = provision.Pending, "only in "+file.Path
			}
		}
	}
	return report, nil
}

// doRequired does the work for each of the parts, or only plans those that are put off, and returns their reports.
func (c *call) doRequired(ctx context.Context, parts []*call, options StepOptions, planning bool, work stepsWork) ([]*Report, error) {
	sizes := c.batchSizes(options)
	reports := make([]*Report, len(parts))
	var putOff []int
	for i, part := range parts {
		part.joint = c.joint
		c.joint.foreseen[part.file.config], c.joint.unfinished[part.file.config] = map[string]bool{}, map[string]bool{}
		own := options.forRequired(part.file)
		if !planning && sizes != nil && part.file.config.Provision.Rollout == nil {
			if !precedesRollout(part, parts) {
				putOff = append(putOff, i)
				continue
			}
			own.Batches = sizes
		}
		report, err := work(part, ctx, own)
		if err != nil {
			return nil, err
		}
		reports[i], report.File = report, part.file.config.Path
		c.joint.learn(part.openFile, report.Hosts, planning)
	}
	for _, i := range putOff {
		if c.joint.groundwork == nil {
			c.joint.groundwork = &groundwork{joint: c.joint, work: work, first: map[string]bool{}}
		}
		var err error
		if reports[i], err = c.joint.groundwork.add(ctx, parts[i], options.forRequired(parts[i].file)); err != nil {
			return nil, err
		}
	}
	return reports, nil
}

// forRequired returns the options that hold for a required file too.
func (o StepOptions) forRequired(file *File) StepOptions {
	return StepOptions{Claim: o.Claim, Allow: o.Allow, Note: o.Note, NoDiffs: o.NoDiffs, Memory: o.Memory.of(file), HoldFailures: o.HoldFailures, BackOff: o.BackOff,
		withoutDropped: o.withoutDropped}
}

// prepareRequired returns a call for each required file, having found the mistakes in every
// file before any is run. It returns none if the outer file would skip all of its hosts.
func prepareRequired(ctx context.Context, outer *call, options StepOptions) (parts []*call, err error) {
	kind := programKind{claim: options.Claim}
	if _, err := outer.quietEngine(kind, options.Through); err != nil {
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
		part := &call{openFile: file, selection: selection{dropped: outer.dropped}, noSecrets: outer.noSecrets}
		part.actOn(choose.Among(outer.hosts))
		if err := part.checkInventory(); err != nil {
			return nil, err
		} else if err := part.readSecrets(ctx, allSecrets, ""); err != nil {
			return nil, err
		} else if _, err := part.quietEngine(kind, ""); err != nil {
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
	return slices.DeleteFunc(parts, func(part *call) bool { return len(part.hosts) == 0 }), nil
}

// survey reads the ledgers of the call's hosts, without regard to any step.
func (c *call) survey(ctx context.Context, claim bool) ([]provision.Result, error) {
	engine, err := c.quietEngine(programKind{claim: claim, stepless: true}, "")
	if err != nil {
		return nil, err
	}
	return engine.Plan(ctx), nil
}

// actOn has a required file act on some of the outer file's hosts.
func (c *call) actOn(outer func(name string) bool) {
	c.hosts = slices.DeleteFunc(slices.Clone(c.all), func(host inventory.Host) bool { return !outer(c.outer.names[host.Name]) })
}

// learn notes what a required file's run means for the files that follow. Where
// it went well or skipped the host, they go by the ledger.
func (j *jointRun) learn(required *openFile, hosts []provision.Result, planning bool) {
	foreseen, unfinished := j.foreseen[required.file.config], j.unfinished[required.file.config]
	for _, host := range hosts {
		over := host.Status == provision.OK || host.Status == provision.Changed || host.Status == provision.Skipped || isOnlyHeldOut(host)
		name := required.outer.names[host.Host]
		foreseen[name] = !over && planning && !host.Status.Bad()
		unfinished[name] = !over && !foreseen[name]
	}
}

// isOnlyHeldOut reports whether a host's steps are done, and it waits for another layer's rollout, which may be the next file's.
func isOnlyHeldOut(host provision.Result) bool {
	problem, ok := errors.AsType[*provision.Problem](host.Err)
	return ok && problem.Fault == provision.OtherLayerOut && problem.Host == ""
}
