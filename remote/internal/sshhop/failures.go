package sshhop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
)

// Phase is a part of a connection that comes before the login.
type Phase string

// The phases, as messages name them.
const (
	Connecting Phase = "connect"
	Handshake  Phase = "handshake"
)

// Words for a login that failed.
const (
	// APassword stands for a password in a list of what was offered.
	APassword = "a password"
	// TooManyKeys is what sshd says as it hangs up after MaxAuthTries.
	TooManyKeys = "Too many authentication failures"

	TooManyKeysNote = "the server hung up after that many keys; name the right one, and set IdentitiesOnly"
	NoTerminalNote  = "a password might do, but there is no terminal to ask on"
)

// Failed describes a phase that failed. It adds the address and port only where
// the hop's name does not show them. An address goes into Detail, so that hosts
// with the same trouble keep the same Message.
func (h *Hop) Failed(phase Phase, reason, printed string) *hosterr.Error {
	where, port := string(phase), "port "+h.Get("port")
	switch {
	case !strings.EqualFold(h.Target.Host, h.Hostname):
		printed = strings.TrimSpace(h.Hostname + " " + port + "\n" + printed)
	case h.Target.Port == 0 && phase == Connecting:
		where += " to " + port
	case h.Target.Port == 0:
		where += " on " + port
	}
	return &hosterr.Error{Cause: hosterr.NoConnection, Message: where + ": " + reason, Detail: printed}
}

// Dropped describes a connection that the server closed before the login.
func (h *Hop) Dropped(printed string) *hosterr.Error {
	failure := h.Failed(Handshake, "the server keeps closing the connection, as sshd does beyond MaxStartups, "+
		"or while this address has penalties for failed logins or probes (PerSourcePenalties)", printed)
	hosterr.MarkDropped(failure)
	return failure
}

// NoCommonAlgorithm describes a server that offers no acceptable algorithm of one kind.
func (h *Hop) NoCommonAlgorithm(kind, offer string) *hosterr.Error {
	failure := h.Failed(Handshake, "no "+kind+" algorithm in common", "the server offers "+offer)
	failure.Cause = hosterr.NoAgreement
	return failure
}

// UnreachableFrom describes a hop to which a jump host could not connect.
func (h *Hop) UnreachableFrom(jump destination.Target, reason string) *hosterr.Error {
	return h.Failed(Connecting, "from jump host "+jump.String()+": "+reason, "")
}

// AddOldKey adds to a failure the FILE:LINE of the host key that was expected.
func (h *Hop) AddOldKey(failure *hosterr.Error, where string) {
	failure.Detail += "; the old key is at " + where
	if end := strings.LastIndexByte(where, ':'); end > 0 {
		failure.KnownIn = h.Path(sshconfig.EscapeTokens(where[:end]))
	}
}

// LoginCutShort describes a login that was neither accepted nor refused.
func (h *Hop) LoginCutShort(reason string, offered []string) *hosterr.Error {
	if len(offered) > 0 {
		reason += "; offered " + strings.Join(offered, ", ")
	}
	return markPassword(&hosterr.Error{Cause: hosterr.NoConnection, Message: "login as " + h.User() + ": " + reason}, offered)
}

// LoginCutOff describes a login that the server ended, with its last words.
func (h *Hop) LoginCutOff(offered []string, lastWords string) *hosterr.Error {
	failure := h.LoginCutShort("the server closed the connection", offered)
	failure.Detail = strings.TrimSpace(lastWords)
	hosterr.MarkCutOff(failure)
	return failure
}

// LoginRefused describes a login in which the server took none of what was offered.
func (h *Hop) LoginRefused(offered []string, methods string, notes []string) *hosterr.Error {
	message := fmt.Sprintf("login as %s was refused: offered %s; the server accepts %s",
		h.User(), cmp.Or(strings.Join(offered, ", "), "no key"), cmp.Or(methods, "nothing more"))
	return markPassword(&hosterr.Error{Cause: hosterr.LoginRefused, Message: message, Detail: strings.Join(notes, "\n")}, offered)
}

func markPassword(failure *hosterr.Error, offered []string) *hosterr.Error {
	if slices.Contains(offered, APassword) {
		hosterr.MarkPasswordSent(failure)
	}
	return failure
}

// KeyLocked describes a login for which the right key could not be opened.
func (h *Hop) KeyLocked(why error) *hosterr.Error {
	return &hosterr.Error{Cause: hosterr.KeyLocked, Message: fmt.Sprintf("login as %s: %v", h.User(), why)}
}

// KeyNeedsPassphrase is the reason to give to KeyLocked if no passphrase opened the key.
func KeyNeedsPassphrase(key string) error {
	return fmt.Errorf("the key %s needs a passphrase", key)
}

// NoProxyCommand describes a ProxyCommand that cannot be run. The fault is on this
// side, and says nothing about the host.
func NoProxyCommand(printed string) *hosterr.Error {
	return &hosterr.Error{Cause: hosterr.BadConfig, Message: "ProxyCommand cannot be run", Detail: printed}
}
