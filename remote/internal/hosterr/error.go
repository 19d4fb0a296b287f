// Package hosterr is the error of a host that cannot be reached or used, and the
// rules for when to try again. Package remote exports its types, so their fields
// and methods are part of the Go API.
package hosterr

import (
	"errors"
	"time"
)

// Cause says why a host could not be used, in the terms that decide what to do
// about it.
type Cause int

// The causes of an Error.
const (
	BadConfig          Cause = iota + 1 // ssh's config cannot be used
	NoConnection                        // nothing answered, or not in time
	NoAgreement                         // no algorithm in common
	UnknownKey                          // the host is not in known_hosts
	ChangedKey                          // known_hosts has another key for it
	RejectedKey                         // its key is revoked or too weak
	LoginRefused                        // no key or password was accepted
	KeyLocked                           // the key that fits needs a passphrase
	NoShell                             // the login worked, and sh did not start
	SudoPasswordNeeded                  // sudo asked, and there is no password
	SudoPasswordWrong                   // sudo asked again
	SudoMissing                         // the host has no such program
	SudoRefused                         // sudo or doas ended without a shell
	Lost                                // a working connection ended
	AddressRefused                      // the host's address is not among those allowed
)

// Error is a failure to reach a host, or to stay connected to it.
type Error struct {
	Cause Cause
	// Target is the host that was asked for, as ssh takes it on its command line.
	Target string
	// Jump is the jump host at fault; it is empty if the target itself is.
	Jump string
	// Message names the phase that failed. It leaves out the target's name, so
	// that hosts with the same trouble have the same message.
	Message string
	// Detail is what is particular to this host, such as a fingerprint, or
	// what its programs printed.
	Detail string
	// KnownAs is the name under which a host's key was looked up, and KnownIn
	// the file that has another key for it.
	KnownAs, KnownIn string
	// Waited is how long the host was waited for, if that wait ran out.
	Waited time.Duration

	passwordSent, dropped, cutOff bool // set by the Mark functions
}

func (e *Error) Error() string {
	text := e.Message
	if e.Jump != "" {
		text = "jump host " + e.Jump + ": " + text
	}
	if e.Detail != "" {
		text += "\n" + e.Detail
	}
	return text
}

// Temporary reports whether err may go away by itself, so that trying again
// makes sense and locks nobody out.
func Temporary(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && (failure.Cause == NoConnection || failure.Cause == Lost || failure.Cause == NoShell)
}

// refusalPenalty is what sshd's PerSourcePenalties adds for a refused login. Logins
// that come faster add up, until the server drops every connection from the address.
const refusalPenalty = 5 * time.Second

// RetryAfter returns how long to wait, at least, before logging in again.
func (e *Error) RetryAfter() time.Duration {
	if e.Cause == LoginRefused || e.cutOff {
		return refusalPenalty
	}
	return 0
}

// SudoFailed reports whether the login worked, and sudo or doas gave no root shell.
func (e *Error) SudoFailed() bool {
	return SudoPasswordNeeded <= e.Cause && e.Cause <= SudoRefused
}

// AtJump returns err as the fault of a jump host, unless it already names an
// earlier one.
func AtJump(err error, jump string) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Jump != "" {
		return err
	}
	atFault := *failure
	atFault.Jump, atFault.dropped = jump, false
	return &atFault
}

// MayBeBooting reports whether a machine that is still starting could explain err.
// It is false once a password has failed, since repeating that could lock the account.
func MayBeBooting(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && !failure.passwordSent && (Temporary(failure) || failure.Cause == LoginRefused)
}

// MarkPasswordSent records that the login that failed had sent a password.
func MarkPasswordSent(failure *Error) { failure.passwordSent = true }

// MarkCutOff records that the server ended the login, as sshd does when PAM bars the account.
func MarkCutOff(failure *Error) { failure.cutOff = true }

// MarkDropped records that the server closed the connection before the login, as
// sshd does when too many arrive at once.
func MarkDropped(failure *Error) { failure.dropped = true }

// Dropped reports whether MarkDropped was called on the failure.
func Dropped(failure *Error) bool { return failure.dropped }
