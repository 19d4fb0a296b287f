package provision

// converger brings one host up to the file.
type converger struct {
	host  *hostRun
	lease *rolloutLease // in a rollout
}

// converge is the whole of "sub provision" for a host.
func (c *converger) converge() error {
	h := c.host
	if h.conn.stale {
		logInAfresh(h)
	}
	state, err := h.awaitProceed()
	if err != nil {
		return err
	}
	if state.decision.Reboot != "" {
		return reboot(h, state)
	}
	h.conn.reboot = nil
	if c.lease != nil {
		if err := c.lease.ensure(state); err != nil {
			return err
		}
	}
	if state, err = findDrift(h, state); err != nil {
		return err
	}
	if pending := h.pending(state); len(pending) > 0 || state.decision.Claim || state.Litter {
		if err := runTurn(h, state, pending); err != nil {
			return err
		}
	}
	h.report.Status = OK
	if h.report.changed {
		h.report.Status = Changed
	}
	return nil
}
