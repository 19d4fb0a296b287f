// Package rollout changes hosts in batches: it marks each one, runs the hooks around its
// steps, verifies the batch, and stops when too many have failed.
package rollout

import (
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// Cluster is what a rollout asks of the hosts together. *cluster.Cluster documents each call.
type Cluster interface {
	Together(ctx context.Context, hosts []inventory.Host, purpose cluster.Purpose, work func(context.Context, int, host.Peers) outcome.Result) []outcome.Result
	Queue(hosts []inventory.Host)
	CheckOpen(step int) error
	IsInside(host string) bool
	GuessHost(ctx context.Context, step int, hosts []inventory.Host) int
}

// Rollout changes the hosts of one run in batches.
type Rollout struct {
	Policy  program.Rollout
	Program *program.Program
	Cluster Cluster
	// Host is for the work on each host.
	Host *host.Options
	// Parallel is how many hosts are worked on at once, and Descriptors how many files a login holds open.
	Parallel, Descriptors int
	// Verify, if set, returns an error, or nil, for each host of a batch.
	Verify func(ctx context.Context, hosts []inventory.Host) []error
	// Missing names hosts that an earlier rollout left marked, and that this one lacks.
	// No batch starts then, and each gets a result.
	Missing []string
	// Dropped are the results of hosts that a filter keeps out of the run. They count as failures.
	Dropped []outcome.Result
	// Groundwork may be nil.
	Groundwork Groundwork

	// Order, if set, places the hosts that are to be changed.
	Order func(ctx context.Context, hosts []inventory.Host) []Place

	// MayStartBatch, if set, is asked before each.
	MayStartBatch func() bool

	meeting *meeting
	// preview is set if nothing is to be changed.
	preview DryRun
}

// entry is a host in a rollout.
type entry struct {
	bound  *program.Binding
	result outcome.Result
	lease  *lease // while it is in a batch
	// fleetSteps are those for which no other host will do.
	fleetSteps []int
	// otherMarks holds the host's other ledgers that were marked at the latest look.
	otherMarks []string
	// shutOut is whether this program cannot log in, ahead of the Groundwork.
	shutOut             bool
	drainTried, drained bool
	// isBack is whether it has been put back in service.
	isBack bool
	// onlyLocks is whether a preview has found that no step would run.
	onlyLocks bool
	// rank is that of its Place.
	rank int
}

func hostsOf(entries []*entry) []inventory.Host {
	return lists.Map(entries, func(e *entry) inventory.Host { return e.bound.Host })
}

// Run reads every ledger, then changes the hosts that need it, in batches.
func (o *Rollout) Run(ctx context.Context, hosts []*program.Binding) []outcome.Result {
	entries := lists.Map(hosts, func(bound *program.Binding) *entry { return &entry{bound: bound} })
	o.meeting = newMeeting(o.Host, entries)
	defer o.meeting.leave()
	o.lookAsLeader(ctx, entries)
	queue := o.lineUp(ctx, o.sift(entries))
	o.Cluster.Queue(hostsOf(queue))

	sizes, halt := batchSizes{o.Policy.Batches, len(queue), o.largestBatch()}, ""
	for number := 0; len(queue) > 0; {
		batch := sizes.next(number, queue)
		queue = queue[len(batch):]
		if halt == "" {
			batch, halt = o.admit(ctx, batch, entries)
		}
		if halt == "" && o.MayStartBatch != nil && !o.MayStartBatch() {
			halt = NoBatchNow
		}
		if halt == "" && number > 0 && !o.stillLeads(ctx, batch[0]) {
			batch, halt = batch[1:], anotherRollout
		}
		if halt != "" {
			o.leaveOut(batch, halt)
		} else if batch = o.fitBatch(o.checkBatch(ctx, batch), entries); len(batch) > 0 { // one with nothing to change is no canary
			number++
			o.announceBatch(batch, number, sizes.countAlong(number, queue))
			o.runBatch(ctx, batch, func() bool { return len(queue) == 0 || o.reasonToHalt(ctx, entries) != "" })
			for _, e := range batch {
				o.Host.Operator.Announce(e.result)
			}
		}
	}
	return o.results(entries)
}

func (o *Rollout) results(entries []*entry) []outcome.Result {
	return slices.Concat(lists.Map(entries, func(e *entry) outcome.Result { return e.result }), o.Dropped, lists.Map(o.Missing, missingResult))
}

// lookAsLeader looks at every host. If there is a batch to start, it makes sure that no other
// rollout is under way, and that none has changed the hosts since. A run with nothing to do writes nothing.
func (o *Rollout) lookAsLeader(ctx context.Context, entries []*entry) {
	o.look(ctx, entries, cluster.ToPlan)
	first := slices.IndexFunc(entries, (*entry).needsBatch)
	if first < 0 || o.reasonToHalt(ctx, withoutWaiting(entries)) != "" {
		return
	}
	if stale, rival := o.meeting.attend(ctx); rival != nil {
		entries[first].result.Status, entries[first].result.Reason, entries[first].result.Err = outcome.Refused, lockfile.Busy, rival
	} else if stale {
		o.look(ctx, slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return !e.needsBatch() && e.result.Status != outcome.OK }), cluster.ToPlan)
	}
}

// stillLeads takes the lead anew if it has lapsed, as in a reboot. If another rollout has had it, the next host is refused.
func (o *Rollout) stillLeads(ctx context.Context, next *entry) bool {
	place := o.meeting.place
	stale, rival := o.meeting.attend(ctx)
	if stale && place == o.meeting.place {
		rival = &outcome.Problem{Fault: outcome.Refusal, Message: "another rollout has run while this one was cut off"}
	}
	if rival != nil {
		o.refuse(next, lockfile.Busy, rival)
	}
	return rival == nil
}

func (o *Rollout) refuse(e *entry, reason lockfile.Reason, problem *outcome.Problem) {
	e.result.Status, e.result.Reason, e.result.Err = outcome.Refused, reason, problem
	o.Host.Operator.Announce(e.result)
}

func (o *Rollout) announceBatch(batch []*entry, number, batches int) {
	names := outcome.SomeNames(lists.Map(batch, func(e *entry) string { return e.result.Host }))
	o.Host.Operator.Raise(outcome.Event{Kind: outcome.BatchBegan, Batch: number, Batches: batches, Text: fmt.Sprintf("batch %d of %d: %s", number, batches, names)})
}

func missingResult(name string) outcome.Result {
	return outcome.Result{Host: name, Status: outcome.Unreachable, Marked: true, Err: &outcome.Problem{
		Fault: outcome.HostMissing, Message: "a rollout left this host marked, and it is now missing from the inventory; no batch starts until it is back",
		Detail: "mend the host; or, if it is gone for good, restart sub watch or clear the program's memory of it",
	}}
}

func (o *Rollout) leaveOut(entries []*entry, why string) {
	for _, e := range entries {
		e.result.Status, e.result.Note = outcome.NotStarted, why
		o.Host.Operator.Announce(e.result)
	}
}

// reasonToHalt returns "" if another batch may start.
func (o *Rollout) reasonToHalt(ctx context.Context, entries []*entry) string {
	return o.reasonAmong(entries, o.Host.Operator.Stopped() || ctx.Err() != nil)
}

// Halted reports whether the results of a whole rollout show that it stopped, or would have before another batch.
func Halted(policy program.Rollout, results []outcome.Result) bool {
	entries := lists.Map(results, func(result outcome.Result) *entry { return &entry{result: result} })
	return slices.ContainsFunc(results, func(result outcome.Result) bool { return result.Status == outcome.NotStarted }) ||
		(&Rollout{Policy: policy}).reasonAmong(entries, false) != ""
}

func (o *Rollout) reasonAmong(entries []*entry, interrupted bool) string {
	switch failures, budget := o.failures(entries), o.Policy.MaxFailures; {
	case slices.ContainsFunc(entries, func(e *entry) bool { return e.result.Reason == lockfile.Busy }):
		return anotherRollout
	case interrupted:
		return "the run was interrupted"
	case len(o.Missing) > 0:
		return "the rollout stopped: a marked host is missing: " + outcome.SomeNames(o.Missing)
	case failures > budget:
		return fmt.Sprintf("the rollout stopped: %d failed, and max_failures is %d", failures, budget)
	}
	return ""
}

// NoBatchNow is the note of a host for which MayStartBatch has said no.
const NoBatchNow = "no batch may start now"

const anotherRollout = "another rollout is under way"
