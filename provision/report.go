package provision

import (
	"fmt"
	"slices"
	"time"

	"github.com/sub/sub/lockfile"
)

// hostReport keeps one host's Result up to date, and raises its events.
type hostReport struct {
	Result
	steps []lockfile.Step
	raise func(Event)

	ran     map[int]bool          // the steps that succeeded in this run, by index
	needs   map[int]lockfile.Need // why each had to run, for once it has
	lasting []string              // the warnings that outlast a reading of the ledger
	changed bool                  // whether this run has changed the host
}

func newHostReport(host string, steps []lockfile.Step, raise func(Event)) *hostReport {
	return &hostReport{
		Result: Result{Host: host, Status: NotStarted}, steps: steps, raise: raise,
		ran: map[int]bool{}, needs: map[int]lockfile.Need{},
	}
}

func (r *hostReport) emit(event Event) {
	event.Host = r.Host
	r.raise(event)
}

func (r *hostReport) notice(text string) { r.emit(Event{Kind: Notice, Text: text}) }

// warn adds a warning that no later reading of the ledger takes back.
func (r *hostReport) warn(text string) {
	if !slices.Contains(r.lasting, text) {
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

// update shows the steps as a reading of the ledger has them.
func (r *hostReport) update(ledger *lockfile.Ledger, decision lockfile.Decision) {
	r.Generation, r.Marked, r.Steps, r.Warnings = ledger.Generation, ledger.Mark != nil, nil, slices.Clone(r.lasting)
	if decision.Reason == lockfile.OtherGeneration || decision.Reason == lockfile.Damaged {
		return
	}
	r.Steps = make([]StepResult, len(r.steps))
	for i, need := range decision.Needs {
		r.Steps[i] = StepResult{Name: r.steps[i].Name, Status: StepDone}
		switch {
		case r.ran[i]:
			r.Steps[i].Status, r.Steps[i].Need = StepRan, r.needs[i]
		case need != lockfile.Done:
			r.Steps[i].Status, r.Steps[i].Need, r.needs[i] = StepPending, need, need
		}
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
	for _, name := range decision.OtherInputs {
		r.Warnings = append(r.Warnings, fmt.Sprintf("step %s ran with other inputs (vars, secrets or templates) than it has now, and does not run again", name))
	}
}

// clock formats a time for a message.
func clock(t time.Time) string {
	if time.Since(t) > 12*time.Hour {
		return t.Local().Format("2006-01-02 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}
