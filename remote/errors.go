package remote

import (
	"errors"
	"net"
	"slices"
	"strings"
	"syscall"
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
	AddressRefused                      // Options.AllowAddress does not allow where the host is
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
	// Waited is the limit of the Waiter that has given up on the host, if one has.
	Waited time.Duration

	passwordSent bool // in a login that failed
	dropped      bool // before login, as sshd does beyond MaxStartups
	cutOff       bool // by the server, in the login, as sshd does when PAM bars the account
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

// atJump returns err as the fault of a jump host, unless it already names an
// earlier one.
func atJump(err error, jump string) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Jump != "" {
		return err
	}
	atFault := *failure
	atFault.Jump, atFault.dropped = jump, false
	return &atFault
}

// The phases before the login.
const (
	connecting = "connect"
	handshake  = "handshake"
)

// failed describes a phase that failed. It adds the address and port only where
// the hop's name does not show them. An address goes into Detail, so that hosts
// with the same trouble keep the same Message.
func (s *settings) failed(phase, reason, printed string) *Error {
	switch port := "port " + s.Get("port"); {
	case !strings.EqualFold(s.Target.Host, s.Hostname):
		printed = strings.TrimSpace(s.Hostname + " " + port + "\n" + printed)
	case s.Target.Port == 0 && phase == connecting:
		phase += " to " + port
	case s.Target.Port == 0:
		phase += " on " + port
	}
	return &Error{Cause: NoConnection, Message: phase + ": " + reason, Detail: printed}
}

func (s *settings) dropped(printed string) *Error {
	failure := s.failed(handshake, "the server keeps closing the connection, as sshd does beyond MaxStartups, "+
		"or while this address has penalties for failed logins or probes (PerSourcePenalties)", printed)
	failure.dropped = true
	return failure
}

func (s *settings) noCommonAlgorithm(what, offer string) *Error {
	failure := s.failed(handshake, "no "+what+" algorithm in common", "the server offers "+offer)
	failure.Cause = NoAgreement
	return failure
}

func (s *settings) unreachableFrom(jump Target, reason string) *Error {
	return s.failed(connecting, "from jump host "+jump.String()+": "+reason, "")
}

// loginCutShort describes a login that was neither accepted nor refused.
func (s *settings) loginCutShort(reason string, offered []string) *Error {
	if len(offered) > 0 {
		reason += "; offered " + strings.Join(offered, ", ")
	}
	return &Error{Cause: NoConnection, Message: "login as " + s.Get("user") + ": " + reason, passwordSent: slices.Contains(offered, aPassword)}
}

// loginCutOff describes a login that the server ended, with its last words.
func (s *settings) loginCutOff(offered []string, said string) *Error {
	failure := s.loginCutShort(errHungUp.Error(), offered)
	failure.Detail, failure.cutOff = strings.TrimSpace(said), true
	return failure
}

// noProxyCommand is a fault on this side, which says nothing about the host.
func noProxyCommand(printed string) *Error {
	return &Error{Cause: BadConfig, Message: "ProxyCommand cannot be run", Detail: printed}
}

func connectionLost() *Error { return &Error{Cause: Lost, Message: "connection lost"} }

func silentTooLong(silence time.Duration) *Error {
	return &Error{Cause: Lost, Message: "connection lost: no answer for " + silence.String()}
}

func noAnswer(within time.Duration) string { return "no answer in " + within.String() }

// shortReason strips the addresses and the call names from a network error.
func shortReason(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "the name does not resolve"
		}
		return "the name lookup failed"
	}
	return strings.TrimPrefix(strings.TrimPrefix(err.Error(), "ssh: handshake failed: "), "ssh: ")
}
