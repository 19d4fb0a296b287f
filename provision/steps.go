package provision

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// attempt is a step for which the operator has given the word.
type attempt struct {
	index int
	name  string
	lock  lockfile.Lock
	// seen is whether the host has said that it started.
	seen bool
	// took is set once the script has exited 0 and its lock is written. It is a
	// success only when the next reply says that the lock is on disk.
	took time.Duration
	// closes is whether its success also ends the turn, which saves a round trip.
	closes bool
}

// runSteps takes a turn and runs the steps in it, up to a failure or a reboot.
func (j *job) runSteps(seen survey, decision lockfile.Decision, pending []int) error {
	if j.stopped() {
		return errStopped
	} else if len(pending) > 0 && j.withheld(pending[0]) != nil { // no turn for nothing
		return j.withheld(pending[0])
	}
	opening := j.newOpening(seen, decision.Claim)
	if len(pending) == 0 || len(j.steps[pending[0]].Files) > 0 {
		if err := j.takeTurn(opening); err != nil {
			return err
		}
	}

	var err error
	for _, index := range pending {
		_, locked := seen.Locks[j.steps[index].Name]
		if err = j.runWithRetries(opening, index, locked, index == pending[len(pending)-1]); err == nil && j.steps[index].Reboot {
			err = errAgain // the table knows what is owed
		}
		if err != nil {
			break
		}
	}
	if _, lost := errors.AsType[*remote.Error](err); lost || j.ctx.Err() != nil || !opening.taken {
		return err
	}
	// A failure stands even if the turn cannot be ended: the host has recorded it.
	if closing := j.flushing("end_turn", "closed"); closing != nil && (err == nil || j.attempt != nil) {
		return closing
	}
	return err
}

func (j *job) withheld(index int) error {
	step := j.history.Steps[index]
	if j.options.Withhold == nil || step.Repeatable || j.tries[index] > 0 {
		return nil
	}
	// Beyond the checksum, since a longer timeout or a mended validate may be the cure.
	given := j.steps[index]
	if !j.options.Withhold(j.host.Name, step.Name, fmt.Sprint(step.Checksum, step.Inputs, given.Timeout, given.Retries, given.Files)) {
		return nil
	}
	j.setStep(index, StepFailed)
	return &Problem{Fault: StepExited, Step: step.Name, Message: fmt.Sprintf("step %s failed before, and is not tried again until it changes", step.Name)}
}

func (j *job) mayRetry(index int) bool {
	return index >= 0 && j.tries[index] <= j.steps[index].Retries && !j.stopped()
}

func (j *job) runWithRetries(turn *opening, index int, locked, last bool) error {
	if err := j.withheld(index); err != nil {
		return err
	}
	for {
		failure, err := j.runStep(turn, index, locked, last)
		switch {
		case err != nil || failure == nil:
			return err
		case failure.Killed && !j.steps[index].Repeatable:
			return errAgain // the table words the refusal
		case failure.Killed || !j.mayRetry(index):
			return j.stepFailure(*failure)
		}
		locked = false
		j.notice("trying step %s again (try %d of %d)", failure.Step, j.tries[index]+1, j.steps[index].Retries+1)
	}
}

// flushing makes a request whose reply vouches for the previous step's lock.
func (j *job) flushing(request, expected string) error {
	if j.attempt == nil || !j.attempt.closes {
		if err := j.send(turnLibrary, request); err != nil {
			return err
		}
	}
	reply, body, err := j.hear()
	if err := j.expect(expected, reply, body, err); err != nil {
		return err
	}
	if j.attempt != nil {
		j.succeeded()
	}
	return nil
}

// runStep makes one attempt, in the turn, which it takes if that is yet to be
// done. It returns how the step failed, or nil.
func (j *job) runStep(turn *opening, index int, locked, last bool) (*lockfile.Failure, error) {
	s := j.steps[index]
	if len(s.Files) > 0 {
		if err := j.stageFiles(s); err != nil {
			return nil, err
		}
	}
	if err := j.protect(true); err != nil {
		return nil, err
	}
	lock := j.lockFor(index)
	start := "new"
	if locked {
		start = "again"
	}
	previous, next := j.attempt, &attempt{index: index, name: s.Name, lock: lock, closes: last && !j.options.Follow}
	if j.tries == nil {
		j.tries, j.ran = map[int]int{}, map[int]bool{}
	}
	j.tries[index]++

	request := s.runRequest(start, remote.Quote(strings.Join(lock.Fields(), " ")), remote.Quote(j.env(s).Export()), j.options.Follow)
	if next.closes {
		request += " && end_turn"
	}
	if !turn.taken {
		j.opening, request = turn, turn.request+" && "+request
	}

	// From here on the step may be running, whatever becomes of the connection.
	j.attempt, j.unconfirmed = next, previous
	err := j.send(stepLibrary, request)
	if err == nil && j.opening != nil {
		err = j.hearOpening()
	}
	if err != nil {
		return nil, err
	}
	reply, body, err := j.hear()
	if err != nil {
		return nil, err
	}
	j.attempt, j.unconfirmed = previous, nil
	if reply.Word(0) != "started" {
		return nil, j.expect("started", reply, body, nil)
	}
	if previous != nil {
		j.succeeded()
	}
	j.attempt = next
	j.started()
	return j.awaitStep(s)
}

// started announces the attempt, once, and turns to its log.
func (j *job) started() {
	a := j.attempt
	if a.seen {
		return
	}
	a.seen, j.giveUpAt = true, time.Time{}
	j.emit(Event{Kind: StepBegan, Step: a.name})
	if id := attemptID(j.ownTurn, a.name, a.lock); j.output.attempt != id { // else it was followed while waiting
		j.output = logPlace{attempt: id, step: a.name}
	}
}

func howItFailed(failure lockfile.Failure) string {
	switch {
	case failure.Killed:
		return "interrupted"
	case failure.TimedOut:
		return "timed out"
	}
	return "failed"
}

func (j *job) lockFor(index int) lockfile.Lock {
	step := j.history.Steps[index]
	return lockfile.Lock{
		Checksum: step.Checksum, Inputs: step.Inputs, Repeatable: step.Repeatable, Reboot: step.Reboot,
		Started: time.Now(), Retry: j.tries[index], Operator: j.options.Operator, Commit: j.options.Commit, Committed: j.options.Committed,
	}
}

// runRequest spells the call of run_step. Its arguments are shell words already.
func (s *step) runRequest(start, fields, exports string, follow bool) string {
	timeout := strconv.FormatFloat(s.Timeout.Seconds(), 'f', -1, 64)
	following := "0"
	if follow {
		following = "1"
	}
	return strings.Join([]string{"run_step", s.Name, start, fields, remote.Quote(s.Script), timeout, following, exports, s.command()}, " ")
}

func (j *job) awaitStep(s *step) (*lockfile.Failure, error) {
	live := io.Discard
	if j.options.Follow {
		live = outputWriter{j}
	}
	reply, err := j.Receive(live)
	if err != nil {
		return nil, err
	}
	took := time.Since(j.attempt.lock.Started)
	if reply.Word(0) == "unrecorded" {
		return nil, j.unrecorded(s, reply.Number(1))
	}
	if err := j.finishOutput(); err != nil {
		return nil, err
	}
	switch word := reply.Word(0); word {
	case "finished":
		j.attempt.took = took
		return nil, nil //nolint:nilnil // no failure
	case "failed", "timeout", "killed":
		failure := &lockfile.Failure{Step: s.Name, Status: reply.Number(1), TimedOut: word == "timeout", Killed: word == "killed"}
		j.ended(howItFailed(*failure))
		return failure, nil
	}
	return nil, unexpected(reply, "")
}

// unrecorded explains a step that ended on a disk that then took no more writes.
func (j *job) unrecorded(s *step, status int) error {
	_, said, _ := j.hear() // without the cause, the rest is still worth saying
	problem := troubleWith("its result in "+j.stateDir, said)
	problem.Fault, problem.Step = StepUnrecorded, s.Name
	problem.Message = fmt.Sprintf("step %s exited with status %d, but %s", s.Name, status, problem.Message)
	if status != 0 {
		problem.Detail = j.logEnd(s.Name)
	}
	j.setStep(j.attempt.index, StepInterrupted)
	j.ended("not recorded")
	return problem
}

func (j *job) succeeded() {
	j.ran[j.attempt.index], j.changed, j.giveUpAt = true, true, time.Time{}
	j.setStep(j.attempt.index, StepRan)
	j.ended("")
}

func (j *job) ended(how string) {
	took := j.attempt.took
	if took == 0 {
		took = time.Since(j.attempt.lock.Started)
	}
	j.emit(Event{Kind: StepEnded, Step: j.attempt.name, Text: how, Took: took})
	j.attempt = nil
}

func (j *job) stepFailure(failure lockfile.Failure) *Problem {
	index := j.index(failure.Step)
	problem := &Problem{Fault: StepExited, Step: failure.Step, Detail: j.logEnd(failure.Step)}
	lastLine := problem.Detail[strings.LastIndexByte(problem.Detail, '\n')+1:]
	j.setStep(index, StepFailed)
	switch {
	case failure.Killed:
		j.setStep(index, StepInterrupted)
		problem.Fault, problem.Message = StepKilled, fmt.Sprintf("the repeatable step %s was interrupted", failure.Step)
	case failure.TimedOut && index >= 0 && j.steps[index].Timeout > 0:
		problem.Message = fmt.Sprintf("step %s timed out after %s", failure.Step, j.steps[index].Timeout)
	case failure.TimedOut:
		problem.Message = fmt.Sprintf("step %s timed out", failure.Step)
	case strings.HasPrefix(lastLine, "sub: ") && index >= 0 && len(j.steps[index].Files) > 0: // from install.sh, before the script
		problem.Message = "step " + failure.Step + strings.TrimPrefix(lastLine, "sub")
		problem.Detail = strings.TrimSpace(strings.TrimSuffix(problem.Detail, lastLine))
	default:
		problem.Message = fmt.Sprintf("step %s exited with status %d", failure.Step, failure.Status)
	}
	if tries := j.tries[index]; tries > 1 {
		problem.Message += fmt.Sprintf(" (try %d of %d)", tries, j.steps[index].Retries+1)
	}
	if reply, _, _ := j.ask(lookLibrary, "disk_full"); reply.Word(0) == "full" { // the failure stands if the host is lost
		problem.Message += ", and the disk is full (no space left) in " + j.stateDir
	}
	return problem
}
