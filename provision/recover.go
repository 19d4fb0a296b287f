package provision

import "cmp"

// recoverAttempts learns from the ledger what became of the start commands whose
// replies were lost with a connection.
func recoverAttempts(h *hostRun, state reading) error {
	if h.attempts.askedTurn != nil {
		if err := recoverTurn(h, state); err != nil {
			return err
		}
	}
	if !h.attempts.underWay() || state.Turn.Number == h.attempts.ownTurn && state.Turn.Alive {
		return nil
	}
	// A runner that was killed may have written a lock and never flushed it.
	if err := h.conn.runner.FlushAll(); err != nil {
		return err
	}
	h.attempts.settleFrom(state.Ledger.Ledger)
	return nil
}

// recoverTurn learns who won the turn that went with a start command.
func recoverTurn(h *hostRun, state reading) error {
	asked := h.attempts.askedTurn.Number
	if state.Turn.Number == asked-1 && state.Damage == nil {
		// The command may yet get through, and start the step unseen. It cannot
		// once its turn is taken, so that turn is spent on nothing.
		err := h.conn.runner.BeginTurn(h.nextTurn(state))
		if err == nil {
			answerTurn(h, false)
			err = h.conn.runner.EndTurn()
		}
		return cmp.Or(err, errReread)
	}
	winner, err := h.conn.runner.TurnRun(asked)
	if err == nil {
		answerTurn(h, winner == h.run.id)
	}
	return err
}

func answerTurn(h *hostRun, won bool) {
	h.attempts.turnAnswered(won)
	if !won {
		_ = h.stop.protect(false) // a request to stop is heeded at the next wait or step
	}
}
