package provision

// converger brings one host up to the file.
type converger struct {
	host  *hostRun
	lease *rolloutLease // in a rollout
}

func (c *converger) perform() {
	c.host.perform(c.converge)
	c.host.seat.concludeAttempt()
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
	if err := h.seat.review(state); err != nil {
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
	} else if err := findFailures(h, state); err != nil {
		return err
	}
	pending := h.pending(state)
	if h.needsDroppedVars(pending) {
		return errReread
	}
	h.seat.advance(state, pending)
	ready, gate := h.seat.split(state, pending)
	turnNeeded := len(ready) > 0 || state.decision.Claim || state.Litter && gate < 0
	if turnNeeded {
		if err := runTurn(h, state, ready); err != nil {
			return err
		}
	}
	if h.probed = max(h.probed, gate); gate >= 0 && turnNeeded {
		return errReread
	} else if gate >= 0 {
		return h.seat.arrive(state, gate)
	}
	h.report.Status = OK
	if h.report.changed {
		h.report.Status = Changed
	}
	return nil
}
