package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// plan asks the hosts what a provision would do. With no hosts, its report is empty.
func (s settings) plan(ctx context.Context, file *fleet.File, with session, diffs bool, found *findings) (*fleet.Report, error) {
	if len(with.hosts) == 0 {
		return &fleet.Report{}, nil
	}
	with.wait = noWait
	hosts, err := s.open(ctx, file, with, found)
	if err != nil {
		return nil, err
	}
	defer hosts.Close()
	return hosts.Plan(ctx, fleet.StepOptions{Allow: s.allow, NoDiffs: !diffs})
}

// pendingOf returns the hosts that an apply has to visit. One that cannot be read is not among them.
func pendingOf(report *fleet.Report) map[string][]string {
	pending := map[string][]string{}
	for _, host := range report.Hosts {
		if host.Status == provision.OK || host.Status == provision.Skipped || !wasRead(host) {
			continue
		}
		pending[host.Host] = []string{}
		for _, step := range host.Steps {
			if step.Need != lockfile.Done {
				pending[host.Host] = append(pending[host.Host], step.Name)
			}
		}
	}
	return pending
}

func wasRead(host provision.Result) bool {
	if host.Status == provision.Failed { // perhaps only at a step that is due, such as one whose fact is missing
		return slices.ContainsFunc(host.Steps, func(step provision.StepResult) bool { return step.Need != lockfile.Done })
	}
	return host.Status != provision.Unreachable && host.Status != provision.NotStarted
}

// Read sees the configuration as it was last applied, and the files as they are now.
// So it never fails: what it cannot judge is left to the plan, which sees both as they are.
func (r *fleetResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	found, unheard := &findings{to: &resp.Diagnostics}, &findings{to: &diag.Diagnostics{}}
	s := readSettings(req.State.Raw, r.credentials, unheard)
	pinned := s.pinned()
	// After an apply that failed, a name may have passed to a machine that this state does not know.
	hosts := slices.DeleteFunc(slices.Clone(s.hosts), func(h host) bool { kept, has := pinned[h.Name]; return has && kept.Instance != h.instance })
	file, err := s.load()
	if err != nil || !r.credentials.known || file.Generation() == "" || len(hosts) < len(s.hosts) {
		setResults(ctx, &resp.State, map[string][]string{}, pinned, &resp.Diagnostics)
		return
	}
	pins := pinsFor(s, hosts)
	report, err := s.plan(ctx, file, session{hosts: hosts, pins: pins}, false, unheard)
	pending := map[string][]string{}
	if report != nil {
		pending = pendingOf(report)
	}
	maps.Copy(pinned, pins.all())
	setResults(ctx, &resp.State, pending, pinned, &resp.Diagnostics)

	switch {
	case report == nil:
	case len(pending) == 0 && (err == nil || errors.Is(err, fleet.ErrFailed)):
		r.settled.Store(resp.State.Raw.String(), true)
		found.troubles(s, report, func(fleet.Trouble) bool { return false }, "")
		found.remarks(report)
	default: // the plan says why, but with -refresh-only there is none
		unread := slices.DeleteFunc(slices.Clone(report.Hosts), wasRead)
		if names := lists.Map(unread, func(host provision.Result) string { return host.Host }); len(names) > 0 {
			found.warn(plaintext.Some(names, 5)+": not refreshed", "What they lack is not in pending. A plan says why they cannot be read.")
		}
	}
}

// ModifyPlan runs again during the apply, when no known value may differ. So what it
// finds on the hosts goes into diagnostics, and never into the plan's values.
func (r *fleetResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	found, remembered := &findings{to: &resp.Diagnostics}, recall(ctx, req.Private)
	s, before := readSettings(req.Config.Raw, r.credentials, found), readSettings(req.State.Raw, r.credentials, &findings{to: &diag.Diagnostics{}})
	changing := !req.Plan.Raw.Equal(req.State.Raw) || len(before.table("pending")) > 0
	id, work := types.StringUnknown(), remembered.Unfinished || !r.credentials.known
	if s.fileKnown() && !resp.Diagnostics.HasError() {
		file, err := s.load()
		if found.fail(s, err) {
			return
		}
		id = types.StringValue(file.Generation())
		changing = changing || file.Generation() != before.text("id")
		_, settled := r.settled.Load(req.State.Raw.String())
		if r.credentials.known && !s.unknownAt(at("host_keys")) && !s.unknownAt(at("allow")) && (changing || !settled) {
			work = s.preview(ctx, file, before, found) || work
		}
	}
	if !changing && !work {
		return
	}
	pending := types.MapValueMust(types.ListType{ElemType: types.StringType}, nil)
	if !changing {
		pending = types.MapUnknown(pending.ElementType(ctx))
	}
	pinned, _ := fleetSchema().Attributes["pinned_keys"].GetType().(types.MapType)
	resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("id"), id)...)
	resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("pending"), pending)...)
	resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("pinned_keys"), types.MapUnknown(pinned.ElemType))...)
}

// preview shows what an apply would do, and reports whether that is anything.
func (s settings) preview(ctx context.Context, file *fleet.File, before settings, found *findings) bool {
	// The address of a machine that is about to be replaced may be another's by now.
	hosts := slices.DeleteFunc(slices.Clone(s.hosts), func(h host) bool {
		return !h.known || slices.ContainsFunc(before.hosts, func(old host) bool { return old.Name == h.Name && old.instance != "" && old.instance != h.instance })
	})
	whole := len(hosts) == len(s.hosts) && !s.unknownAt(at("hosts"))
	report, err := s.plan(ctx, file, session{hosts: hosts, pins: pinsFor(before, s.hosts)}, true, found)
	if report == nil && !whole { // such as a template that wants a host that is yet to come
		found.warn("The hosts cannot be planned yet", err.Error())
		return true
	} else if report == nil {
		return found.fail(s, err)
	}
	var wayOut string
	if before.text("id") != "" { // a destroy begins with a plan that looks like any other
		wayOut = "to destroy regardless, add -refresh=false"
	}
	found.troubles(s, report, func(trouble fleet.Trouble) bool {
		// Another resource may yet do what is required, and another host what blocks.
		return trouble.Reason != "" && trouble.Reason != lockfile.Requires && trouble.Reason != lockfile.Blocked
	}, wayOut)
	if !errors.Is(err, fleet.ErrFailed) && whole {
		found.fail(s, err)
	}
	found.remarks(report)
	names := slices.Sorted(maps.Keys(pendingOf(report)))
	if text := describePlan(report, whole); text != "" {
		found.warn(fmt.Sprintf("Steps of %s that an apply will run, on %s", file.Generation(), cmp.Or(plaintext.Some(names, 2), "hosts yet to be made")), text)
	}
	return len(names) > 0
}
