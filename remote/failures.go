package remote

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/remote/internal/hosterr"
)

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
	hosterr.MarkDropped(failure)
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
	return loginFailure(&Error{Cause: NoConnection, Message: "login as " + s.Get("user") + ": " + reason}, offered)
}

// loginCutOff describes a login that the server ended, with its last words.
func (s *settings) loginCutOff(offered []string, said string) *Error {
	failure := s.loginCutShort(errHungUp.Error(), offered)
	failure.Detail = strings.TrimSpace(said)
	hosterr.MarkCutOff(failure)
	return failure
}

// noProxyCommand is a fault on this side, which says nothing about the host.
func noProxyCommand(printed string) *Error {
	return &Error{Cause: BadConfig, Message: "ProxyCommand cannot be run", Detail: printed}
}

func refusedLogin(user string, offered []string, wanted string, notes []string) *Error {
	message := fmt.Sprintf("login as %s was refused: offered %s; the server accepts %s",
		user, cmp.Or(strings.Join(offered, ", "), "no key"), cmp.Or(wanted, "nothing more"))
	return loginFailure(&Error{Cause: LoginRefused, Message: message, Detail: strings.Join(notes, "\n")}, offered)
}

// loginFailure marks the failure if a password was among what was offered.
func loginFailure(failure *Error, offered []string) *Error {
	if slices.Contains(offered, aPassword) {
		hosterr.MarkPasswordSent(failure)
	}
	return failure
}
