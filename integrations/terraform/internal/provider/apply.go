package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/sub/sub/fleet"
)

// Create saves no state if it fails, so that nothing is tainted. The ledgers know how far it got.
func (r *fleetResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	found := &findings{to: &resp.Diagnostics}
	s := readSettings(req.Config.Raw, r.credentials, found)
	pins := pinsFor(settings{}, s.hosts)
	if generation := s.apply(ctx, pins, found); !resp.Diagnostics.HasError() {
		saveApplied(ctx, &resp.State, req.Plan, generation, pins, &resp.Diagnostics)
	}
}

// Update keeps the old state if it fails, but for the host keys that it has accepted.
func (r *fleetResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	found := &findings{to: &resp.Diagnostics}
	s, before := readSettings(req.Config.Raw, r.credentials, found), readSettings(req.State.Raw, r.credentials, &findings{to: &diag.Diagnostics{}})
	pins := pinsFor(before, s.hosts)
	generation := s.apply(ctx, pins, found)
	failed := resp.Diagnostics.HasError()
	memory{Unfinished: failed}.keep(ctx, resp.Private, &resp.Diagnostics)
	if failed {
		pinned := before.pinned()
		maps.Copy(pinned, pins.all())
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("pinned_keys"), pinned)...)
		return
	}
	saveApplied(ctx, &resp.State, req.Plan, generation, pins, &resp.Diagnostics)
}

// saveApplied makes a plan the state, with nothing pending.
func saveApplied(ctx context.Context, state *tfsdk.State, plan tfsdk.Plan, generation string, pins *pins, to *diag.Diagnostics) {
	state.Raw = plan.Raw
	to.Append(state.SetAttribute(ctx, path.Root("id"), generation)...)
	setResults(ctx, state, map[string][]string{}, pins.all(), to)
}

// apply provisions and tests, and returns the generation. When ctx ends, as it does
// at Ctrl-C, running steps are waited for and nothing new starts.
func (s settings) apply(ctx context.Context, pins *pins, found *findings) (generation string) {
	file, err := s.load()
	if found.to.HasError() || found.fail(s, err) {
		return ""
	} else if len(s.hosts) == 0 {
		return file.Generation()
	}
	with := session{hosts: s.hosts, pins: pins, wait: s.wait, stop: ctx.Done()}
	if ssh := (block{values: s.table("ssh")}); ssh.values["wait"] == nil {
		with.wait = cmp.Or(with.wait, defaultWait)
	}
	defer context.AfterFunc(ctx, func() { tflog.Info(ctx, "stopping, once the running steps have finished") })()
	return s.provisionAndTest(context.WithoutCancel(ctx), file, with, found)
}

func (s settings) provisionAndTest(ctx context.Context, file *fleet.File, with session, found *findings) (generation string) {
	hosts, err := s.open(ctx, file, with, found)
	if found.fail(s, err) {
		return ""
	}
	defer hosts.Close()

	report, err := hosts.Provision(ctx, fleet.StepOptions{Allow: s.allow})
	found.troubles(s, report, func(fleet.Trouble) bool { return true }, "")
	found.remarks(report)
	if err == nil && len(file.Tests()) > 0 {
		var tests *fleet.TestReport
		tests, err = hosts.Test(ctx, fleet.TestOptions{})
		found.failedTests(tests)
	}
	if !errors.Is(err, fleet.ErrFailed) || !found.to.HasError() {
		found.fail(s, err)
	}
	return file.Generation()
}
