package provision

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/notes"
)

// fleetAttempt is leave to run a fleet step on one host: every ledger has a note of
// it, and none knew of a rival. test/model checks the order of these reads and writes.
type fleetAttempt struct {
	step int
	note notes.Note
	// noted are the hosts that may have its notes, as indexes in Engine.everyone.
	noted []int
	// triesBefore tells whether a start command has been sent for this attempt.
	triesBefore int
}

// attemptStep gets the chosen host leave to run a fleet step.
func (s *seat) attemptStep(index int, e *election) error {
	h := s.work
	h.report.warn(e.warning)
	vars, err := s.evaluator(index).vars()
	if err != nil {
		return err
	} else if err := h.settle(index, choice{vars: vars}); err != nil {
		return err
	} else if problem := withheld(h, index); problem != nil { // no notes for nothing
		return problem
	}
	census := e.census
	e.census = nil // it is stale by the time that a rival has taken an attempt over
	return s.wait("step "+h.bound.steps[index].Name+" is being noted on every host", func(ctx context.Context) (err error) {
		clearance := s.cohort.newClearance(h.bound.steps[index])
		clearance.chosen = h
		for round := 1; ; round++ {
			if census == nil {
				if census, err = clearance.await(ctx); err != nil {
					return s.heedFailure(index, err)
				}
			}
			if err := h.run.mayStart(); err != nil {
				return err
			}
			began := time.Now()
			standing, after := s.noteAttempt(ctx, index, census)
			if standing.State == notes.Clear {
				// A rival may have come and failed since the census.
				if err = clearance.checkHeld(ctx, after, s.attempt.note.Attempt); err != nil {
					s.endAttempt(notes.Cancelled)
				}
				return s.heedFailure(index, err)
			}
			s.endAttempt(notes.Cancelled)
			if census = nil; standing.State == notes.Unread {
				cause := &hindrance{host: clearance.nameOf(standing.Host), why: "did not take one", err: after[standing.Host].Err}
				return blocked(clearance.step, "runs once for the fleet, so every ledger must get a note first", cause)
			} else if err := pauseAbout(ctx, time.Duration(round)*time.Since(began)); err != nil {
				return err
			}
		}
	})
}

// noteAttempt notes a new attempt, first on its machine, and returns how the step
// stands but for that attempt, as the ledgers were just after they had taken it.
func (s *seat) noteAttempt(ctx context.Context, index int, before notes.Census) (notes.Standing, notes.Census) {
	c, step, machine := s.cohort, s.work.bound.steps[index], s.cohort.run.positions[s.host.Name]
	note := notes.Note{
		Kind: notes.Begun, Step: step.Name, Attempt: fmt.Sprintf("%d-%s", before.Attempts(step.Name)+1, strings.ToLower(rand.Text()[:12])),
		Generation: c.run.spec.Generation, Checksum: step.checksum, Machine: s.host.Name, Operator: c.run.options.Operator, Time: time.Now(),
	}
	s.attempt = &fleetAttempt{step: index, note: note, noted: []int{machine}, triesBefore: s.work.attempts.tries[index]}
	after := slices.Clone(before)
	judge := func() notes.Standing {
		without := notes.Ledger{Ledger: &lockfile.Ledger{}, Notes: []notes.Note{note.As(notes.Cancelled)}}
		return append(slices.Clip(after), without).Judge(note.Generation, step.identity())
	}
	after[machine] = c.readRecords(ctx, s.host, note.As(notes.Here), note)
	if standing := judge(); standing.State != notes.Clear {
		return standing, after
	}
	others := slices.DeleteFunc(indexesOf(before), func(i int) bool { return i == machine || !c.run.owns(before[i]) })
	s.attempt.noted = append(s.attempt.noted, others...)
	parallel.Each(cap(c.slots), others, func(i int) { after[i] = c.readRecords(ctx, c.run.everyone[i], note) })
	return judge(), after
}

// endAttempt tells every ledger how the attempt ended. The host must hold no slot.
func (s *seat) endAttempt(kind notes.Kind) {
	attempt := s.attempt
	s.attempt = nil
	if missed := s.cohort.spread(attempt.noted, attempt.note.As(kind)); len(missed) > 0 && kind != notes.Cancelled {
		s.work.report.warn(fmt.Sprintf("the result of the fleet step %s did not reach %s; keep this host in the inventory until they have been provisioned",
			attempt.note.Step, nameSome(missed)))
	}
}

func (s *seat) attemptStarted() bool {
	return s.work.attempts.tries[s.attempt.step] > s.attempt.triesBefore
}

// reviewAttempt follows each reading of the ledger while the host has leave. A rival
// cancels an attempt under a turn, so either that shows here or the next start is lost.
func (s *seat) reviewAttempt(state reading) error {
	h, attempt := s.work, s.attempt
	if state.decision.Needs[attempt.step] == lockfile.Done {
		attempt.note.Checksum = state.Locks[attempt.note.Step].Checksum
		h.unsettle(attempt.step) // the leave ends here, whatever becomes of the lock
		return s.endAttemptAndGoOn(notes.Finished)
	}
	present, err := h.conn.runner.ReadNotes()
	if err != nil {
		return err
	}
	own := notes.Ledger{Notes: present}
	if _, ended := (notes.Census{own}).Ending(attempt.note); !ended && own.Has(attempt.note.As(notes.Here)) && !own.Has(attempt.note.As(notes.Barred)) {
		return nil
	}
	h.unsettle(attempt.step)
	if s.attemptStarted() { // on a machine that has been rebuilt since, perhaps: the census will say
		s.attempt = nil
		return nil
	}
	return s.endAttemptAndGoOn(notes.Cancelled)
}

func (s *seat) endAttemptAndGoOn(kind notes.Kind) error {
	s.standAside()
	s.endAttempt(kind)
	if err := s.cohort.takeSlot(s.cohort.lasting); err != nil {
		return err
	}
	s.hasSlot = true
	return errReread
}

// concludeAttempt is called once the host's work has ended. An attempt whose
// outcome is not certain stays open.
func (s *seat) concludeAttempt() {
	if s == nil || s.attempt == nil || s.work.attempts.underWay() {
		return
	}
	s.standAside()
	switch problem := asProblem(s.work.report.Err); {
	case s.work.report.ran[s.attempt.step]:
		s.endAttempt(notes.Finished)
	case !s.attemptStarted():
		s.endAttempt(notes.Cancelled)
	case problem != nil && problem.Fault == StepExited && problem.Step == s.attempt.note.Step:
		s.endAttempt(notes.Failed)
	}
}

// spreadUntold finishes what an operator that was cut off left undone: a fleet step
// ran on this host, and the other ledgers have not been told how it ended.
func (s *seat) spreadUntold(state reading) error {
	ranHere := func(name string) bool {
		index := s.work.bound.index(name)
		lock, locked := state.Locks[name]
		return locked && !lock.Elsewhere && index >= 0 && s.work.bound.steps[index].Fleet
	}
	if s.lookedAtNotes || !slices.ContainsFunc(s.work.bound.steps, func(step *step) bool { return ranHere(step.Name) }) {
		return nil
	}
	present, err := s.work.conn.runner.ReadNotes()
	if err != nil {
		return err
	}
	s.lookedAtNotes = true
	untold := slices.DeleteFunc(notes.Census{{Notes: present}}.Open(), func(attempt notes.Note) bool { return !ranHere(attempt.Step) })
	if len(untold) == 0 {
		return nil
	}
	return s.outcome(s.wait("the result of step "+untold[0].Step+" is being noted on every host", func(ctx context.Context) error {
		census := s.cohort.takeCensus(ctx)
		for _, attempt := range untold {
			s.cohort.spreadKnown(census, attempt.Step, state.Locks[attempt.Step].Checksum)
		}
		return nil
	}))
}
