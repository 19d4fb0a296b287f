package provision

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// run is one call of an Engine.
type run struct {
	*Engine
	id     string          // tells this run's turns and marks from others'
	places map[int]*places // by step
	// finished holds the fleet steps that are known to have, as keys.
	finished sync.Map
	// queued names the hosts that a rollout has yet to change.
	queued map[string]bool
	// planning is whether it is a Plan, which reports a failure even when its wait is over.
	planning bool
	// mayStart fails with errDenied if Options.MayStart says no. The run then stops.
	mayStart func() error
}

func (e *Engine) newRun() *run {
	return &run{Engine: e, id: rand.Text()[:12], places: newPlaces(e.program.steps), mayStart: func() error { return nil }}
}

// eachHost is for work in which no host needs another.
func (r *run) eachHost(ctx context.Context, work func(*hostRun)) []Result {
	return parallel.MapInSlots(ctx, r.options.Parallel, r.hosts, func(ctx context.Context, bound *binding) Result {
		return r.oneHost(ctx, bound, nil, work)
	})
}

func (r *run) eachHostTogether(ctx context.Context, purpose purpose, work func(*hostRun)) []Result {
	results := make([]Result, len(r.hosts))
	r.together(ctx, r.hosts, purpose, func(ctx context.Context, i int, s *seat) Result {
		results[i] = r.oneHost(ctx, r.hosts[i], s, work)
		return results[i]
	})
	return results
}

func (r *run) oneHost(ctx context.Context, bound *binding, s *seat, work func(*hostRun)) Result {
	h := r.newHostRun(ctx, bound).sitAt(s)
	defer h.close()
	h.report.emit(Event{Kind: HostBegan})
	work(h)
	return r.announce(h.report.Result)
}

// turnAfter asks for the turn that follows a ledger's last.
func (r *run) turnAfter(ledger *lockfile.Ledger) runner.TurnRequest {
	return runner.TurnRequest{
		Number: ledger.Turn.Number + 1, Patience: r.silence, TornLock: ledger.TornLock,
		Holder: lockfile.Holder{Operator: r.options.Operator, Since: time.Now(), Run: r.id}, About: r.about(ledger),
	}
}

func (r *run) announce(result Result) Result {
	r.raise(Event{Kind: HostEnded, Host: result.Host, Result: &result})
	return result
}

func (r *run) raise(event Event) {
	if r.options.Events != nil {
		r.options.Events(event)
	}
}

func (r *run) stopped() bool { return parallel.Closed(r.options.Stop) }

// verify returns an error, or nil, for each host, whatever Options.Verify returns.
func (r *run) verify(ctx context.Context, bound []*binding) []error {
	hosts := make([]inventory.Host, len(bound))
	for i, each := range bound {
		hosts[i] = each.host
	}
	var verdicts []error
	if r.options.Verify != nil {
		verdicts = r.options.Verify(ctx, hosts)
	}
	switch {
	case verdicts == nil:
		return make([]error, len(hosts))
	case len(verdicts) != len(hosts):
		return slices.Repeat([]error{fmt.Errorf("the verification gave %d verdicts for %d hosts", len(verdicts), len(hosts))}, len(hosts))
	}
	return verdicts
}
