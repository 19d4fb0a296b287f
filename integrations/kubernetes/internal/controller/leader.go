package controller

import (
	"context"
	"errors"
	"sync"
	"time"

	coordination "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/integrations/kubernetes/internal/lease"
	"github.com/sub/sub/integrations/kubernetes/internal/revision"
	"github.com/sub/sub/internal/parallel"
)

// candidate waits for the Fleet's Lease.
type candidate struct {
	*crew
	leases *lease.Taker
}

// leader is the one crew that may change the Fleet's hosts, slices and status.
type leader struct {
	*crew
	held *lease.Held
	// hurry has a value if the next round is not to wait for the interval.
	hurry chan struct{}
	// lastRun is what the latest run met, which a plan cannot see. A new leader runs again, and so meets it too.
	lastRun *runOutcome
}

// lead takes the Lease when it is free, and leads for as long as it has it.
func (c *candidate) lead(ctx context.Context) error {
	var free *coordination.Lease
	if !c.until(ctx, func() bool {
		free = c.cachedLease(ctx, c.leaseName())
		return c.leases.Free(free)
	}) {
		return nil
	}
	held, err := c.leases.Take(ctx, free)
	if held == nil {
		parallel.Sleep(ctx, time.Second/4) // for the cache to catch up
		return err
	}
	c.log.Info("leading")
	l := &leader{crew: c.crew, held: held, hurry: make(chan struct{}, 1)}
	var resolving sync.WaitGroup
	resolving.Go(func() { l.resolveAll(held.Context()) })
	l.repeat(held.Context(), "a round", l.roundAndPause)
	resolving.Wait()
	c.metrics.forget(c.name)
	c.log.Info("no longer leading", "lost", errors.Is(context.Cause(held.Context()), lease.ErrLost))
	_ = held.Release(nil) // else it expires
	return nil
}

// roundAndPause ends early when the Fleet, or an object that it names, changes.
func (l *leader) roundAndPause(leading context.Context) error {
	before := l.cachedID(leading)
	object, loaded, err := l.load(leading)
	if object != nil && isRefusal(err) {
		last := &round{leader: l, Revision: &revision.Revision{ID: object.Status.Revision.ID}, generation: object.Generation}
		return errors.Join(err, last.publishStalled(leading, err))
	} else if err != nil {
		return err
	}
	ctx, cancel := l.endingWhen(leading, func() bool {
		id := l.cachedID(leading)
		if id == loaded.ID { // the cache was behind, and has caught up
			before = id
		}
		return id != before
	})
	defer cancel()
	r := &round{leader: l, Revision: loaded, generation: object.Generation}
	pause, began := loaded.Interval, time.Now()
	if r.stamp, err = l.date(ctx, object, loaded); err == nil {
		pause, err = r.perform(ctx)
	}
	if ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	l.metrics.roundEnded(l.name, time.Since(began))
	select {
	case <-ctx.Done():
	case <-l.hurry:
	case <-time.After(pause):
	}
	return nil
}

// cachedID is "" if the cache cannot tell.
func (l *leader) cachedID(ctx context.Context) string {
	object, err := l.getFleet(ctx, l.client)
	if err != nil {
		return ""
	}
	id, _ := revision.CachedID(ctx, l.client, object)
	return id
}

// date gives a new revision a time that is later than all before it. The write fails if the
// Fleet has changed since it was read, which was before its Secrets and ConfigMaps were.
// So no replica, however late, can give old inputs a new date.
func (l *leader) date(ctx context.Context, object *api.Fleet, loaded *revision.Revision) (api.Revision, error) {
	previous := object.Status.Revision
	if previous.ID == loaded.ID {
		return previous, nil
	}
	l.lastRun = nil
	// A ledger has whole seconds. To wait keeps the dates from running ahead of the clock.
	earliest := previous.Time.Add(time.Second)
	parallel.Sleep(ctx, min(time.Until(earliest), time.Second))
	stamp := api.Revision{ID: loaded.ID, Time: metav1.Now().Rfc3339Copy()}
	if stamp.Time.Time.Before(earliest) {
		stamp.Time.Time = earliest
	}
	object.Status.Revision, object.Status.ObservedGeneration = stamp, object.Generation
	observing := condition{api.Ready, metav1.ConditionUnknown, "Observing", "the hosts have yet to be compared with this revision"}
	setCondition(object, observing)
	l.metrics.show(l.name, object.Status.Findings, observing)
	l.log.Info("new revision", "revision", stamp.ID, "generation", object.Generation)
	return stamp, l.client.Status().Update(ctx, object)
}
