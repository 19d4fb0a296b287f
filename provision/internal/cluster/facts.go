package cluster

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// factTable is what the hosts say for one step. Each is asked at most once, and
// only when an expression comes to it or near it.
type factTable struct {
	group *group
	step  int
	// crossings is how often a parallel step had been entered or left when this was made.
	crossings int
	// skipEarlierSteps is whether hosts are read even if they lack earlier steps.
	skipEarlierSteps bool

	mu    sync.Mutex
	cells map[cellKey]*factCell
}

type cellKey struct {
	host int // in Cluster.everyone
	// every is for a host that is itself a value, and so has facts that the step does not name.
	every bool
}

// factCell is one host's answers. They may be read once done is closed.
type factCell struct {
	cellKey
	requested, asked sync.Once
	done             chan struct{}
	answers          query.Answers
	err              error
}

// factsFor returns the table that a step's readers share.
func (g *group) factsFor(step int) *factTable {
	crossings := g.limiters[step].crossed()
	g.mu.Lock()
	defer g.mu.Unlock()
	if table := g.tables[step]; table == nil || table.crossings < crossings {
		g.tables[step] = g.newFactTable(step, crossings)
	}
	return g.tables[step]
}

func (g *group) newFactTable(step, crossings int) *factTable {
	return &factTable{group: g, step: step, crossings: crossings, cells: map[cellKey]*factCell{}}
}

func (t *factTable) cell(key cellKey) *factCell {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cells[key] == nil {
		t.cells[key] = &factCell{cellKey: key, done: make(chan struct{})}
	}
	return t.cells[key]
}

// request has a cell filled in the background, once its host may be read.
func (t *factTable) request(cell *factCell) {
	g := t.group
	cell.requested.Do(func() {
		g.background.Go(func() {
			ours, err := t.awaitReadable(g.everyone[cell.host])
			if err == nil {
				if err = g.takeSlot(g.ctx); err == nil {
					defer g.freeSlot()
				}
			}
			t.fill(cell, ours, nil, err)
		})
	})
}

// fill asks the host, unless there is a reason not to. The caller has a slot.
func (t *factTable) fill(cell *factCell, ours bool, login *query.Login, reason error) {
	cell.asked.Do(func() {
		defer close(cell.done)
		cell.err = reason
		if reason != nil {
			return
		}
		cell.answers, cell.err = t.ask(cell.cellKey, login)
		if ours {
			cell.answers.Generation = t.group.program.Spec.Generation
			delete(cell.answers.Errors, "gen")
		}
	})
}

func (t *factTable) ask(key cellKey, login *query.Login) (query.Answers, error) {
	g := t.group
	host, facts := g.everyone[key.host], g.program.Steps[t.step].Facts
	if key.every {
		facts = slices.DeleteFunc(slices.Clone(g.program.Vocabulary.Facts), func(fact query.Fact) bool { return fact.Secret })
	}
	for deadline := time.Now().Add(g.options.Reconnect); ; {
		answers := g.options.Gather(parallel.Holding(g.ctx, g.slots), host, facts, login)
		if answers.Err == nil {
			return answers, nil
		}
		// One that has gone on to later steps may be in a reboot.
		working := g.byName[host.Name] != nil && !g.byName[host.Name].progress.ended()
		if !working || !remote.Temporary(answers.Err) || !time.Now().Before(deadline) || !parallel.Sleep(g.ctx, time.Second) {
			return answers, cannotBeRead(host.Name, answers.Err)
		}
	}
}

func cannotBeRead(host string, err error) error {
	return &blockedError{host: host, why: "cannot be read", err: err, lasting: true}
}

// awaitReadable returns once a host has done the earlier steps, and whether it is of the generation.
func (t *factTable) awaitReadable(host inventory.Host) (ours bool, err error) {
	g := t.group
	if t.skipEarlierSteps {
		return false, nil
	} else if m := g.byName[host.Name]; m != nil {
		err = m.progress.await(g.ctx, t.step)
	} else {
		err = g.checkOutsider(host, t.step)
	}
	if errors.Is(err, errNotOurs) {
		return false, nil
	}
	return true, err
}

// checkOutsider goes by the ledger of a host that this group will not change.
func (g *group) checkOutsider(host inventory.Host, step int) error {
	ledger := g.readRecords(g.ctx, host)
	if ledger.Err != nil {
		return cannotBeRead(host.Name, ledger.Err)
	} else if !g.owns(ledger) {
		return errNotOurs
	}
	if lacks := g.options.Lacks; lacks != nil && lacks(host.Name) != "" {
		return &blockedError{host: host.Name, why: "has yet to have " + lacks(host.Name), lasting: true, behind: true}
	}
	for _, s := range g.program.Steps[:step] {
		_, locked := ledger.Locks[s.Name]
		if s.Fleet && (notes.Census{ledger}).Judge(g.program.Spec.Generation, s.Identity()).State == notes.Done {
			locked = true
		}
		switch {
		case !locked && !s.Repeatable:
			return &blockedError{host: host.Name, why: "has not done step " + s.Name, lasting: true, behind: true}
		case s.Reboot && ledger.OwesReboot(s.Name):
			return &blockedError{host: host.Name, why: "has not rebooted after step " + s.Name, lasting: true, behind: true}
		}
	}
	return nil
}

// value returns a field of a cell that is done.
func (t *factTable) value(cell *factCell, field string) (any, error) {
	g := t.group
	err := cell.err
	if failure := cell.answers.Errors[field]; err == nil && failure != nil {
		err = &blockedError{host: g.everyone[cell.host].Name, why: "cannot give it", err: failure}
	}
	switch {
	case err != nil:
		return nil, blocked(g.program.Steps[t.step], "needs the fact "+field, err)
	case field == "gen":
		return cell.answers.Generation, nil
	}
	return cell.answers.Facts[field], nil
}
