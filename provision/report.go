package provision

import (
	"slices"
	"time"

	"github.com/sub/sub/lockfile"
)

// hostReport keeps one host's Result up to date, and raises its events.
type hostReport struct {
	Result
	steps []lockfile.Step
	specs []*step // of the same steps
	raise func(Event)

	ran      map[int]bool          // the steps that succeeded in this run, by index
	needs    map[int]lockfile.Need // why each had to run, for once it has
	lasting  []string              // the warnings that outlast a reading of the ledger
	changed  bool                  // whether this run has changed the host
	outlooks map[int]StepResult    // what has been found out about the steps that are decided late
}

func newHostReport(host string, steps []lockfile.Step, raise func(Event)) *hostReport {
	return &hostReport{
		Result: Result{Host: host, Status: NotStarted}, steps: steps, raise: raise,
		ran: map[int]bool{}, needs: map[int]lockfile.Need{}, outlooks: map[int]StepResult{},
	}
}

func (r *hostReport) emit(event Event) {
	event.Host = r.Host
	r.raise(event)
}

func (r *hostReport) notice(text string) { r.emit(Event{Kind: Notice, Text: text}) }

// warn adds a warning that no later reading of the ledger takes back.
func (r *hostReport) warn(text string) {
	if text != "" && !slices.Contains(r.lasting, text) {
		r.lasting, r.Warnings = append(r.lasting, text), append(r.Warnings, text)
	}
}

func (r *hostReport) set(status Status, note string) { r.Status, r.Note = status, note }

// setStep does nothing for a step that is not in the file.
func (r *hostReport) setStep(name string, status StepStatus) {
	if i := slices.IndexFunc(r.Steps, func(s StepResult) bool { return s.Name == name }); i >= 0 {
		r.Steps[i].Status = status
	}
}

// settled is told of a step that leaves nothing to resolve.
func (r *hostReport) settled(name string) {
	if r.Unsettled.Step == name {
		r.Unsettled = Unsettled{}
	}
}

// update shows the steps as a reading of the ledger has them.
func (r *hostReport) update(ledger *lockfile.Ledger, decision lockfile.Decision) {
	r.Generation, r.Marked, r.Steps, r.Warnings = ledger.Generation, ledger.Mark != nil, nil, slices.Clone(r.lasting)
	if r.Unsettled = (Unsettled{}); decision.Reason == lockfile.OtherGeneration || decision.Reason == lockfile.Damaged {
		return
	}
	r.Steps = make([]StepResult, len(r.steps))
	for i, need := range decision.Needs {
		if need != lockfile.Done && !r.ran[i] {
			r.needs[i] = need
		}
		r.Steps[i] = r.describeStep(i, need, ledger.Locks[r.steps[i].Name])
	}
	toRun := func(name string) bool {
		i := slices.IndexFunc(r.steps, func(s lockfile.Step) bool { return s.Name == name })
		return i >= 0 && decision.Needs[i] != lockfile.Done
	}
	switch turn := ledger.Turn; {
	case turn.Open != nil && turn.Alive:
		r.setStep(turn.Open.Step, StepRunning)
	case turn.Open != nil && (!turn.Open.Lock.Repeatable || toRun(turn.Open.Step)):
		r.setStep(turn.Open.Step, StepInterrupted)
	case turn.Failure != nil && toRun(turn.Failure.Step):
		r.setStep(turn.Failure.Step, StepFailed)
	}
	switch turn := ledger.Turn; {
	case turn.Open != nil && (turn.Alive || !turn.Open.Lock.Repeatable):
		r.Unsettled = unsettled(*turn.Open)
	case turn.Failure != nil && !turn.Failure.Killed && toRun(turn.Failure.Step):
		r.Unsettled = Unsettled{Step: turn.Failure.Step, Turn: turn.Number}
	}
	r.warnOfOnceSteps(ledger, decision)
}

func (r *hostReport) describeStep(i int, need lockfile.Need, lock lockfile.Lock) StepResult {
	step, outlook := r.steps[i], r.outlooks[i]
	switch done := need == lockfile.Done; {
	case r.ran[i]:
		return StepResult{Name: step.Name, Status: StepRan, Need: r.needs[i]}
	case step.Skipped && step.Repeatable:
		return StepResult{Name: step.Name, Status: StepSkipped}
	case step.Skipped && !done, lock.Skipped && done:
		return StepResult{Name: step.Name, Status: StepSkipped, Need: r.needs[i]}
	case done && lock.Elsewhere:
		return StepResult{Name: step.Name, Status: StepDone, Need: r.needs[i]}
	case done:
		return StepResult{Name: step.Name, Status: StepDone}
	case outlook.Status == StepDone:
		return StepResult{Name: step.Name, Status: StepDone, Need: need, Note: outlook.Note}
	}
	outlook.Name, outlook.Status, outlook.Need = step.Name, StepPending, need
	if other := step.RanAs(lock); other != "" && outlook.Note == "" {
		outlook.Note = "it ran with SUB_HOST=" + other
	}
	outlook.Uncertain = outlook.Uncertain || need == lockfile.Unknown
	return outlook
}

// clock formats a time for a message.
func clock(t time.Time) string {
	if time.Since(t) > 12*time.Hour {
		return t.Local().Format("2006-01-02 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}
