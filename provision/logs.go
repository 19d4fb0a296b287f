package provision

import (
	"context"
	"fmt"
	"io"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/runner"
)

// Log is one that is about to be copied.
type Log struct {
	Host, Step string
	// Task is the one that the step is of, or zero.
	Task lockfile.Task
	// Needs has the marks of the secrets that it may hold.
	Needs []mask.Mark
}

// InputMarks returns the marks of all that each step is given on each host, as they are today.
func (e *Engine) InputMarks() (marks []mask.Mark) {
	for _, bound := range e.hosts {
		marks = append(marks, bound.InputMarks()...)
	}
	return marks
}

// Logs copies a step's output from each host to the writer that open returns
// for it: the latest of that name, whether it is the file's own or a task's, and with no step
// the latest of all. Either field of among, if set, chooses only from such tasks. A host
// without such a log is Pending. After a lost connection open is called again,
// and the copy goes on where it was.
func (e *Engine) Logs(ctx context.Context, step string, among lockfile.Task, open func(Log) io.Writer) []Result {
	r := e.newRun()
	defer r.close()
	return r.eachHost(ctx, func(h *host.Run) func() error { return (&logCopier{run: h, step: step, among: among, open: open}).copy })
}

// logCopier copies one log from one host.
type logCopier struct {
	run  *host.Run
	step string
	open func(Log) io.Writer

	among lockfile.Task
	// task has the log, once that has been looked for.
	task   *lockfile.Task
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
	if state, err = c.enterTask(state); err != nil {
		return err
	} else if c.task.IsZero() && !c.among.IsZero() {
		h.SetStatus(Pending, "no such task has a log of that here")
		return nil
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
	needs, err := h.LogNeeds(c.step)
	if err != nil {
		return err
	}
	c.cursor.To = c.open(Log{Host: h.Bound().Host.Name, Step: c.step, Task: *c.task, Needs: needs})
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

// enterTask goes on to the ledger of the task that has the log, if one has.
func (c *logCopier) enterTask(outer host.Reading) (host.Reading, error) {
	login := c.run.Runner()
	if c.task == nil {
		task, err := login.FindLog(c.step, c.among)
		if err != nil {
			return outer, err
		}
		c.task = &task
	}
	if c.task.IsZero() {
		return outer, nil
	}
	login.EnterTask(*c.task, outer.Generation)
	return c.run.ReadLedger()
}
