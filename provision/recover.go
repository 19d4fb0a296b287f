package provision

import "github.com/sub/sub/lockfile"

// recover learns from the ledger what became of attempts that were lost from sight.
func (j *job) recover(seen survey) error {
	if j.opening != nil {
		if err := j.recoverOpening(seen); err != nil {
			return err
		}
	}
	if j.attempt == nil || seen.Turn.Number == j.ownTurn && seen.Turn.Alive {
		return nil
	}
	// A runner that was killed may have written a lock and never flushed it.
	if err := j.change(ledgerLibrary, "if sync 2>&1; then say flushed; else say trouble; fi", "flushed"); err != nil {
		return err
	}
	if previous, next := j.unconfirmed, j.attempt; previous != nil {
		j.attempt, j.unconfirmed = previous, nil
		j.account(seen)
		j.attempt = next
	}
	j.account(seen)
	return nil
}

// account ends the attempt as the ledger says it ended.
func (j *job) account(seen survey) {
	name, turn := j.attempt.name, &seen.Turn
	ours := turn.Number == j.ownTurn
	switch lock, locked := seen.Locks[name]; {
	case locked && lock.Turn == j.ownTurn:
		j.started()
		j.succeeded()
	case ours && turn.Open != nil && turn.Open.Step == name:
		turn.Failure = &lockfile.Failure{Step: name, Killed: true} // perhaps with its runner, or its host
		j.started()
		j.ended("interrupted")
	case ours && turn.Failure != nil && turn.Failure.Step == name && turn.Failure.Retry == j.attempt.lock.Retry:
		j.started()
		j.ended(howItFailed(*turn.Failure))
	case j.attempt.seen: // a later turn has the last word
		j.ended("did not finish")
	default:
		j.forgetAttempt()
	}
}

// forgetAttempt is for one whose word never reached a turn of this job's.
func (j *job) forgetAttempt() {
	j.tries[j.attempt.index]--
	j.attempt = nil
}
