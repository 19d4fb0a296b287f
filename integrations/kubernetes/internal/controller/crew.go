package controller

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	coordination "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/integrations/kubernetes/internal/lease"
	"github.com/sub/sub/integrations/kubernetes/internal/revision"
	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/internal/parallel"
)

// crew is one replica's work for one Fleet.
type crew struct {
	*replica
	name    string
	uid     types.UID
	log     *slog.Logger
	dismiss context.CancelFunc
	// nextChange is closed when something of the Fleet's changes in the cache.
	nextChange atomic.Pointer[chan struct{}]
	// refused is what the API server last refused this replica's observer. Every replica has the
	// same rights, so that is how a leader learns why nobody answers.
	refused atomic.Pointer[refusedRequest]
}

func (r *replica) startCrew(object *api.Fleet) *crew {
	ctx, dismiss := context.WithCancel(r.lifetime)
	c := &crew{replica: r, name: object.Name, uid: object.UID, log: r.log.With("fleet", object.Name), dismiss: dismiss}
	c.nextChange.Store(new(make(chan struct{})))
	r.working.Go(func() { c.repeat(ctx, "leading", (&candidate{crew: c, leases: c.newTaker()}).lead) })
	r.working.Go(func() { c.repeat(ctx, "observing", (&observer{crew: c, leases: c.newTaker()}).observeNext) })
	return c
}

func (c *crew) wake() { close(*c.nextChange.Swap(new(make(chan struct{})))) }

// repeat does the work until the context ends, and pauses after an error.
func (c *crew) repeat(ctx context.Context, what string, work func(context.Context) error) {
	pauses := backoff.Pauses{First: time.Second / 2, Longest: 10 * time.Second}
	for failures := 0; ctx.Err() == nil; {
		if err := contained(ctx, work); err == nil || ctx.Err() != nil {
			failures = 0
		} else {
			c.log.Warn(what+" failed, and will be tried again", "error", err.Error())
			parallel.Sleep(ctx, pauses.After(failures))
			failures++
		}
	}
}

// contained makes an error of a panic, so that a fault which one Fleet meets stops no other.
func contained(ctx context.Context, work func(context.Context) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return work(ctx)
}

// until asks at each change, and once a second. It reports false if the context ends first.
func (c *crew) until(ctx context.Context, done func() bool) bool {
	for ctx.Err() == nil {
		change := *c.nextChange.Load()
		if done() {
			return true
		}
		select {
		case <-ctx.Done():
		case <-change:
		case <-time.After(time.Second):
		}
	}
	return false
}

// endingWhen returns a context that also ends once done says so.
func (c *crew) endingWhen(ctx context.Context, done func() bool) (context.Context, context.CancelFunc) {
	inner, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		c.until(inner, done)
	}()
	return inner, cancel
}

func (c *crew) newTaker() *lease.Taker {
	return &lease.Taker{Client: c.client, Identity: c.identity, Duration: c.LeaseDuration}
}

// leaseName is also how the slices' names start. A Fleet that is made anew shares none with the one before.
func (c *crew) leaseName() string { return fmt.Sprintf("%s-%.8s", c.name, c.uid) }

// owned is the metadata of an object that goes when the Fleet does.
func (c *crew) owned(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: c.Namespace, Name: name, Labels: map[string]string{api.FleetLabel: c.name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: api.Version.String(), Kind: "Fleet", Name: c.name, UID: c.uid, Controller: new(true)}},
	}
}

// cachedLease returns one that is yet to be made, if the cache has none.
func (c *crew) cachedLease(ctx context.Context, name string) *coordination.Lease {
	var found coordination.Lease
	if c.client.Get(ctx, c.key(name), &found) != nil {
		return &coordination.Lease{ObjectMeta: c.owned(name)}
	}
	return &found
}

func (c *crew) getFleet(ctx context.Context, from client.Reader) (*api.Fleet, error) {
	var object api.Fleet
	if err := from.Get(ctx, c.key(c.name), &object); err != nil {
		return nil, err
	} else if object.UID != c.uid {
		return nil, fmt.Errorf("the Fleet %s has been replaced", c.name)
	}
	return &object, nil
}

// load reads the Fleet before what it names.
func (c *crew) load(ctx context.Context) (*api.Fleet, *revision.Revision, error) {
	object, err := c.getFleet(ctx, c.server)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := revision.Load(ctx, c.server, object)
	if err == nil {
		loaded.Options.AllowAddress = c.allows
	}
	return object, loaded, err
}

// stepOptions are the same for a plan and for the run that follows it.
func stepOptions(r *revision.Revision) fleet.StepOptions {
	return fleet.StepOptions{Allow: r.Spec.Allow, HoldFailures: true, BackOff: r.Interval}
}

// stampedOptions are a revision's own, with its stamp as the commit.
func stampedOptions(r *revision.Revision, stamp api.Revision, limit []string) fleet.Options {
	options := r.Options
	options.Limit, options.Commit = limit, &fleet.Commit{Hash: stamp.ID, Time: stamp.Time.Time}
	return options
}

// optionsFor some of the hosts that the leader has found. No filter dials them again.
func optionsFor(r *revision.Revision, stamp api.Revision, all membership, limit []string) fleet.Options {
	options, found, held := stampedOptions(r, stamp, limit), all.set(), r.Held()
	options.Reachable = func(host string) (reachable, known bool) { return found[host] || held[host], true }
	return options
}
