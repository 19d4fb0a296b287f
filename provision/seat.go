package provision

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
)

// seat is one host's part in a cohort. But for progress, only that host's goroutine uses it.
type seat struct {
	cohort   *cohort
	host     inventory.Host
	progress progress

	work    *hostRun
	hasSlot bool
	// seen is whether its ledger has been read, and lookedAtNotes whether its notes have.
	seen, lookedAtNotes bool
	// told is whether a wait for the present step has been announced.
	told bool
	// places holds the parallel steps in which the host has one.
	places map[int]bool
	// fleetSteps are those for which a dry run has found that When picks this host.
	fleetSteps []int
	// attempt is the fleet step that the host has leave to run.
	attempt *fleetAttempt
}

// sitAt joins a hostRun to its cohort, if it has one.
func (h *hostRun) sitAt(s *seat) *hostRun {
	if h.seat = s; s != nil {
		s.work = h
	}
	return h
}

// leave is called once the host's work has ended, however it did.
func (s *seat) leave(result Result) {
	s.leavePlaces(result)
	s.see(nil)
	s.progress.change(func() { s.progress.end = &result })
	s.work = nil // its vars may be as large as the fleet
	if s.hasSlot {
		s.cohort.freeSlot()
	}
}

// announceAfter keeps the short waits of every run from filling the screen.
const announceAfter = 3 * time.Second

// wait gives up the host's slot, and as a rule its connection, for as long as
// a function runs. The host must hold no turn.
func (s *seat) wait(why string, until func(context.Context) error) error {
	h := s.work
	if err := h.stop.protect(false); err != nil {
		return err
	}
	if why != "" {
		s.cohort.run.raise(Event{Kind: Waiting, Host: s.host.Name, Text: why})
		defer s.cohort.run.raise(Event{Kind: Waiting, Host: s.host.Name})
	}
	if why != "" && !s.told && !s.cohort.dry {
		notice := time.AfterFunc(announceAfter, func() { s.cohort.run.raise(Event{Kind: Notice, Host: s.host.Name, Text: "waiting: " + why}) })
		defer func() { s.told = !notice.Stop() }()
	}
	s.standAside()
	if !s.cohort.dry {
		h.dropPastVars()
	}
	if err := until(h.stop.ctx); err != nil {
		return err
	}
	err := s.cohort.takeSlot(h.stop.ctx)
	s.hasSlot = err == nil
	return err
}

// keepsOthersWaiting is whether there are more hosts than slots.
func (s *seat) keepsOthersWaiting() bool {
	return s != nil && len(s.cohort.seats) > cap(s.cohort.slots)
}

func (s *seat) standAside() {
	if !s.cohort.roomy() {
		s.work.conn.hangUp()
	}
	if s.hasSlot {
		s.cohort.freeSlot()
		s.hasSlot = false
	}
}

// answer fills the host's own cell, in the slot that it holds.
func (s *seat) answer(table *factTable, cell *factCell) {
	table.fill(cell, true, s.progress.await(s.cohort.ctx, table.step))
}

// split returns those of the pending steps that may run now, in one turn, and the
// step at which the host must stop after them, or -1 if there is none.
func (s *seat) split(state reading, pending []int) (ready []int, gate int) {
	if s == nil {
		return pending, -1
	}
	h := s.work
	for n, index := range pending {
		switch step := h.bound.steps[index]; {
		case s.places[index] || step.Fleet && h.bound.runs(step):
			return pending[:n+1], index + 1 // others wait for its end
		case step.Parallel > 0 && h.bound.runs(step):
			return pending[:n], index
		}
	}
	if gate = h.horizon(state); gate == h.run.through {
		return pending, -1
	}
	return pending, gate
}

// arrive gets the host past a step before which it has done everything. It then
// has the operation read the ledger again.
func (s *seat) arrive(state reading, index int) error {
	h, step := s.work, s.work.bound.steps[index]
	s.progress.reach(index, false)
	s.told = false
	var err error
	switch undecided := h.horizon(state) == index; {
	case step.Fleet:
		err = s.awaitElection(index)
	case step.Parallel > 0 && !s.places[index]:
		err = s.takePlace(index)
	case undecided:
		err = s.decide(index)
	}
	return s.outcome(err)
}

// outcome turns what came of a wait into what the operation returns.
func (s *seat) outcome(err error) error {
	switch refused, isRefusal := errors.AsType[*refusal](err); {
	case err == nil:
		return errReread
	case s.cohort.ctx.Err() != nil || s.work.stop.requested(): // which has failed whatever was being read
		return errStopped
	case isRefusal:
		s.work.report.Status, s.work.report.Reason, s.work.report.Err = Refused, refused.reason, refused.Problem
		s.work.report.Unsettled = refused.unsettled
		return errConcluded
	}
	return err
}

func (s *seat) evaluator(index int) evaluator {
	return evaluator{table: s.cohort.factsFor(index), host: s.cohort.run.positions[s.host.Name], seat: s}
}

// decide evaluates a step's expressions.
func (s *seat) decide(index int) error {
	e, step := s.evaluator(index), s.work.bound.steps[index]
	if step.asksOthers && step.Parallel == 0 { // the others must read this host as it is now, not as the step leaves it
		s.answer(e.table, e.table.cell(cellKey{host: e.host}))
	}
	made, err := e.choose()
	if err != nil {
		return err
	}
	return s.work.settle(index, made)
}

// review follows each reading that lets the host go on. It returns errReread if it had to wait.
func (s *seat) review(state reading) error {
	if s == nil {
		return nil
	}
	review := s.spreadUntold
	if s.attempt != nil {
		review, s.lookedAtNotes = s.reviewAttempt, true
	}
	if err := review(state); err != nil {
		return err
	}
	if owed := s.work.bound.index(state.decision.Reboot); s.cohort.run.places[owed] != nil && !s.places[owed] {
		return s.outcome(s.takePlace(owed))
	}
	return nil
}

// horizon returns the first step that the host cannot judge before it gets there,
// or else how many may run.
func (h *hostRun) horizon(state reading) int {
	for i, s := range h.bound.steps[:h.run.through] {
		if h.bound.undecided(s) && (s.Repeatable || state.decision.Needs[i] != lockfile.Done) {
			return i
		}
	}
	return h.run.through
}

// advance tells the others that every step before the first pending one is over.
func (s *seat) advance(state reading, pending []int) {
	if s == nil {
		return
	}
	next := slices.Min(append([]int{s.work.horizon(state)}, pending...))
	s.freePlacesBefore(next)
	s.progress.reach(next, false)
}

// started is told that a step has, and so that all before it are over.
func (s *seat) started(index int) {
	if s != nil {
		s.progress.reach(index, false)
	}
}
