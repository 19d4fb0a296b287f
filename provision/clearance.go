package provision

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/runner"
)

// errFinished is what comes of asking to run a fleet step that some host has run.
var errFinished = errors.New("the fleet step has finished")

// refusal refuses every host that meets it.
type refusal struct {
	reason lockfile.Reason
	*Problem
	unsettled Unsettled
}

// clearance finds out whether a fleet step may be attempted.
type clearance struct {
	cohort *cohort
	step   *step
	// overdue holds the attempts that have been given their time to go on.
	overdue map[string]bool
	// watched is the host on which the step was last seen running, or -1.
	watched int
	// chosen is the host that is to run the step, once there is one.
	chosen *hostRun
}

func (c *cohort) newClearance(s *step) *clearance {
	return &clearance{cohort: c, step: s, overdue: map[string]bool{}, watched: -1}
}

// await returns a census in which no attempt is open, having waited for those that
// run, and cancelled those that nobody starts. Or it fails, perhaps with errFinished or a *fleetFailure.
func (k *clearance) await(ctx context.Context) (notes.Census, error) {
	c := k.cohort
	for round := 1; ; round++ {
		began := time.Now()
		census, standing := c.judge(ctx, k.step.identity())
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if standing.State == notes.Clear || standing.State == notes.Unstarted {
			if err := k.checkHeld(ctx, census, ""); err != nil {
				return nil, err
			}
		}
		if !c.dry {
			c.spreadKnown(census, k.step.Name, standing.Checksum)
		}
		if err := k.sharedFailure(census, standing); err != nil {
			return nil, err
		}
		var err error
		switch state := standing.State; {
		case state == notes.Done:
			return nil, k.finished(standing)
		case state == notes.Clear, state == notes.Unstarted && c.dry:
			return census, nil
		case state == notes.Running:
			err = k.watch(ctx, census, standing.Host)
		case (state == notes.Unstarted || state == notes.Lost) && !c.dry && !k.overdue[standing.Attempt.Attempt]:
			// Its operator may be at work on the notes, which takes about as long as a census.
			k.overdue[standing.Attempt.Attempt] = true
			err = pauseAbout(ctx, time.Duration(round)*(time.Second+3*time.Since(began)))
		case state == notes.Unstarted:
			err = k.cancel(ctx, census, standing)
		default:
			err = k.explain(census, standing)
		}
		if err != nil {
			return nil, err
		}
	}
}

// pauseAbout waits for d, or up to half as long again, so that rivals part.
func pauseAbout(ctx context.Context, d time.Duration) error {
	parallel.Sleep(ctx, d+rand.N(d/2+1))
	return context.Cause(ctx)
}

func (k *clearance) nameOf(host int) string { return k.cohort.run.everyone[host].Name }

func (k *clearance) finished(standing notes.Standing) error {
	c, s := k.cohort, k.step
	if standing.Checksum != s.checksum && !s.identity().Accepted(standing.Checksum) {
		return &refusal{reason: lockfile.Edited, Problem: &Problem{
			Fault: Refusal, Step: s.Name, Checksum: standing.Checksum, Message: fmt.Sprintf("step %s has been edited since it ran for the fleet", s.Name),
		}}
	}
	c.run.finished.Store(s, true)
	return errFinished
}

// sharedFailure fails a run that has waited for an attempt that failed, as it does for any step.
func (k *clearance) sharedFailure(census notes.Census, standing notes.Standing) error {
	if k.watched < 0 || standing.State != notes.Clear && standing.State != notes.Unstarted {
		return nil
	}
	if turn := census[k.watched].Turn; turn.Failure != nil && turn.Failure.Step == k.step.Name {
		return blocked(k.step, "runs once for the fleet", &hindrance{host: k.nameOf(k.watched), why: "has failed at it in the run of " + turn.Operator})
	}
	return nil
}

// watch returns once the turn that is alive on a host has ended, or cannot be seen.
func (k *clearance) watch(ctx context.Context, census notes.Census, host int) error {
	c, turn := k.cohort, census[host].Turn
	if c.dry {
		return errLater
	}
	if turn.Open != nil && turn.Open.Step == k.step.Name {
		k.watched = host
	}
	clear(k.overdue)
	for pause, alive := time.Second/10, true; alive; pause = min(pause*3/2, 3*time.Second) {
		if err := pauseAbout(ctx, pause); err != nil {
			return err
		}
		alive = false
		_ = c.visit(ctx, c.run.everyone[host], func(runner hostRunner) error { // the next census meets any error
			ledger, err := runner.ReadLedger()
			alive = err == nil && ledger.Turn.Alive && ledger.Turn.Number == turn.Number
			return err
		})
	}
	return nil
}

// cancel ends an attempt on its machine. To take the turn after the one that the
// census saw proves that it has not started since, and keeps it from starting.
func (k *clearance) cancel(ctx context.Context, census notes.Census, standing notes.Standing) error {
	c, ledger, ending := k.cohort, census[standing.Host], standing.Attempt.As(notes.Cancelled)
	const needs = "has an attempt to take over"
	if open := ledger.Turn.Open; open != nil && !open.Lock.Repeatable { // a turn would hide that
		return blocked(k.step, needs, &hindrance{host: k.nameOf(standing.Host), why: "was interrupted in step " + open.Step, lasting: true})
	}
	err := c.visit(ctx, c.run.everyone[standing.Host], func(host hostRunner) error {
		// A machine that was rebuilt meanwhile could have as many turns.
		if present, err := host.ReadNotes(); err != nil {
			return err
		} else if !(notes.Ledger{Notes: present}).Has(ending.As(notes.Here)) {
			return runner.ErrTurnLost
		} else if err := c.run.mayStart(); err != nil {
			return err
		}
		return host.CancelAttempt(c.run.turnAfter(ledger.Ledger), ending)
	})
	switch {
	case errors.Is(err, runner.ErrTurnLost):
		return nil
	case err != nil:
		return blocked(k.step, needs, &hindrance{host: k.nameOf(standing.Host), why: "cannot be written to", err: err, lasting: true})
	}
	return nil
}

// explain is for a standing that no waiting will change.
func (k *clearance) explain(census notes.Census, standing notes.Standing) error {
	name, host := k.step.Name, k.nameOf(standing.Host)
	problem := &Problem{Fault: Refusal, Step: name}
	switch attempt := standing.Attempt; standing.State {
	case notes.Unread:
		return blocked(k.step, "runs once for the fleet, so every ledger must be read first", cannotBeRead(host, census[standing.Host].Err))
	case notes.Foreign:
		problem.Host, problem.Message = host, fmt.Sprintf("the fleet step %s is known to generation %s, on %s, so it may have run already", name, standing.Generation, host)
		return &refusal{reason: lockfile.KnownElsewhere, Problem: problem}
	case notes.Interrupted:
		problem.Host, problem.Message = host, fmt.Sprintf("the fleet step %s was interrupted on %s, and nobody knows how far it got", name, host)
	default:
		// Only a host with the note can settle it, and one with an open step would have that settled instead.
		fit := func(l notes.Ledger) bool { return k.cohort.run.owns(l) && l.Has(attempt) && l.Turn.Open == nil }
		if problem.Host = host; slices.ContainsFunc(census, fit) {
			problem.Host = k.nameOf(slices.IndexFunc(census, fit))
		}
		problem.Fault, problem.Message = MachineGone, fmt.Sprintf("the fleet step %s has no known result: %s set out to run it on %s at %s, and that machine is rebuilt or not in this inventory",
			name, attempt.Operator, attempt.Machine, clock(attempt.Time))
		return &refusal{lockfile.Interrupted, problem, Unsettled{Step: name, Turn: attempt.Number()}}
	}
	return &refusal{reason: lockfile.Interrupted, Problem: problem}
}
