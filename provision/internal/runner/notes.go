package runner

import (
	"strings"

	"github.com/sub/sub/provision/internal/notes"
)

// ReadNotes returns all that the ledger has of fleet steps. One that cannot be
// read is an error, since it may say that a step has run.
func (r *Runner) ReadNotes() ([]notes.Note, error) {
	if err := r.send("read_notes", notesLibrary); err != nil {
		return nil, err
	}
	got, err := r.receiveWhole()
	if err != nil {
		return nil, err
	} else if got.kind != "notes" {
		return nil, &Error{Cause: NoAccess, Message: "not all of " + r.stateDir + "/fleet can be read"}
	}
	var all []notes.Note
	for line := range strings.Lines(got.body) {
		note, err := notes.Parse(line)
		if err != nil {
			return nil, &Error{Message: "a note in " + r.stateDir + "/fleet is damaged", Detail: err.Error()}
		}
		all = append(all, note)
	}
	if len(all) != got.number("count") {
		return nil, &Error{Message: "a note in " + r.stateDir + "/fleet is damaged", Detail: "each file there must hold one line"}
	}
	return all, nil
}

// AddNotes puts notes on disk, in order. It takes no turn.
func (r *Runner) AddNotes(added ...notes.Note) error {
	var args []string
	for _, note := range added {
		args = append(args, note.File(), note.String())
	}
	return r.change(call("add_notes", args...), notesLibrary, "noted")
}

// CancelAttempt bars and then cancels an attempt, under a turn on its machine.
func (r *Runner) CancelAttempt(turn TurnRequest, attempt notes.Note) error {
	barred, cancelled := attempt.As(notes.Barred), attempt.As(notes.Cancelled)
	return r.change(turn.call("cancel_attempt", "", turn.TornLock, barred.File(), barred.String(), cancelled.File(), cancelled.String()), notesLibrary, "closed")
}
