package runner

import (
	"errors"
	"strings"
)

// ErrTurnLost means that somebody else took the turn that was asked for, and
// that nothing was changed.
var ErrTurnLost = errors.New("another runner took the turn")

// ErrUnready means that a step has not begun, since its Packed files could not be staged as
// they were. The turn goes on.
var ErrUnready = errors.New("the host is not as its files were packed for")

// Cause is why a host could not do what it was asked.
type Cause int

// The causes.
const (
	Other Cause = iota
	DiskFull
	ReadOnlyDisk
	NoAccess
	WritesLost
	LedgerGone
)

// Error is a request that reached the host, and failed there.
type Error struct {
	Cause Cause
	// Step is the one whose files or log are concerned, if any is.
	Step string
	// Message is one line, and Detail what the host said.
	Message, Detail string
}

func (e *Error) Error() string { return strings.TrimSuffix(e.Message+"\n"+e.Detail, "\n") }

// writeError explains a failed write by what a utility said of it, in the C locale.
func writeError(what, said string) *Error {
	for _, known := range []struct {
		words   string
		cause   Cause
		message string
	}{
		{"No space left", DiskFull, "the disk is full (no space left)"},
		{"uota exceeded", DiskFull, "the disk quota is full (no space left)"},
		{"Read-only file system", ReadOnlyDisk, "the file system is read-only"},
		{"Permission denied", NoAccess, "permission denied"},
	} {
		if strings.Contains(said, known.words) {
			return &Error{Cause: known.cause, Message: "cannot write " + what + ": " + known.message}
		}
	}
	return &Error{Message: "cannot write " + what, Detail: said}
}
