package host

import (
	"errors"
	"fmt"
	"time"

	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// ErrReread has an operation start over from a fresh reading of the ledger.
var ErrReread = errors.New("read the ledger again")

var reconnectPauses = backoff.Pauses{First: 50 * time.Millisecond, Longest: 2 * time.Second}

// mostCutOffs is how many losses of one operation are put down to the reboots of jump hosts.
const mostCutOffs = 3

// connection keeps a runner on one host, and gets a new one when it is lost.
type connection struct {
	dial   func() (Runner, error)
	window time.Duration // how long a lost host is tried
	// reboots are the whole run's, and target is this host among them.
	reboots *remote.Reboots
	target  remote.Target
	stop    *stopGate
	report  *report
	// stepUnderWay is whether the host is worth waiting for after a request to stop.
	stepUnderWay func() bool

	runner Runner // nil between connections
	// stale is whether a step has changed what was fixed when the runner logged in.
	stale bool
	// answered is whether the host ever has. One that has not is not waited for.
	answered bool
	giveUpAt time.Time   // zero while the work makes progress
	reboot   *rebootWait // if set, it takes the place of window
	// rebooted is whether reboots has been told of one that it takes to be under way.
	rebooted bool
}

// madeProgress gives the next loss a whole window again.
func (c *connection) madeProgress() { c.giveUpAt = time.Time{} }

func (c *connection) hangUp() {
	if c.runner != nil {
		c.runner.Close()
		c.runner, c.stale = nil, false
	}
}

// keepTrying calls the operation with a runner, again and again, until it ends
// for some reason other than a lost turn or a connection that may come back.
func (c *connection) keepTrying(operation func() error) error {
	defer c.endReboot()
	for losses, cutOffs := 0, 0; ; {
		var err error
		if c.runner == nil {
			if c.runner, err = c.dial(); err != nil && !c.answered && c.stop.requested() {
				return operator.ErrStopped
			}
		}
		if err == nil {
			err = operation()
		}
		if errors.Is(err, ErrReread) || errors.Is(err, runner.ErrTurnLost) {
			continue
		}
		// The next dial waits for the jump host, however short the window, and whether or not this host has answered.
		if c.runner != nil && cutOffs < mostCutOffs && c.isCutOff(err) && !c.stop.requested() {
			c.hangUp()
			cutOffs++
			continue
		}
		loss := c.passingLoss(err)
		if loss == nil {
			return err
		}
		c.hangUp()
		if !c.stepUnderWay() && c.stop.requested() {
			return operator.ErrStopped
		}
		if c.giveUpAt.IsZero() {
			c.giveUpAt, losses = time.Now().Add(c.window), 0
			if c.window > 0 && c.reboot == nil {
				c.report.notice(fmt.Sprintf("%s; reconnecting for up to %s", loss.Message, c.window))
			}
		}
		if c.reboot != nil && c.reboot.overdue() {
			return c.reboot.notBack(err)
		} else if c.reboot == nil && !time.Now().Before(c.giveUpAt) {
			return err
		}
		if err := c.stop.sleep(loss.RetryAfter() + backoff.Jittered(reconnectPauses.After(losses))); err != nil {
			return err
		}
		losses++
	}
}

// isCutOff reports whether err may come of this run's reboot of a jump host.
func (c *connection) isCutOff(err error) bool {
	return outcome.AsProblem(err) == nil && c.reboots.MayHaveCutOff(c.target, err)
}

// beginReboot also has the hosts behind this one wait for it.
func (c *connection) beginReboot(wait *rebootWait) {
	c.reboot, c.rebooted = wait, true
	c.reboots.Begin(c.target, wait.deadline)
}

func (c *connection) endReboot() {
	if c.rebooted {
		c.reboots.End(c.target, c.reboot == nil)
		c.rebooted = false
	}
}

// passingLoss returns err if it is a failure of the connection that is worth waiting out.
func (c *connection) passingLoss(err error) *remote.Error {
	loss, ok := errors.AsType[*remote.Error](err)
	if !ok || !c.answered || outcome.AsProblem(err) != nil {
		return nil //nolint:nilerr // the result is a loss to wait out, not a failure of this function
	}
	// pam_nologin refuses logins until a boot is complete.
	if booting := c.reboot != nil && loss.Cause == remote.LoginRefused && loss.Jump == ""; booting || remote.Temporary(loss) {
		return loss
	}
	return nil
}
