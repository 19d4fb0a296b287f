package host

import (
	"fmt"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/provision/internal/operator"
)

func (h *Run) announceRetry(index int) {
	s, when := h.bound.Steps[index], ""
	if s.RetryDelay > 0 {
		when = " in " + s.RetryDelay.String()
	}
	h.report.notice(fmt.Sprintf("trying step %s again%s (try %d of %d)", s.Name, when, h.attempts.tries[index]+1, s.Retries+1))
}

// pauseBeforeRetry waits out what is left of a step's RetryDelay, if it has failed in
// this run. The turn is kept, so nobody else tries the step meanwhile; for that, the
// runner must go on hearing from its operator. A request to stop gives operator.ErrStopped.
func (h *Run) pauseBeforeRetry(index int) error {
	delay := h.bound.Steps[index].RetryDelay
	if delay == 0 || h.attempts.tries[index] == 0 {
		return nil
	}
	ctx, cancel := h.operator.UntilStopped(h.stop.ctx)
	defer cancel()
	for until := h.attempts.lastEnded.Add(delay); time.Now().Before(until); {
		if !parallel.Sleep(ctx, min(time.Until(until), h.operator.Heartbeat())) {
			return operator.ErrStopped
		}
		if err := h.conn.runner.Heartbeat(); err != nil {
			return err
		}
		h.conn.madeProgress()
	}
	return nil
}

func (h *Run) mayRetry(index int) bool {
	return index >= 0 && h.attempts.tries[index] <= h.bound.Steps[index].Retries && !h.stop.requested()
}
