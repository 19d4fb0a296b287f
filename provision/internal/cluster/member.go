package cluster

import (
	"cmp"
	"context"
	"time"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/query"
)

// member is one host's part in a group. It implements host.Peers, which documents its
// methods. But for progress, only that host's goroutine uses it.
type member struct {
	group    *group
	host     inventory.Host
	progress progress

	worker  host.Worker
	hasSlot bool
	// seen is whether its ledger has been read, and lookedAtNotes whether its notes have.
	seen, lookedAtNotes bool
	// told is whether a wait for the present step has been announced.
	told bool
	// places holds the steps with a Parallel in which the host has one.
	places map[int]bool
	// failedIn holds those of them that an earlier run began there, in vain.
	failedIn map[int]bool
	// attempt is the fleet step that the host may run.
	attempt *fleetAttempt
	// facts is the login on which the host's own are read, step after step.
	facts query.Login
}

// Join gives the member the work on its host.
func (m *member) Join(worker host.Worker) { m.worker = worker }

// Saw learns from the first reading of the ledger what earlier runs have left.
func (m *member) Saw(state host.Reading) {
	defer m.markSeen()
	for _, step := range m.group.program.Steps {
		if step.Fleet && state.Locks[step.Name].Skipped {
			m.progress.change(func() { m.progress.skipped = append(m.progress.skipped, step.Name) })
		}
	}
	m.claimPlaces(state)
}

// leave is called once the host's work has ended, however it did.
func (m *member) leave(result outcome.Result) {
	m.facts.Close()
	m.leavePlaces(result)
	m.markSeen()
	m.progress.change(func() { m.progress.end = &result })
	m.worker = nil // its vars may be as large as the fleet
	if m.hasSlot {
		m.group.freeSlot()
	}
}

// announceAfter keeps the short waits of every run from filling the screen.
const announceAfter = 3 * time.Second

// wait gives up the host's slot, and as a rule its connection, for as long as
// a function runs. The host must hold no turn.
func (m *member) wait(why string, until func(context.Context) error) error {
	ctx, err := m.worker.Idle()
	if err != nil {
		return err
	}
	by := m.group.operator
	if why != "" {
		by.Raise(outcome.Event{Kind: outcome.Waiting, Host: m.host.Name, Text: why})
		defer by.Raise(outcome.Event{Kind: outcome.Waiting, Host: m.host.Name})
	}
	if why != "" && !m.told && !m.group.dry {
		notice := time.AfterFunc(announceAfter, func() { by.Notify(m.host.Name, "waiting: "+why) })
		defer func() { m.told = !notice.Stop() }()
	}
	m.standAside()
	if err := until(ctx); err != nil {
		return err
	}
	return m.retakeSlot(ctx)
}

func (m *member) standAside() {
	m.facts.Close()
	if !m.group.canStayConnected() {
		m.worker.HangUp()
	}
	if m.hasSlot {
		m.group.freeSlot()
		m.hasSlot = false
	}
}

func (m *member) retakeSlot(ctx context.Context) error {
	err := m.group.takeSlot(ctx)
	m.hasSlot = err == nil
	return err
}

// Yield waits only if there are more hosts than slots.
func (m *member) Yield(pause time.Duration) (bool, error) {
	if len(m.group.members) <= cap(m.group.slots) {
		return false, nil
	}
	return true, m.wait("", func(ctx context.Context) error { return pauseAbout(ctx, pause) })
}

// Compute runs work on one of the cores.
func (m *member) Compute(work func()) {
	defer m.group.takeCore()()
	work()
}

// Reached tells the others that every step before this one is over.
func (m *member) Reached(step int) { m.progress.reach(step, false) }

// StuckAt tells them that a dry run cannot get past the step.
func (m *member) StuckAt(step int) { m.progress.reach(step, true) }

// Passed reports whether the others have been told that a step is over.
func (m *member) Passed(step int) bool { return m.progress.passed(step) }

// Advance is Reached, and gives up the places in the steps that are over.
func (m *member) Advance(step int) {
	for index, limiter := range m.group.limiters {
		if index < step {
			limiter.setInside(m.host.Name, false)
		}
	}
	for index := range m.places {
		if index < step {
			m.freePlace(index)
		}
	}
	m.Reached(step)
}

// Arrive waits for whatever a step needs next: its host, a place in it, or the facts that decide it.
func (m *member) Arrive(index int, undecided bool) (host.Decision, error) {
	m.Reached(index)
	m.told = false
	switch step := m.group.program.Steps[index]; {
	case step.Fleet:
		return m.awaitElection(index)
	case undecided && m.Passed(index) && !step.AsksOthers: // a second look, which needs no place
		made, err := m.freshEvaluator(index).choose()
		return host.Decision{Step: index, Choice: &made}, err
	case step.Parallel > 0 && !m.places[index]:
		return host.Decision{}, m.takePlace(index)
	case undecided:
		return m.decide(index)
	}
	return host.Decision{}, nil
}

// decide evaluates a step's expressions.
func (m *member) decide(index int) (host.Decision, error) {
	e := m.evaluator(index)
	if step := e.step(); step.AsksOthers && step.Parallel == 0 { // the others must read this host as it is now, not as the step leaves it
		m.answer(e.table, e.table.cell(cellKey{host: e.host}))
	}
	made, err := e.choose()
	m.checkSkip(index, made)
	return host.Decision{Step: index, Choice: &made}, err
}

func (m *member) evaluator(index int) evaluator {
	return evaluator{table: m.group.factsFor(index), host: m.group.positions[m.host.Name], member: m}
}

func (m *member) freshEvaluator(index int) evaluator {
	e := m.evaluator(index)
	e.own = m.group.newFactTable(index, 0)
	return e
}

// Recheck asks no other host that has been asked for the step already.
func (m *member) Recheck(index int) (bool, error) { return m.freshEvaluator(index).holds() }

// answer fills the host's own cell, in the slot that it holds.
func (m *member) answer(table *factTable, cell *factCell) {
	table.fill(cell, true, &m.facts, m.progress.await(m.group.ctx, table.step))
}

// Review sees to the notes of fleet steps, and to the place that a reboot needs.
func (m *member) Review(state host.Reading) (decision host.Decision, err error) {
	if m.attempt != nil {
		m.lookedAtNotes = true
		decision, err = m.reviewAttempt(state)
	} else {
		err = m.spreadMissedResults(state)
	}
	if owed := m.group.program.IndexOf(state.Decision.Reboot); err == nil && m.group.limiters[owed] != nil && !m.places[owed] {
		err = cmp.Or(m.takePlace(owed), host.ErrReread)
	}
	return decision, err
}
