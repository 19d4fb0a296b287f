package controller

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/integrations/kubernetes/internal/revision"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

// round is one pass of the leader over a revision.
type round struct {
	*leader
	*revision.Revision
	generation int64
	stamp      api.Revision

	hosts    *fleet.Fleet // all of them
	members  membership
	warnings []api.Problem // about the spec and the inventory
}

// soon is the longest pause after a round that has left work which the next may do.
const soon = 10 * time.Second

// perform returns how long to pause. An error is one of the cluster's, and not of the Fleet's.
func (r *round) perform(ctx context.Context) (time.Duration, error) {
	if r.Spec.Suspend {
		return r.Interval, r.publishSuspended(ctx)
	}
	more, err := r.reconcile(ctx)
	if mistakes, ok := errors.AsType[revision.Mistakes](err); ok {
		err = r.publishMistakes(ctx, mistakes)
	} else if isRefusal(err) {
		err = errors.Join(err, r.publishStalled(ctx, err))
	}
	if more {
		return min(r.Interval, soon), err
	}
	return r.Interval, err
}

// isRefusal is whether the API server will say the same until somebody acts: on a quota or a policy, say.
func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsAlreadyExists(err)
}

func (r *round) reconcile(ctx context.Context) (more bool, err error) {
	defer func() { _ = r.hosts.Close() }() // it cannot fail
	if err := r.prepare(ctx); err != nil {
		return false, err
	}
	found, err := r.survey(ctx)
	if err != nil {
		return false, err
	}
	working := r.Spec.Mode == api.Apply && slices.ContainsFunc(found.members, hasWork)
	if !working {
		r.lastRun = nil
	}
	if err := r.publish(ctx, found.withRun(r.lastRun)); err != nil || !working {
		return slices.ContainsFunc(found.members, inFlux), err
	}
	if r.lastRun, err = r.apply(ctx, found); err != nil {
		return false, err
	}
	if found, err = r.survey(ctx); err != nil {
		return false, err
	}
	more = slices.ContainsFunc(found.members, func(member api.Member) bool {
		return inFlux(member) || hasWork(member) && !r.lastRun.finished[member.Name]
	})
	return more, r.publish(ctx, found.withRun(r.lastRun))
}

// prepare checks the spec, finds the hosts, and deals them into slices.
func (r *round) prepare(ctx context.Context) error {
	if r.Mistakes != nil {
		return r.Mistakes
	}
	checked, err := r.File.Check(ctx, fleet.CheckOptions{})
	if err != nil {
		return blame(r.Revision, err)
	}
	existing, err := r.listSlices(ctx, r.server)
	if err != nil {
		return err
	}
	names, warnings, err := r.collect(ctx, existing)
	if err != nil {
		return err
	}
	for _, text := range slices.Concat(checked.Warnings, warnings) {
		r.warnings = append(r.warnings, api.Problem{Message: text})
	}
	r.warnings = append(r.warnings, droppedHosts(r.hosts.Hosts().Filters)...)
	r.members = membershipOf(existing).deal(names, r.leaseName())
	return r.writeSlices(ctx, existing, r.members)
}

// collect keeps the hosts that had work left, whatever a reachability filter would say.
// Otherwise a canary that a step had cut off would be dropped, and the next host broken in turn.
func (r *round) collect(ctx context.Context, existing []api.FleetSlice) (names, warnings []string, err error) {
	var (
		before []api.Member
		mu     sync.Mutex
		said   []string
	)
	for _, slice := range existing {
		before = append(before, slice.Status.Members...)
	}
	options, kept := r.Options, unfinished(before)
	options.Reachable = func(host string) (reachable, known bool) { return true, kept[host] && r.Spec.Mode == api.Apply }
	options.Warn = func(text string) {
		mu.Lock()
		defer mu.Unlock()
		said = append(said, text)
	}
	if r.hosts, err = r.File.Open(ctx, options); err != nil {
		return nil, nil, blame(r.Revision, err)
	}
	var mistakes revision.Mistakes
	for _, host := range r.hosts.Hosts().Hosts {
		names, mistakes = append(names, host.Name), append(mistakes, r.checkHost(host)...)
	}
	if mistakes != nil {
		return nil, nil, mistakes
	}
	mu.Lock()
	defer mu.Unlock()
	return names, slices.Sorted(slices.Values(said)), nil
}

// checkHost finds what it can before any host is dialled. A name is checked when it has been resolved.
func (r *round) checkHost(host inventory.Host) revision.Mistakes {
	// Hosts are chosen with Options.Limit, where these would make a pattern.
	if len(host.Name) > longestHostName || strings.ContainsAny(host.Name, "{}") || strings.ContainsAny(host.Name[:1], "!@") {
		return revision.Mistake(r.Field(), fmt.Sprintf("the host %.80q needs a name of up to %d bytes, without braces, and without ! or @ at its start", host.Name, longestHostName))
	}
	if address, err := netip.ParseAddr(host.Target.Host); err == nil && !r.allows(address) {
		return revision.Mistakes{refusedAddress(r.Revision, host.Name, &remote.Error{Detail: address.String()})}
	}
	return nil
}
