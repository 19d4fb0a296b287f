package host

import (
	"errors"
	"strings"
)

var errLedgerLeft = errors.New("the login has another home, or sees other mounts")

// logInAfresh lets later steps see the groups, limits and environment that an
// earlier one has set. The old login is kept unless the new one works: the step
// may have shut this account out.
func (h *Run) logInAfresh() {
	h.conn.stale = false
	if h.stop.requested() {
		return
	}
	fresh, err := h.options.DialUnattended(h.stop.ctx, h.bound.Host.Target)
	if err == nil {
		if err = h.checkSameLedger(fresh); err != nil {
			fresh.Close()
		}
	}
	if errors.Is(err, errLedgerLeft) {
		h.report.warn("a new login does not find the ledger in " + h.bound.Spec.StateDir + ", so the run went on in the old one; " +
			"before the next run, move the ledger or give its full path in state_dir")
		return
	} else if err != nil {
		why, _, _ := strings.Cut(err.Error(), "\n")
		h.report.warn("a step changed accounts, limits or the login environment, and a new login failed, so the run went on in the old one: " + why)
		return
	}
	h.conn.hangUp()
	h.conn.runner = fresh
}

func (h *Run) checkSameLedger(fresh Runner) error {
	ledger, err := fresh.ReadLedger()
	if err == nil && (ledger.Damage != nil || ledger.Turn.Number < h.attempts.ownTurn) {
		return errLedgerLeft
	}
	return err
}
