package provision

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

// Logs copies a step's output from each host to the writer that open returns
// for it. With no step, it is the one that began last on that host. A host
// without such a log is Pending. After a lost connection open is called again,
// and the copy goes on where it was.
func (e *Engine) Logs(ctx context.Context, step string, open func(host, step string) io.Writer) []Result {
	return e.newRun().eachHost(ctx, func(h *hostRun) { h.perform((&logCopier{host: h, step: step, open: open}).copy) })
}

// logCopier copies one log from one host.
type logCopier struct {
	host *hostRun
	step string
	open func(host, step string) io.Writer

	cursor runner.LogCursor
}

func (c *logCopier) copy() error {
	h := c.host
	state, err := h.readLedger()
	if err != nil {
		return err
	} else if state.decision.Reason == lockfile.OtherGeneration || state.Damage != nil && state.Damage.Unreadable {
		return decline(h, state)
	}
	if c.step == "" {
		if c.step, err = h.conn.runner.LatestStep(); err != nil {
			return err
		}
	}
	if !lockfile.ValidName(c.step) {
		h.report.set(Pending, "no step has run here")
		return nil
	}
	if c.cursor.To = io.Discard; c.open != nil {
		c.cursor.To = cmp.Or(c.open(h.report.Host, c.step), io.Discard)
	}
	exists, err := h.conn.runner.CopyLog(c.step, &c.cursor)
	switch {
	case err != nil:
		return err
	case exists:
		h.report.set(OK, "")
	case state.Locks[c.step].Adopted:
		h.report.set(Pending, fmt.Sprintf("step %s was adopted here, so it has no log", c.step))
	case state.Locks[c.step].Skipped:
		h.report.set(Pending, fmt.Sprintf("step %s was skipped here, so it has no log", c.step))
	case state.Locks[c.step].Elsewhere:
		h.report.set(Pending, fmt.Sprintf("step %s ran on another host, which has its log", c.step))
	default:
		h.report.set(Pending, fmt.Sprintf("step %s has no log here", c.step))
	}
	return nil
}
