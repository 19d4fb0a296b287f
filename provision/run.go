package provision

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
)

// run is one call of an Engine.
type run struct {
	*Engine
	id string // tells this run's turns and marks from others'
}

func (e *Engine) newRun() *run { return &run{e, rand.Text()[:12]} }

func (r *run) eachHost(ctx context.Context, work func(*hostRun)) []Result {
	return parallel.Map(r.options.Parallel, r.hosts, func(bound *binding) Result {
		h := r.newHostRun(ctx, bound)
		defer h.close()
		h.report.emit(Event{Kind: HostBegan})
		work(h)
		return r.announce(h.report.Result)
	})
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
