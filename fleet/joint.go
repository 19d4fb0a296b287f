package fleet

import (
	"context"
	"slices"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
)

// jointRun is one call with StepOptions.WithRequired.
type jointRun struct {
	// advisor and steps are for the command that repeats the whole of it.
	advisor advisor
	steps   StepOptions
	// foreseen and unfinished are as in provision.Requirement, by the outer file's names for the hosts.
	foreseen, unfinished map[*config.File]map[string]bool
}

// stepsCall plans or provisions one file. It leaves judging the report to its caller.
type stepsCall func(f *Fleet, ctx context.Context, options StepOptions, secrets map[string]string) (*Report, error)

// withRequired makes a call for this file, and if the options ask for it, first for each required one.
func (f *Fleet) withRequired(ctx context.Context, options StepOptions, secrets map[string]string, planning bool, call stepsCall) (*Report, error) {
	if !options.WithRequired || len(f.required) == 0 {
		return call(f, ctx, options, secrets)
	}
	joint := &jointRun{advisor: f.advisor(), steps: options, foreseen: map[*config.File]map[string]bool{}, unfinished: map[*config.File]map[string]bool{}}
	parts, err := f.prepareRequired(ctx, options, secrets)
	if err != nil {
		return nil, err
	}
	var reports []*Report
	for _, part := range parts {
		part.joint = joint
		own := StepOptions{Claim: options.Claim, Allow: options.Allow, Note: options.Note, NoDiffs: options.NoDiffs, Memory: options.Memory.of(part.file)}
		own.HoldFailures, own.BackOff = options.HoldFailures, options.BackOff
		report, err := call(part.Fleet, ctx, own, part.secrets)
		if err != nil {
			return nil, err
		}
		report.File = f.masker().Text(part.file.config.Path)
		joint.learn(part.Fleet, report, planning)
		reports = append(reports, report)
	}
	last := *f
	last.joint = joint
	report, err := call(&last, ctx, options, secrets)
	if err != nil {
		return nil, err
	}
	report.Required, report.File = reports, f.masker().Text(f.file.config.Path)
	for _, file := range slices.Backward(f.file.config.Required) {
		for i, host := range report.Hosts {
			if joint.foreseen[file][host.Host] && host.Status == provision.OK {
				report.Hosts[i].Status, report.Hosts[i].Note = provision.Pending, f.masker().Text("only in "+file.Path)
			}
		}
	}
	return report, nil
}

// requiredPart is a required file, with the hosts that one call runs it on.
type requiredPart struct {
	*Fleet
	secrets map[string]string
}

// prepareRequired finds the mistakes in every file before any of them is run. It
// returns nothing if this file would skip all of its hosts.
func (f *Fleet) prepareRequired(ctx context.Context, options StepOptions, secrets map[string]string) (parts []requiredPart, err error) {
	if _, err := f.quietEngine(programKind{claim: options.Claim}, secrets, options.Through); err != nil {
		return nil, err
	}
	opened, err := f.openRequired(ctx)
	if err != nil {
		return nil, err
	}
	for _, each := range opened {
		required := *each
		required.noSecrets = f.noSecrets
		if err := required.checkInventory(); err != nil {
			return nil, err
		}
		required.actOn(among(f.chosen))
		part := requiredPart{Fleet: &required}
		if part.secrets, err = required.readSecrets(ctx, allSecrets, ""); err != nil {
			return nil, err
		}
		if _, err := required.quietEngine(programKind{claim: options.Claim}, part.secrets, ""); err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}

	// The first login is the one to wait with, since it may make the accounts of the others.
	if err := parts[0].awaitHosts(ctx); err != nil {
		return nil, err
	}
	// A host that cannot be read stays: a required file may be what makes this one's account.
	survey, err := f.quietEngine(programKind{claim: options.Claim, stepless: true}, nil, "")
	if err != nil {
		return nil, err
	}
	ours := map[string]bool{}
	for _, host := range survey.Plan(ctx) {
		ours[host.Host] = host.Status != provision.Skipped
	}
	for _, part := range parts {
		part.actOn(func(name string) bool { return ours[name] })
	}
	return slices.DeleteFunc(parts, func(part requiredPart) bool { return len(part.chosen) == 0 }), nil
}

// actOn has a required file act on some of the outer file's hosts.
func (f *Fleet) actOn(outer func(name string) bool) {
	f.chosen = slices.DeleteFunc(slices.Clone(f.all), func(host inventory.Host) bool { return !outer(f.outer.names[host.Name]) })
}

// learn notes what a required file's run means for the files that follow. Where
// it went well or skipped the host, they go by the ledger.
func (j *jointRun) learn(required *Fleet, report *Report, planning bool) {
	foreseen, unfinished := map[string]bool{}, map[string]bool{}
	for _, host := range report.Hosts {
		switch name := required.outer.names[host.Host]; {
		case host.Status == provision.OK, host.Status == provision.Changed, host.Status == provision.Skipped:
		case planning && !host.Status.Bad():
			foreseen[name] = true
		default:
			unfinished[name] = true
		}
	}
	j.foreseen[required.file.config], j.unfinished[required.file.config] = foreseen, unfinished
}

// of returns the part of a memory that is about a required file.
func (m *Memory) of(required *File) *Memory {
	if m == nil {
		return nil
	}
	if m.Required == nil {
		m.Required = map[string]*Memory{}
	}
	ledger := required.config.Provision.StateDir
	if m.Required[ledger] == nil {
		m.Required[ledger] = &Memory{}
	}
	return m.Required[ledger]
}
