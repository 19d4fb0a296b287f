package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// fleetAttempt lets one host run a fleet step: every ledger has a note of it, and none
// knew of a rival. test/model checks the order of these reads and writes.
type fleetAttempt struct {
	step int
	note notes.Note
	// noted are the hosts that may have its notes, as indexes in Cluster.everyone.
	noted []int
	// triesBefore tells whether a start command has been sent for this attempt, and
	// doubtsBefore whether one has gone unanswered into a boot that has since ended.
	triesBefore, doubtsBefore int
}

// NoteAttempt returns once every ledger knows that the elected host is about to run a fleet step.
func (m *member) NoteAttempt(index int) (host.Decision, error) {
	step := m.group.program.Steps[index]
	revoked := false
	err := m.wait("step "+step.Name+" is being noted on every host", func(ctx context.Context) error {
		err := m.noteUntilClear(ctx, index)
		// A failure may have overtaken the election. If it is this host's own, the
		// host comes to the step afresh, and is held there.
		failure, failed := errors.AsType[*fleetFailure](err)
		if failed && failure.host != m.host.Name {
			return failure.block(step)
		} else if failed {
			revoked, err = true, nil
		}
		return err
	})
	if errors.Is(err, errFinished) {
		return ranElsewhere(index), nil
	}
	return host.Decision{Step: index, Revoked: revoked}, err
}

// noteUntilClear notes one attempt after another, until one meets no rival.
func (m *member) noteUntilClear(ctx context.Context, index int) (err error) {
	election, check := m.group.electionFor(index), m.group.newAttemptCheck(m.group.program.Steps[index])
	census := election.census
	election.census, check.chosen = nil, m // a census is stale by the time that a rival has taken an attempt over
	for round := 1; ; round++ {
		if census == nil {
			if census, err = check.await(ctx); err != nil {
				return err
			}
		}
		if err := m.group.operator.MayStart(); err != nil {
			return err
		}
		began := time.Now()
		standing, after := m.noteAttempt(ctx, index, census)
		if standing.State == notes.Clear {
			// A rival may have come and failed since the census.
			if err = check.checkHeld(ctx, after, m.attempt.note.Attempt); err != nil {
				m.endAttempt(notes.Cancelled)
			}
			return err
		}
		m.endAttempt(notes.Cancelled)
		census = nil
		if standing.State == notes.Unread {
			cause := &blockedError{host: check.nameOf(standing.Host), why: "did not take one", err: after[standing.Host].Err}
			return blocked(check.step, "runs once for the fleet, so every ledger must get a note first", cause)
		} else if err := pauseAbout(ctx, time.Duration(round)*time.Since(began)); err != nil {
			return err
		}
	}
}

// noteAttempt notes a new attempt, first on its machine, and returns how the step
// stands but for that attempt, as the ledgers were just after they had taken it.
func (m *member) noteAttempt(ctx context.Context, index int, before notes.Census) (notes.Standing, notes.Census) {
	g, step, machine := m.group, m.group.program.Steps[index], m.group.positions[m.host.Name]
	note := notes.Note{
		Kind: notes.Begun, Step: step.Name, Attempt: fmt.Sprintf("%d-%s", before.Attempts(step.Name)+1, strings.ToLower(rand.Text()[:12])),
		Generation: g.program.Spec.Generation, Checksum: step.Checksum, Machine: m.host.Name, Operator: g.operator.Name(), Time: time.Now(),
	}
	m.attempt = &fleetAttempt{step: index, note: note, noted: []int{machine}, triesBefore: m.worker.Tries(index), doubtsBefore: m.worker.Doubts(index)}
	after := slices.Clone(before)
	judge := func() notes.Standing {
		without := notes.Ledger{Ledger: &lockfile.Ledger{}, Notes: []notes.Note{note.As(notes.Cancelled)}}
		return append(slices.Clip(after), without).Judge(note.Generation, step.Identity())
	}
	after[machine] = g.readRecords(ctx, m.host, note.As(notes.Here), note)
	if standing := judge(); standing.State != notes.Clear {
		return standing, after
	}
	others := slices.DeleteFunc(lists.Indexes(before), func(i int) bool { return i == machine || i >= g.firstDropped || !g.owns(before[i]) })
	m.attempt.noted = append(m.attempt.noted, others...)
	parallel.Each(cap(g.slots), others, func(i int) { after[i] = g.readRecords(ctx, g.everyone[i], note) })
	return judge(), after
}

// endAttempt tells every ledger how the attempt ended, and warns of those that missed
// a result. The host must hold no slot.
func (m *member) endAttempt(kind notes.Kind) (warning string) {
	attempt := m.attempt
	m.attempt = nil
	missed := m.group.spread(attempt.noted, attempt.note.As(kind))
	if len(missed) == 0 || kind == notes.Cancelled {
		return ""
	}
	return fmt.Sprintf("the result of the fleet step %s did not reach %s; keep this host in the inventory until they have been provisioned",
		attempt.note.Step, outcome.SomeNames(missed))
}

func (m *member) attemptMayHaveStarted() bool {
	return m.worker.Tries(m.attempt.step) > m.attempt.triesBefore || m.attemptIsInDoubt()
}

func (m *member) attemptIsInDoubt() bool {
	return m.worker.Doubts(m.attempt.step) > m.attempt.doubtsBefore
}

// reviewAttempt follows each reading of the ledger while the host has an attempt. A rival
// cancels an attempt under a turn, so either that shows here or the next start is lost.
func (m *member) reviewAttempt(state host.Reading) (host.Decision, error) {
	attempt := m.attempt
	if state.Decision.Needs[attempt.step] == lockfile.Done {
		attempt.note.Checksum = state.Locks[attempt.note.Step].Checksum
		return m.revoke(notes.Finished) // whatever becomes of the lock, the step may not start again
	}
	present, err := m.worker.ReadNotes()
	if err != nil {
		return host.Decision{}, err
	}
	own := notes.Ledger{Notes: present}
	switch _, ended := (notes.Census{own}).Ending(attempt.note); {
	case !ended && own.Has(attempt.note.As(notes.Here)) && !own.Has(attempt.note.As(notes.Barred)) && !m.attemptIsInDoubt():
		return host.Decision{}, nil
	case m.attemptMayHaveStarted(): // on a machine that has been rebuilt or restored since, perhaps: the census will say
		m.attempt = nil
		return host.Decision{Step: attempt.step, Revoked: true}, nil
	}
	return m.revoke(notes.Cancelled)
}

// revoke ends the attempt, and has the host read its ledger again.
func (m *member) revoke(ending notes.Kind) (host.Decision, error) {
	decision := host.Decision{Step: m.attempt.step, Revoked: true}
	m.standAside()
	decision.Warning = m.endAttempt(ending)
	return decision, cmp.Or(m.retakeSlot(m.group.lasting), host.ErrReread)
}

// Conclude ends the host's attempt, if it has one. One whose outcome is not certain stays open.
func (m *member) Conclude(failure error) (warning string) {
	if m.attempt == nil {
		return ""
	}
	m.standAside()
	switch problem := outcome.AsProblem(failure); {
	case m.worker.Succeeded(m.attempt.step):
		return m.endAttempt(notes.Finished)
	case !m.attemptMayHaveStarted():
		return m.endAttempt(notes.Cancelled)
	case problem != nil && problem.Fault == outcome.StepExited && problem.Step == m.attempt.note.Step:
		return m.endAttempt(notes.Failed)
	}
	return ""
}

// spreadMissedResults finishes what an operator that was cut off left undone: a fleet step
// ran on this host, and the other ledgers have not been told how it ended.
func (m *member) spreadMissedResults(state host.Reading) error {
	steps := m.group.program
	ranHere := func(name string) bool {
		lock, locked := state.Locks[name]
		index := steps.IndexOf(name)
		return locked && !lock.Elsewhere && !lock.Skipped && index >= 0 && steps.Steps[index].Fleet
	}
	if m.lookedAtNotes || !slices.ContainsFunc(steps.Steps, func(step *program.Step) bool { return step.Fleet && ranHere(step.Name) }) {
		return nil
	}
	present, err := m.worker.ReadNotes()
	if err != nil {
		return err
	}
	m.lookedAtNotes = true
	missed := slices.DeleteFunc(notes.Census{{Notes: present}}.Open(), func(attempt notes.Note) bool { return !ranHere(attempt.Step) })
	if len(missed) == 0 {
		return nil
	}
	return cmp.Or(m.wait("the result of step "+missed[0].Step+" is being noted on every host", func(ctx context.Context) error {
		census := m.group.takeCensus(ctx)
		for _, attempt := range missed {
			m.group.spreadKnown(census, attempt.Step, state.Locks[attempt.Step].Checksum)
		}
		return nil
	}), host.ErrReread)
}
