package cluster

import (
	"context"
	"runtime"
	"sync"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
)

// group is the hosts that go through the steps together, and so may wait for
// each other: a run's, or one batch's.
//
// Each host has a goroutine, and works only while it holds one of the group's slots.
// It waits with no slot and no turn, and only for steps before its own or for hosts
// that are inside it, so the waits have no cycle.
type group struct {
	*Cluster
	// dry is whether it changes nothing, and nextBatch whether its hosts are then changed at once.
	dry, nextBatch bool
	// ctx ends at a request to stop, and lasting only with the run.
	ctx, lasting context.Context
	cancel       context.CancelFunc
	slots, cores chan struct{}
	members      []*member
	byName       map[string]*member
	// unseen counts the hosts whose ledgers have yet to be read for the first time.
	unseen     countdown
	background sync.WaitGroup

	mu     sync.Mutex
	tables map[int]*factTable // the latest, by step
	// elections holds one for each fleet step that a host has come to.
	elections map[int]*election
}

// newGroup returns one that must be disbanded.
func (c *Cluster) newGroup(ctx context.Context, purpose Purpose, hosts []inventory.Host) *group {
	g := &group{
		Cluster: c, dry: purpose != ToChange, nextBatch: purpose == ToCheckBatch, lasting: ctx,
		slots: make(chan struct{}, max(c.options.Parallel, 1)), cores: make(chan struct{}, runtime.GOMAXPROCS(0)),
		byName: map[string]*member{}, tables: map[int]*factTable{}, elections: map[int]*election{},
	}
	g.ctx, g.cancel = c.operator.UntilStopped(ctx)
	g.unseen.start(len(hosts))
	for _, each := range hosts {
		m := &member{group: g, host: each, hasSlot: true, places: map[int]bool{}, failedIn: map[int]bool{}, progress: progress{at: -1, moved: make(chan struct{})}}
		g.members, g.byName[each.Name] = append(g.members, m), m
	}
	return g
}

func (g *group) disband() {
	g.cancel()
	g.background.Wait()
}

func (g *group) takeSlot(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return parallel.Take(ctx, g.slots)
}

func (g *group) freeSlot() { <-g.slots }

// takeCore is for work that waits for nothing, and builds values as large as the
// fleet. To do more of that at once than there are cores would only take memory.
func (g *group) takeCore() (free func()) {
	g.cores <- struct{}{}
	return func() { <-g.cores }
}

// canStayConnected reports whether every host can keep its connection, and be read too.
func (g *group) canStayConnected() bool { return 2*len(g.members) <= cap(g.slots) }

// visit logs in to any host of the inventory, in a slot of its own.
func (g *group) visit(ctx context.Context, host inventory.Host, work func(Runner) error) error {
	if err := g.takeSlot(ctx); err != nil {
		return err
	}
	defer g.freeSlot()
	runner, err := g.options.Dial(parallel.Holding(ctx, g.slots), host.Target)
	if err != nil {
		return err
	}
	defer runner.Close()
	return work(runner)
}

// awaitClosed fails if ctx ends first.
func awaitClosed(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// countdown closes done after a number of ticks.
type countdown struct {
	mu   sync.Mutex
	left int
	done chan struct{}
}

func (c *countdown) start(ticks int) { c.left, c.done = ticks, make(chan struct{}) }

// add asks for one more tick. It must come before the first.
func (c *countdown) add() { c.left++ }

func (c *countdown) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.left--; c.left == 0 {
		close(c.done)
	}
}
