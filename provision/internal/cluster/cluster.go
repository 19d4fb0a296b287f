// Package cluster lets the hosts of a run wait for each other: for the facts that When and Let read,
// for a place in a step with a Parallel, and for a fleet step.
//
// Each host has a member, which implements host.Peers. It returns decisions, and the host applies them.
//
//	member.go              what a host asks, and how it waits
//	evaluate.go, facts.go  When and Let, and the facts that they read
//	limiter.go, places.go  Parallel: who is in a step, and how a host gets a place
//	election.go            the host of a fleet step
//	check.go, census.go    whether it may be attempted, by a reading of every ledger
//	dropped.go             hosts that a filter keeps out of the inventory
//	attempt.go             the notes of the attempt
//	preview.go             all of this in a dry run
//	resolve.go             an attempt whose machine is gone
package cluster

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// Runner is what a cluster asks of any host of the inventory. *runner.Runner documents each call.
type Runner interface {
	ReadLedger() (runner.Ledger, error)
	ReadLedgerIn(dir string) (runner.Ledger, error)
	LatestAttempts(steps []string) ([]lockfile.Latest, error)
	BeginTurn(turn runner.TurnRequest) error
	EndTurn() error
	ReadNotes() ([]notes.Note, error)
	AddNotes(added ...notes.Note) error
	CancelAttempt(turn runner.TurnRequest, note notes.Note) error
	Close()
}

// Options describes the hosts of one run.
type Options struct {
	Operator *operator.Operator
	Program  *program.Program
	// Fleet is the whole inventory, or nil if that is not known. Hosts are those that the run acts on.
	Fleet, Hosts []inventory.Host
	// Dropped are known hosts that a filter keeps out of Fleet. A fleet step may have run on one.
	// DroppedFromRun are those of them that would be among Hosts.
	Dropped, DroppedFromRun []inventory.ProbedOut
	// Limits is set if the hosts are one batch of another program's rollout, and is the same for every batch.
	Limits *Limits
	// Parallel is how many hosts are worked on at once.
	Parallel int
	// Reconnect is how long to keep trying a host that may be in a reboot.
	Reconnect time.Duration
	Dial      func(context.Context, remote.Target) (Runner, error)
	// Gather asks a host for facts, on a login that is kept unless it is nil.
	Gather func(context.Context, inventory.Host, []query.Fact, *query.Login) query.Answers
	// NoSecrets is for a plan that reads no secret fact.
	NoSecrets bool
	// HoldFailures keeps a fleet step that has failed from being attempted by another host.
	HoldFailures bool
	// Finished names fleet steps that the caller knows to have finished.
	Finished []string
	// AllowMoved takes a blank ledger for what it says, though the steps have run in another.
	AllowMoved bool
	// Lacks, if set, names a required program that has yet to finish on a host in this run, or returns "".
	Lacks func(host string) string
	// RollsOut is whether the hosts are changed in batches.
	RollsOut bool
}

// Cluster is what one run knows of its hosts together. It is safe for concurrent use.
type Cluster struct {
	*Limits
	options  Options
	operator *operator.Operator
	program  *program.Program
	// everyone is Options.Fleet, any of Options.Hosts that it lacks, and from firstDropped on,
	// Options.Dropped. positions has the indexes of the others, by name.
	everyone     []inventory.Host
	firstDropped int
	positions    map[string]int
	// finished has a key for each fleet step that is known to have finished.
	finished sync.Map
	// queued names the hosts that a rollout is to change.
	queued map[string]bool
}

// New touches no host.
func New(options Options) *Cluster {
	c := &Cluster{
		Limits: cmp.Or(options.Limits, NewLimits(options.Program)), options: options, operator: options.Operator, program: options.Program,
		everyone: slices.Clip(options.Fleet), firstDropped: len(options.Fleet), positions: map[string]int{},
	}
	if !c.program.Coordinated {
		return c
	}
	for i, listed := range options.Fleet {
		c.positions[listed.Name] = i
	}
	for _, chosen := range options.Hosts {
		if _, listed := c.positions[chosen.Name]; !listed {
			c.positions[chosen.Name], c.everyone = len(c.everyone), append(c.everyone, chosen)
		}
	}
	c.firstDropped = len(c.everyone)
	for _, out := range options.Dropped {
		c.everyone = append(c.everyone, out.Host)
	}
	return c
}

// Purpose is what hosts are worked on together for.
type Purpose int

// The purposes.
const (
	ToChange     Purpose = iota
	ToPlan               // or for a rollout's first look
	ToCheckBatch         // a dry run of the hosts that are about to be changed
)

// Together calls work for each host, in order and Options.Parallel at a time, and returns the
// results. Where the steps need nothing of other hosts, the peers are nil.
func (c *Cluster) Together(ctx context.Context, hosts []inventory.Host, purpose Purpose, work func(ctx context.Context, index int, peers host.Peers) outcome.Result) []outcome.Result {
	if !c.program.Coordinated {
		return parallel.MapInSlots(ctx, c.options.Parallel, lists.Indexes(hosts), func(ctx context.Context, i int) outcome.Result { return work(ctx, i, nil) })
	}
	g := c.newGroup(ctx, purpose, hosts)
	defer g.disband()
	g.countDropped()
	results := make([]outcome.Result, len(hosts))
	var working sync.WaitGroup
	for i, m := range g.members {
		g.slots <- struct{}{}
		working.Go(func() {
			results[i] = work(parallel.Holding(ctx, g.slots), i, m)
			m.leave(results[i])
		})
	}
	working.Wait()
	return results
}

// Queue names the hosts that later groups are to change. A blank one is claimed when it
// has to take the note of a fleet step. Call it while no host is being worked on.
func (c *Cluster) Queue(hosts []inventory.Host) {
	c.queued = map[string]bool{}
	for _, queued := range hosts {
		c.queued[queued.Name] = true
	}
}

// GuessHost returns the index of the first of the hosts for which a fleet step's When holds,
// or -1. It goes by their facts as they are now, though they may have steps to run first.
func (c *Cluster) GuessHost(ctx context.Context, step int, hosts []inventory.Host) int {
	g := c.newGroup(ctx, ToPlan, nil)
	defer g.disband()
	table := g.factsFor(step)
	table.skipEarlierSteps = true
	return slices.Index(parallel.Map(cap(g.slots), hosts, func(candidate inventory.Host) bool {
		holds, _ := evaluator{table: table, host: c.positions[candidate.Name]}.holds() // a fact may not exist yet
		return holds
	}), true)
}
