package host

import (
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/runner"
)

// logFollower raises a step's output as events. It counts what it has raised, so
// that after any break the log is picked up where it was left.
type logFollower struct {
	on     bool
	report *report

	attempt attemptID // zero if none is being followed
	cursor  runner.LogCursor
}

func (f *logFollower) Write(p []byte) (int, error) {
	if f.on {
		f.report.emit(outcome.Event{Kind: outcome.StepOutput, Step: f.attempt.step, Output: p})
	}
	return len(p), nil
}

// live returns where the output of the running step goes.
func (f *logFollower) live() *runner.LogCursor {
	f.cursor.To = f
	return &f.cursor
}

// turnTo starts on an attempt's log, unless that is being followed already.
func (f *logFollower) turnTo(attempt attemptID) {
	if f.attempt != attempt {
		f.attempt, f.cursor.Offset = attempt, 0
	}
}

// catchUp raises what is new in the log of an attempt that is being waited for.
func (f *logFollower) catchUp(host ledgerReader, attempt attemptID) error {
	if !f.on {
		return nil
	}
	if f.attempt.step != attempt.step { // else a retry has emptied the log
		if err := f.finish(host); err != nil {
			return err
		}
	}
	f.turnTo(attempt)
	_, err := host.CopyLog(attempt.step, f.live())
	return err
}

// finish raises the rest of the log of an attempt that has ended.
func (f *logFollower) finish(host ledgerReader) error {
	if !f.on || f.attempt.step == "" {
		return nil
	}
	if _, err := host.CopyLog(f.attempt.step, f.live()); err != nil {
		return err
	}
	f.turnTo(attemptID{})
	return nil
}
