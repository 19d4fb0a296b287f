package provision

import (
	"context"
	"runtime"
	"sync"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
)

// cohort is the hosts that go through the steps together, and so may wait for
// each other: a run's, or one batch's.
//
// Each host has a goroutine, and works only while it holds one of the run's slots.
// It waits with no slot and no turn, and only for steps before its own or for hosts
// that are inside it, so the waits have no cycle.
type cohort struct {
	run *run
	// dry is whether it changes nothing, and nextBatch whether its hosts are then changed at once.
	dry, nextBatch bool
	// ctx ends at a request to stop, and lasting only with the run.
	ctx, lasting context.Context
	slots, cores chan struct{}
	seats        []*seat
	byName       map[string]*seat
	// unseen counts the hosts whose ledgers have yet to be read for the first time.
	unseen     countdown
	background sync.WaitGroup

	mu     sync.Mutex
	tables map[int]*factTable // the latest, by step
	// elections holds one for each fleet step that a host has come to.
	elections map[int]*election
}

// purpose is what a cohort is for.
type purpose int

const (
	forReal     purpose = iota
	forPlan             // or a rollout's first look
	beforeBatch         // a dry run of one batch
)

func (r *run) newCohort(ctx context.Context, purpose purpose) (c *cohort, disband func()) {
	c = &cohort{
		run: r, dry: purpose != forReal, nextBatch: purpose == beforeBatch, lasting: ctx, slots: make(chan struct{}, max(r.options.Parallel, 1)),
		cores: make(chan struct{}, runtime.GOMAXPROCS(0)), byName: map[string]*seat{}, tables: map[int]*factTable{}, elections: map[int]*election{},
	}
	var cancel context.CancelFunc
	c.ctx, cancel = parallel.Until(ctx, r.options.Stop, errStopped)
	return c, func() {
		cancel()
		c.background.Wait()
	}
}

// together works on hosts, in order and Options.Parallel at a time. Where the
// steps need nothing of other hosts, each seat is nil.
func (r *run) together(ctx context.Context, hosts []*binding, purpose purpose, work func(ctx context.Context, index int, s *seat) Result) {
	if !r.program.coordinated {
		parallel.MapInSlots(ctx, r.options.Parallel, indexesOf(hosts), func(ctx context.Context, i int) Result { return work(ctx, i, nil) })
		return
	}
	c, disband := r.newCohort(ctx, purpose)
	defer disband()
	c.unseen.start(len(hosts))
	for _, bound := range hosts {
		s := &seat{cohort: c, host: bound.host, hasSlot: true, places: map[int]bool{}, progress: progress{at: -1, moved: make(chan struct{})}}
		c.seats, c.byName[bound.host.Name] = append(c.seats, s), s
	}
	var working sync.WaitGroup
	for i, s := range c.seats {
		c.slots <- struct{}{}
		working.Go(func() { s.leave(work(parallel.Holding(ctx, c.slots), i, s)) })
	}
	working.Wait()
}

func indexesOf[Item any](items []Item) []int {
	indexes := make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

func (c *cohort) takeSlot(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return parallel.Take(ctx, c.slots)
}

func (c *cohort) freeSlot() { <-c.slots }

// takeCore is for work that waits for nothing, and builds values as large as the
// fleet. To do more of that at once than there are cores would only take memory.
func (c *cohort) takeCore() (free func()) {
	c.cores <- struct{}{}
	return func() { <-c.cores }
}

// roomy reports whether every host can keep its connection, and be read too.
func (c *cohort) roomy() bool { return 2*len(c.seats) <= cap(c.slots) }

// visit logs in to any host of the inventory, in a slot of its own.
func (c *cohort) visit(ctx context.Context, host inventory.Host, work func(hostRunner) error) error {
	if err := c.takeSlot(ctx); err != nil {
		return err
	}
	defer c.freeSlot()
	runner, err := c.run.dial(parallel.Holding(ctx, c.slots), host.Target)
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

func (c *countdown) tick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.left--; c.left == 0 {
		close(c.done)
	}
}
