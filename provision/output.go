package provision

import (
	"fmt"

	"github.com/sub/sub/lockfile"
)

// logPlace is how much of which attempt's log has been passed on.
type logPlace struct {
	attempt string
	step    string
	offset  int
}

// attemptID tells one start of a step from another.
func attemptID(turn int, step string, lock lockfile.Lock) string {
	return fmt.Sprintf("%d %s %d %d", turn, step, lock.Started.Unix(), lock.Retry)
}

// outputWriter raises a step's output as events, and counts it, so that after
// any break the log can be picked up where it was left.
type outputWriter struct{ *job }

func (w outputWriter) Write(p []byte) (int, error) {
	w.output.offset += len(p)
	w.emit(Event{Kind: StepOutput, Step: w.output.step, Output: p})
	return len(p), nil
}

// passOutput raises what is new in the log of a step that is being waited for.
func (j *job) passOutput(step, attempt string) error {
	if !j.options.Follow {
		return nil
	}
	if j.output.attempt != attempt {
		if j.output.step != step { // else a retry has emptied the log
			if err := j.finishOutput(); err != nil {
				return err
			}
		}
		j.output = logPlace{attempt: attempt, step: step}
	}
	_, _, err := j.copyLog(step, j.output.offset, outputWriter{j})
	return err
}

// finishOutput raises the rest of the log of a step that has ended.
func (j *job) finishOutput() error {
	if !j.options.Follow || j.output.step == "" {
		return nil
	}
	if _, _, err := j.copyLog(j.output.step, j.output.offset, outputWriter{j}); err != nil {
		return err
	}
	j.output = logPlace{}
	return nil
}
