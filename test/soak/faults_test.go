package soak

import (
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A fault reports whether it found something to hit. Only those that did are counted.
type fault[Round any] struct {
	name   string
	strike func(Round, *rand.Rand) bool
}

// tryOn strikes as soon as there is a victim. It gives up after a while, or once the round is over.
func (f fault[Round]) tryOn(r Round, random *rand.Rand, turn *sync.Mutex, over *atomic.Bool) (hit bool) {
	strike := func() bool {
		turn.Lock()
		defer turn.Unlock()
		return f.strike(r, random)
	}
	for try := 0; try < 20 && !over.Load(); try++ {
		if strike() {
			return true
		}
		time.Sleep(rand.N(50 * time.Millisecond))
	}
	return false
}

var faults = []fault[*round]{
	{"operator killed", func(r *round, random *rand.Rand) bool { return pick(random, r.operators).kill() }},
	{"link cut", func(r *round, random *rand.Rand) bool { return pick(random, r.operators).links[0].Cut() }},
	{"runner killed", func(r *round, random *rand.Rand) bool { return r.host.killRunner(r.ledgerAtWork(), random) }},
	{"step killed", func(r *round, random *rand.Rand) bool { return r.host.killStep(r.ledgerAtWork(), random) }},
	{"host killed", func(r *round, _ *rand.Rand) bool {
		r.host.Restart()
		return true
	}},
	{"state_dir changed", func(r *round, _ *rand.Rand) bool { return r.moveLedger() }},
}

// A task's mark has a process of its own, apart from the runner of its steps.
var taskFaults = append(slices.Clip(faults),
	fault[*round]{"mark's process killed", func(r *round, random *rand.Rand) bool {
		return r.host.killHolder(r.host.Read(r.ledger+"/rolling"), random)
	}},
)

var fleetFaults = []fault[*fleetRound]{
	{"operator killed", func(r *fleetRound, random *rand.Rand) bool { return pick(random, r.operators).kill() }},
	{"link cut", func(r *fleetRound, random *rand.Rand) bool {
		return pick(random, pick(random, r.operators).links).Cut()
	}},
	{"runner killed", func(r *fleetRound, random *rand.Rand) bool { return r.target(random).killRunner(r.ledger, random) }},
	{"step killed", func(r *fleetRound, random *rand.Rand) bool { return r.target(random).killStep(r.ledger, random) }},
	{"host killed", func(r *fleetRound, random *rand.Rand) bool {
		r.target(random).Restart()
		return true
	}},
	{"failover", func(r *fleetRound, random *rand.Rand) bool { return r.failOver(pick(random, r.living())) }},
	{"host rebuilt", func(r *fleetRound, random *rand.Rand) bool {
		host := r.target(random)
		if !r.destroy(host) {
			return false
		}
		host.Boot()
		return true
	}},
	{"host restored", func(r *fleetRound, random *rand.Rand) bool { return r.restore(pick(random, r.living())) }},
	{"shared host down", func(r *fleetRound, random *rand.Rand) bool {
		r.hosts[0].Stop()
		time.Sleep(time.Duration(1000+random.IntN(3000)) * time.Millisecond) // the racers' filters drop it meanwhile
		r.hosts[0].Boot()
		return true
	}},
	{"host lost", func(r *fleetRound, random *rand.Rand) bool {
		host := r.target(random)
		if r.lost != nil || !r.destroy(host) {
			return false
		}
		r.lost = host
		r.listHosts()
		r.failOver(pick(random, r.living()))
		return true
	}},
}

func pick[Item any](random *rand.Rand, items []Item) Item { return items[random.IntN(len(items))] }
