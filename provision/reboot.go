package provision

import (
	"context"
	"fmt"
	"time"

	"github.com/sub/sub/internal/parallel"
)

// reboot asks once for the reboot that is owed, and then waits. The request
// travels on the connection that saw the old boot, so it cannot hit the new one.
func (j *job) reboot(seen survey, step string) error {
	if err := j.protect(false); err != nil {
		return err
	}
	if j.rebootBy.IsZero() || j.rebootFrom != "" && j.rebootFrom != seen.Boot {
		j.rebootBy, j.rebootFrom, j.changed = time.Now().Add(j.spec.RebootTimeout), "", true
		j.notice("rebooting after step %s; waiting up to %s", step, j.spec.RebootTimeout)
	}
	if time.Now().After(j.rebootBy) {
		return j.rebootTimedOut(nil)
	}
	if j.rebootFrom == seen.Boot {
		if !parallel.Sleep(j.ctx, time.Second/2) {
			return context.Cause(j.ctx)
		}
		return errAgain
	}

	hung := time.AfterFunc(time.Until(j.rebootBy), j.Close)
	defer hung.Stop()
	if err := j.change(mendLibrary, call("ask_reboot", j.spec.RebootCommand), "asked"); err != nil {
		return err
	}
	j.rebootFrom = seen.Boot
	reply, said, err := j.hear()
	if err != nil {
		return err
	}
	if status := reply.Number(1); status > 0 && status <= 128 { // above that, the shutdown ended it
		return &Problem{Fault: RebootFailed, Step: step, Message: fmt.Sprintf("the reboot command exited with status %d", status), Detail: said}
	}
	return errAgain
}

func (j *job) rebootTimedOut(cause error) error {
	if cause == nil {
		return &Problem{Fault: RebootFailed, Message: fmt.Sprintf("the host has not rebooted %s after it was asked to", j.spec.RebootTimeout)}
	}
	return &Problem{Fault: RebootFailed, Message: fmt.Sprintf("the host is not back %s after its reboot", j.spec.RebootTimeout), Detail: cause.Error()}
}
