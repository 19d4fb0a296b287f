package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// jointRun is what the files of one call with StepOptions.WithRequired share.
type jointRun struct {
	// hints and steps are for the command that repeats the whole of it.
	hints hints.Writer
	steps StepOptions
	// foreseen and unfinished are as in provision.Requirement, by the outer file's names for the hosts.
	foreseen, unfinished map[*config.File]map[string]bool
	// work plans or provisions a file.
	work stepsWork
	// groundwork is set once some required files have been put off until the outer one's batches.
	groundwork *groundwork
}

// add returns the run of a required file, which has yet to begin.
func (j *jointRun) add(part *call) *requiredRun {
	part.joint = j
	j.foreseen[part.file.config], j.unfinished[part.file.config] = map[string]bool{}, map[string]bool{}
	return &requiredRun{call: part, steps: j.steps.forRequired(part.file)}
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
	c.joint = &jointRun{hints: c.hintWriter(), steps: options, work: work, foreseen: map[*config.File]map[string]bool{}, unfinished: map[*config.File]map[string]bool{}}
	runs := lists.Map(parts, c.joint.add)
	if err := c.doRequired(ctx, runs, planning); err != nil {
		return nil, err
	}
	report, err := work(c, ctx, options)
	if err != nil {
		return nil, err
	} else if planning {
		c.foresee(report)
	} else if err := c.joint.conclude(ctx, runs, report); err != nil {
		return nil, err
	}
	report.Required, report.File = lists.Map(runs, func(run *requiredRun) *Report { return run.report }), c.file.config.Path
	return report, nil
}

// doRequired does the work for each required file, or only plans those that are put off until this one's batches.
func (c *call) doRequired(ctx context.Context, runs []*requiredRun, planning bool) error {
	sizes := c.batchSizes(c.joint.steps)
	var putOff []*requiredRun
	for _, run := range runs {
		if !planning && sizes != nil && run.file.config.Provision.Rollout == nil {
			if !precedesRollout(run, runs) {
				putOff = append(putOff, run)
				continue
			}
			run.steps.Batches = sizes
		}
		if err := run.begin(ctx, c.joint.work); err != nil {
			return err
		}
		c.joint.learn(run.openFile, run.report.Hosts, planning)
	}
	if putOff != nil {
		c.joint.groundwork = &groundwork{joint: c.joint, first: map[string]bool{}, unbuilt: map[string]bool{}, shut: map[*provision.StepSpec]string{}}
	}
	for _, run := range putOff {
		if err := c.joint.groundwork.add(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

// foresee has a plan show as pending the hosts for which a required file has work, such as to make the account.
func (c *call) foresee(plan *Report) {
	for _, file := range slices.Backward(c.file.config.Required) {
		for i, host := range plan.Hosts {
			failure, failed := errors.AsType[*remote.Error](host.Err)
			switch {
			case !c.joint.foreseen[file][host.Host]:
			case host.Status == provision.OK:
				plan.Hosts[i].Status, plan.Hosts[i].Note = provision.Pending, "only in "+file.Path
			case failed && host.Reason == "" && (failure.Cause == remote.LoginRefused || failure.SudoFailed()):
				plan.Hosts[i] = provision.Result{Host: host.Host, Status: provision.Pending, Note: "its steps are not known, since this file cannot log in; " + file.Path + " may see to that"}
			}
		}
	}
}

// conclude follows the outer file's provision. Its steps may have undone those of the required files.
func (j *jointRun) conclude(ctx context.Context, runs []*requiredRun, outer *Report) (err error) {
	var changed []string
	for _, host := range outer.Hosts {
		if host.Status == provision.Changed {
			changed = append(changed, host.Host)
		}
	}
	if j.groundwork != nil {
		j.groundwork.conclude()
	}
	for _, run := range runs {
		if !run.nested { // else each batch has seen to it
			run.repair(ctx, changed)
		}
		err = cmp.Or(err, run.err)
	}
	return err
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
