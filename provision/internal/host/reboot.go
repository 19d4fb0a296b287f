package host

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
)

// rebootWait is a reboot that is owed, from the moment that a run sets out on it.
type rebootWait struct {
	timeout  time.Duration
	deadline time.Time
	askedIn  string // the boot that has been asked to end, once one has
}

func (w *rebootWait) overdue() bool { return time.Now().After(w.deadline) }

func (w *rebootWait) notBack(cause error) error {
	return &outcome.Problem{Fault: outcome.RebootFailed, Message: fmt.Sprintf("the host is not back %s after its reboot", w.timeout), Detail: cause.Error()}
}

// reboot asks once for the reboot that is owed, and then waits. The request
// travels on the connection that saw the old boot, so it cannot hit the new one.
func (h *Run) reboot(state Reading) error {
	if err := h.stop.protect(false); err != nil {
		return err
	}
	step, wait := state.Decision.Reboot, h.conn.reboot
	if wait == nil || wait.askedIn != "" && !lockfile.SameBoot(wait.askedIn, state.Boot) {
		wait = &rebootWait{timeout: h.bound.Spec.RebootTimeout, deadline: time.Now().Add(h.bound.Spec.RebootTimeout)}
		h.conn.beginReboot(wait)
		h.report.changed = true
		h.report.notice(fmt.Sprintf("rebooting after step %s; waiting up to %s", step, wait.timeout))
	}
	if wait.overdue() {
		return &outcome.Problem{Fault: outcome.RebootFailed, Message: fmt.Sprintf("the host has not rebooted %s after it was asked to", wait.timeout)}
	}
	if wait.askedIn != "" {
		return cmp.Or(h.stop.sleep(time.Second/2), ErrReread)
	}

	if err := h.operator.MayStart(); err != nil {
		return err
	}
	hung := time.AfterFunc(time.Until(wait.deadline), h.conn.runner.Close)
	defer hung.Stop()
	if err := h.conn.runner.Reboot(h.bound.Spec.RebootCommand); err != nil {
		return err
	}
	wait.askedIn = state.Boot
	status, output, err := h.conn.runner.AwaitRebootCommand()
	if err == nil && status > 0 && status <= 128 { // above that, the shutdown ended it
		return &outcome.Problem{Fault: outcome.RebootFailed, Step: step, Message: fmt.Sprintf("the reboot command exited with status %d", status), Detail: mask.Quoted(output).Sealed()}
	}
	return cmp.Or(err, ErrReread)
}
