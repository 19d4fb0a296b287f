package provision

import (
	"fmt"
	"time"

	"github.com/sub/sub/internal/parallel"
)

func announceRetry(h *hostRun, index int) {
	s, when := h.bound.steps[index], ""
	if s.RetryDelay > 0 {
		when = " in " + s.RetryDelay.String()
	}
	h.report.notice(fmt.Sprintf("trying step %s again%s (try %d of %d)", s.Name, when, h.attempts.tries[index]+1, s.Retries+1))
}

// pauseBeforeRetry waits out what is left of a step's RetryDelay, if it has failed in
// this run. The turn is kept, so nobody else tries the step meanwhile; for that, the
// runner must go on hearing from its operator. A request to stop gives errStopped.
func pauseBeforeRetry(h *hostRun, index int) error {
	delay := h.bound.steps[index].RetryDelay
	if delay == 0 || h.attempts.tries[index] == 0 {
		return nil
	}
	ctx, cancel := parallel.Until(h.stop.ctx, h.run.options.Stop, errStopped)
	defer cancel()
	for until := h.attempts.lastEnded.Add(delay); time.Now().Before(until); {
		if !parallel.Sleep(ctx, min(time.Until(until), h.run.silence/4)) {
			return errStopped
		}
		if err := h.conn.runner.Heartbeat(); err != nil {
			return err
		}
		h.conn.madeProgress()
	}
	return nil
}
