// Package notes is what ledgers know of fleet steps, and what follows from that.
// It does no I/O.
//
// Notes are only ever added, and each says the same on every host, so any set of
// them can be merged. An attempt has a Here note on its machine, then a Begun note
// in every ledger, and at last a note of how it ended.
package notes

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sub/sub/lockfile"
)

// Kind is what a note says of an attempt.
type Kind string

// The kinds. Any other is a later release's, and ends no attempt.
const (
	Here      Kind = "here"      // this ledger is its machine's, so a rebuilt machine is gone
	Begun     Kind = "begun"     // it may start
	Barred    Kind = "barred"    // on its machine: it must not start, though it may have
	Finished  Kind = "finished"  // the step is done, for good
	Failed    Kind = "failed"    // the next run may try again
	Cancelled Kind = "cancelled" // it can no longer start, or an operator has said to try again
)

// Note is one file in a ledger's fleet/.
type Note struct {
	Kind Kind
	Step string
	// Attempt is a number, a hyphen, and something random.
	Attempt              string
	Generation, Checksum string
	// Machine is the host's name in the inventory of whoever made the attempt.
	Machine, Operator string
	Time              time.Time
	// Boot and Turn are the machine's boot and its last turn as it took a Here note. Other notes lack them.
	Boot string
	Turn int
}

// As returns another note of the same attempt.
func (n Note) As(kind Kind) Note {
	n.Kind, n.Boot, n.Turn = kind, "", 0
	return n
}

// On returns the note as a ledger is to have it.
func (n Note) On(ledger *lockfile.Ledger) Note {
	if n.Kind == Here {
		n.Boot, n.Turn = ledger.Boot, ledger.Turn.Number
	}
	return n
}

// Number returns that of the attempt, which counts from 1, or 0 if it has none.
func (n Note) Number() int {
	digits, _, _ := strings.Cut(n.Attempt, "-")
	number, _ := strconv.Atoi(digits)
	return number
}

// File returns the note's name in fleet/.
func (n Note) File() string { return n.Step + "." + n.Attempt + "." + string(n.Kind) }

// String returns the note's one line.
func (n Note) String() string {
	machine := ""
	if n.Boot != "" {
		machine = fmt.Sprintf(" boot=%s turn=%d", url.PathEscape(n.Boot), n.Turn)
	}
	return fmt.Sprintf("step=%s attempt=%s gen=%s checksum=%s machine=%s operator=%s time=%s%s note=%s",
		n.Step, n.Attempt, n.Generation, n.Checksum, url.PathEscape(n.Machine), url.PathEscape(n.Operator), lockfile.Timestamp(n.Time), machine, n.Kind)
}

// Parse reads a note's line. Its kind comes last, so a part of one does not parse.
func Parse(line string) (Note, error) {
	fields := map[string]string{}
	for field := range strings.FieldsSeq(line) {
		key, value, _ := strings.Cut(field, "=")
		fields[key], _ = url.PathUnescape(value) // what is needed is checked below
	}
	note := Note{
		Kind: Kind(fields["note"]), Step: fields["step"], Attempt: fields["attempt"], Generation: fields["gen"],
		Checksum: fields["checksum"], Machine: fields["machine"], Operator: fields["operator"], Boot: fields["boot"],
	}
	note.Turn, _ = strconv.Atoi(fields["turn"])             // 0, if it has none
	note.Time, _ = time.Parse(time.RFC3339, fields["time"]) // zero, if it has none
	for _, name := range []string{string(note.Kind), note.Step, note.Attempt, note.Generation, note.Checksum} {
		if !lockfile.ValidName(name) {
			return Note{}, fmt.Errorf("%.80q is no note", line)
		}
	}
	return note, nil
}
