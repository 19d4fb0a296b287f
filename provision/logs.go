package provision

import (
	"context"
	"fmt"
	"io"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/runner"
)

// Logs copies a step's output from each host to the writer that open returns
// for it. With no step, it is the one that began last on that host. A host
// without such a log is Pending. After a lost connection open is called again,
// and the copy goes on where it was.
func (e *Engine) Logs(ctx context.Context, step string, open func(host, step string) io.Writer) []Result {
	r := e.newRun()
	defer r.close()
	return r.eachHost(ctx, func(h *host.Run) func() error { return (&logCopier{run: h, step: step, open: open}).copy })
}

// logCopier copies one log from one host.
type logCopier struct {
	run  *host.Run
	step string
	open func(host, step string) io.Writer

	cursor runner.LogCursor
}

func (c *logCopier) copy() error {
	h := c.run
	state, err := h.ReadLedger()
	if err != nil {
		return err
	} else if state.Decision.Reason == lockfile.OtherGeneration || state.Damage != nil && state.Damage.Unreadable {
		return h.Decline(state)
	}
	if c.step == "" {
		if c.step, err = h.Runner().LatestStep(); err != nil {
			return err
		}
	}
	if !lockfile.ValidName(c.step) {
		h.SetStatus(Pending, "no step has run here")
		return nil
	}
	c.cursor.To = c.open(h.Bound().Host.Name, c.step)
	exists, err := h.Runner().CopyLog(c.step, &c.cursor)
	switch {
	case err != nil:
		return err
	case exists:
		h.SetStatus(OK, "")
	case state.Locks[c.step].Adopted:
		h.SetStatus(Pending, fmt.Sprintf("step %s was adopted here, so it has no log", c.step))
	case state.Locks[c.step].Skipped:
		h.SetStatus(Pending, fmt.Sprintf("step %s was skipped here, so it has no log", c.step))
	case state.Locks[c.step].Elsewhere:
		h.SetStatus(Pending, fmt.Sprintf("step %s ran on another host, which has its log", c.step))
	default:
		h.SetStatus(Pending, fmt.Sprintf("step %s has no log here", c.step))
	}
	return nil
}
