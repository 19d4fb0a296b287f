package provision

import (
	"context"
	"fmt"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/lockfile"
)

// progress is what a job has done to its host so far.
type progress struct {
	ownTurn int
	opening *opening // asked for with the attempt, and not yet answered
	attempt *attempt // asked for, and its end not yet seen
	// unconfirmed is the step before it, until its lock is known to be on disk.
	unconfirmed *attempt
	ran         map[int]bool // by index
	tries       map[int]int
	needs       []lockfile.Need // as first found
	changed     bool
	marked      *hold // in a rollout

	rebootBy   time.Time // zero unless a reboot is awaited
	rebootFrom string    // the boot that has been asked to end

	output logPlace
}

// converge brings the host up to the file. It is the whole of "sub provision".
func (j *job) converge() error {
	seen, decision, err := j.decide()
	if err != nil {
		return err
	}
	if decision.Reboot != "" {
		return j.reboot(seen, decision.Reboot)
	}
	j.rebootBy = time.Time{}
	if j.marked != nil {
		if err := j.marked.ensure(seen); err != nil {
			return err
		}
	}
	if decision, err = j.lookForDrift(seen, decision); err != nil {
		return err
	}
	if pending := j.pending(decision); len(pending) > 0 || decision.Claim || seen.litter {
		if err := j.runSteps(seen, decision, pending); err != nil {
			return err
		}
	}
	j.result.Status = OK
	if j.changed {
		j.result.Status = Changed
	}
	return nil
}

// pending returns the steps to run now. None runs twice in one run, whatever
// its probe says.
func (j *job) pending(decision lockfile.Decision) []int {
	var pending []int
	for i, need := range decision.Needs[:j.through] {
		if need != lockfile.Done && !j.ran[i] {
			pending = append(pending, i)
		}
	}
	return pending
}

// look reads the ledger, and brings the result up to date with it.
func (j *job) look() (survey, lockfile.Decision, error) {
	seen, err := j.survey()
	if err != nil {
		return seen, lockfile.Decision{}, err
	}
	j.contacted = true
	if j.settled < 0 {
		j.settled = seen.Turn.Number
		if seen.Turn.Alive {
			j.settled--
		}
	}
	if err := j.recover(seen); err != nil {
		return seen, lockfile.Decision{}, err
	}
	decision := lockfile.Decide(j.history, seen.Ledger)
	j.report(seen, decision)
	return seen, decision, nil
}

// decide waits for any live turn to end. It returns only a decision to proceed;
// any other is the result, and ends the work.
func (j *job) decide() (survey, lockfile.Decision, error) {
	seen, decision, err := j.await()
	if err != nil {
		return seen, decision, err
	}
	if decision.Reason != lockfile.Damaged && decision.Reason != lockfile.OtherGeneration && decision.Reason != lockfile.Interrupted {
		if err := j.shareFailure(seen); err != nil {
			return seen, decision, err
		}
	}
	if decision.Verdict != lockfile.Proceed {
		return seen, decision, j.decline(seen, decision)
	}
	return seen, decision, nil
}

// await reads the ledger until no turn is alive, or the host is none of ours.
func (j *job) await() (survey, lockfile.Decision, error) {
	announced := ""
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		seen, decision, err := j.look()
		if err != nil || decision.Verdict != lockfile.Wait {
			if j.result.Status == Running && j.ctx.Err() == nil {
				j.result.Status, j.result.Note = Pending, ""
			}
			if err == nil {
				err = j.finishOutput()
			}
			return seen, decision, err
		}
		if j.attempt == nil && j.stopped() {
			return seen, decision, errStopped
		}
		j.result.Status, j.giveUpAt = Running, time.Time{}
		j.result.Note = j.describeTurn(seen.Turn)
		if j.result.Note != announced {
			announced = j.result.Note
			j.notice("waiting: %s", announced)
		}
		if open := seen.Turn.Open; open != nil {
			if err := j.passOutput(open.Step, attemptID(seen.Turn.Number, open.Step, open.Lock)); err != nil {
				return seen, decision, err
			}
		}
		if !parallel.Sleep(j.ctx, pause) {
			return seen, decision, context.Cause(j.ctx)
		}
	}
}

func (j *job) describeTurn(turn lockfile.Turn) string {
	who := turn.Operator
	if turn.Run == j.run {
		who = "this run"
	}
	if turn.Open != nil {
		return fmt.Sprintf("%s has been running step %s since %s", who, turn.Open.Step, clock(turn.Open.Lock.Started))
	}
	return fmt.Sprintf("%s has been working here since %s", who, clock(turn.Since))
}

func clock(t time.Time) string {
	if time.Since(t) > 12*time.Hour {
		return t.Local().Format("2006-01-02 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}

// shareFailure fails the host if a step did in a turn that this job waited for.
// Otherwise ten operators who raced would try a broken step ten times.
func (j *job) shareFailure(seen survey) error {
	failure := seen.Turn.Failure
	if failure == nil || seen.Turn.Number <= j.settled {
		return nil
	}
	if index := j.index(failure.Step); seen.Turn.Number == j.ownTurn && !failure.Killed && j.mayRetry(index) {
		return nil
	}
	problem := j.stepFailure(*failure)
	if seen.Turn.Run != j.run {
		problem.Message += " in the run of " + seen.Turn.Operator
	}
	return problem
}

// report brings the result up to date with a decision.
func (j *job) report(seen survey, decision lockfile.Decision) {
	r := &j.result
	r.Generation, r.Marked, r.Steps, r.Warnings = seen.Generation, seen.Mark != nil, nil, nil
	if decision.Reason == lockfile.OtherGeneration || decision.Reason == lockfile.Damaged {
		return
	}
	if j.needs == nil {
		j.needs = make([]lockfile.Need, len(j.steps))
	}
	r.Steps = make([]StepResult, len(j.steps))
	for i, need := range decision.Needs {
		r.Steps[i] = StepResult{Name: j.steps[i].Name, Status: StepDone}
		switch {
		case j.ran[i]:
			r.Steps[i].Status, r.Steps[i].Need = StepRan, j.needs[i]
		case need != lockfile.Done:
			r.Steps[i].Status, r.Steps[i].Need, j.needs[i] = StepPending, need, need
		}
	}
	owed := func(step string) bool { return j.index(step) >= 0 && decision.Needs[j.index(step)] != lockfile.Done }
	switch turn := seen.Turn; {
	case turn.Open != nil && turn.Alive:
		j.setStep(j.index(turn.Open.Step), StepRunning)
	case turn.Open != nil && (!turn.Open.Lock.Repeatable || owed(turn.Open.Step)):
		j.setStep(j.index(turn.Open.Step), StepInterrupted)
	case turn.Failure != nil && owed(turn.Failure.Step):
		j.setStep(j.index(turn.Failure.Step), StepFailed)
	}
	for _, name := range decision.OtherInputs {
		r.Warnings = append(r.Warnings, fmt.Sprintf("step %s ran with other inputs (vars, secrets or templates) than it has now, and does not run again", name))
	}
}

func (j *job) setStep(index int, status StepStatus) {
	if index >= 0 && j.result.Steps != nil {
		j.result.Steps[index].Status = status
	}
}
