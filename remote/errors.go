package remote

import "github.com/sub/sub/remote/internal/hosterr"

// Error is a failure to reach a host, or to stay connected to it. Its fields are:
//
//	Cause    Cause          what kind of failure it is
//	Target   string         the host that was asked for, as on ssh's command line
//	Jump     string         the jump host at fault; empty if the target itself is
//	Message  string         the phase that failed; the same for hosts with the same trouble
//	Detail   string         what is particular to this host, such as a fingerprint or output
//	KnownAs  string         the name under which the host's key was looked up
//	KnownIn  string         the file that has another key for it
//	Waited   time.Duration  how long the host was waited for, if that wait ran out
//
// Its method RetryAfter returns how long to wait, at least, before logging in again.
// SudoFailed reports whether the login worked, and sudo or doas gave no root shell.
type Error = hosterr.Error

// Cause says why a host could not be used, in the terms that decide what to do
// about it.
type Cause = hosterr.Cause

// The causes of an [Error].
const (
	BadConfig          Cause = hosterr.BadConfig          // ssh's config cannot be used
	NoConnection       Cause = hosterr.NoConnection       // nothing answered, or not in time
	NoAgreement        Cause = hosterr.NoAgreement        // no algorithm in common
	UnknownKey         Cause = hosterr.UnknownKey         // the host is not in known_hosts
	ChangedKey         Cause = hosterr.ChangedKey         // known_hosts has another key for it
	RejectedKey        Cause = hosterr.RejectedKey        // its key is revoked or too weak
	LoginRefused       Cause = hosterr.LoginRefused       // no key or password was accepted
	KeyLocked          Cause = hosterr.KeyLocked          // the key that fits needs a passphrase
	NoShell            Cause = hosterr.NoShell            // the login worked, and sh did not start
	SudoPasswordNeeded Cause = hosterr.SudoPasswordNeeded // sudo asked, and there is no password
	SudoPasswordWrong  Cause = hosterr.SudoPasswordWrong  // sudo asked again
	SudoMissing        Cause = hosterr.SudoMissing        // the host has no such program
	SudoRefused        Cause = hosterr.SudoRefused        // sudo or doas ended without a shell
	Lost               Cause = hosterr.Lost               // a working connection ended
	AddressRefused     Cause = hosterr.AddressRefused     // Options.AllowAddress does not allow where the host is
)

// Temporary reports whether err may go away by itself, so that trying again
// makes sense and locks nobody out.
func Temporary(err error) bool { return hosterr.Temporary(err) }
