package provision

import (
	"cmp"
	"strings"
)

// opening is the taking of a turn for steps, until it is known who won it. If
// the first step has no files, one request does both, which saves a round trip.
type opening struct {
	request string
	turn    int
	claims  bool
	taken   bool
}

func (j *job) newOpening(seen survey, claims bool) *opening {
	generation := ""
	if claims {
		generation = j.spec.Generation
	}
	request := call("begin_turn", j.turnArgs(seen, "", generation, seen.TornLock)...)
	return &opening{request: request, turn: seen.Turn.Number + 1, claims: claims}
}

// takeTurn takes one by itself.
func (j *job) takeTurn(o *opening) error {
	err := j.change(stepLibrary, o.request, "took")
	if err == nil {
		j.won(o)
	}
	return err
}

func (j *job) won(o *opening) {
	o.taken = true
	j.ownTurn, j.result.Generation, j.changed = o.turn, j.spec.Generation, j.changed || o.claims
}

// hearOpening reads the reply to an opening that went with a step. If there is
// none, both stay open, for recoverOpening.
func (j *job) hearOpening() error {
	reply, body, err := j.hear()
	if err != nil {
		return err
	}
	err = j.expect("took", reply, body, nil)
	j.settleOpening(err == nil)
	return err
}

func (j *job) settleOpening(won bool) {
	if won {
		j.won(j.opening)
	} else {
		j.forgetAttempt()
		_ = j.protect(false) // a request to stop is heeded at the next wait or step
	}
	j.opening = nil
}

// recoverOpening learns who won a turn whose reply was lost.
func (j *job) recoverOpening(seen survey) error {
	if seen.Turn.Number == j.opening.turn-1 && seen.Damage == nil {
		// The request may yet get through, and start the step behind this job's
		// back. It cannot once the turn is taken.
		err := j.change(stepLibrary, j.newOpening(seen, false).request, "took")
		if err == nil {
			j.settleOpening(false)
			err = j.change(turnLibrary, "end_turn", "closed")
		}
		return cmp.Or(err, errAgain)
	}
	_, holder, err := j.ask(lookLibrary, call("turn_holder", j.opening.turn))
	if err == nil {
		j.settleOpening(strings.HasSuffix(holder, " "+j.run))
	}
	return err
}
