package rollout

import (
	"cmp"
	"context"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// Place is where a host comes in a rollout. A lower Rank goes first, and no batch has two.
type Place struct {
	Rank int
	// Err is why it has none.
	Err error
}

// lineUp returns the queue in its order, without the hosts that have no place in it.
func (o *Rollout) lineUp(ctx context.Context, queue []*entry) []*entry {
	o.guessFleetHosts(ctx, queue)
	o.order(queue)
	if o.Order == nil || len(queue) == 0 {
		return queue
	}
	ctx, cancel := o.Host.Operator.UntilStopped(ctx)
	defer cancel()
	for i, place := range o.Order(ctx, hostsOf(queue)) {
		switch e := queue[i]; {
		case place.Err == nil:
			e.rank = place.Rank
		case e.isOut() || ctx.Err() != nil: // the task may be why it cannot tell, and it goes first anyway
			e.rank = -1 - i
		default:
			o.refuse(e, lockfile.Blocked, &outcome.Problem{Fault: outcome.Blocked, Message: "the task's order cannot be evaluated", Detail: place.Err.Error()})
		}
	}
	queue = slices.DeleteFunc(queue, func(e *entry) bool { return !e.needsBatch() })
	inService := func(e *entry) int { return map[bool]int{false: 1}[e.isOut()] }
	slices.SortStableFunc(queue, func(a, b *entry) int { return cmp.Or(inService(a)-inService(b), cmp.Compare(a.rank, b.rank)) })
	return queue
}

// DryRun is host.Run's, and returns the host's result.
type DryRun func(run *host.Run, peers host.Peers, then func(host.Findings) error) outcome.Result

// Preview writes nothing. It returns what the dry runs find, with each host's Batch as it would be if all went well.
func (o *Rollout) Preview(ctx context.Context, hosts []*program.Binding, dryRun DryRun) []outcome.Result {
	entries := lists.Map(hosts, func(bound *program.Binding) *entry { return &entry{bound: bound} })
	o.preview = dryRun
	o.look(ctx, entries, cluster.ToPlan)
	queue := o.lineUp(ctx, slices.DeleteFunc(o.sift(entries), func(e *entry) bool { return e.onlyLocks }))
	if o.Order != nil && slices.ContainsFunc(o.Program.Steps, func(s *program.Step) bool { return s.Fleet }) { // which runs on the first to reach it
		o.look(ctx, queue, cluster.ToPlan)
	}
	sizes := batchSizes{o.Policy.Batches, len(queue), o.largestBatch()}
	for number := 0; len(queue) > 0; number++ {
		batch := sizes.next(number, queue)
		for _, e := range batch {
			e.result.Batch = number + 1
		}
		queue = queue[len(batch):]
	}
	return o.results(entries)
}
