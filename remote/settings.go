package remote

import (
	"errors"
	"strings"

	"github.com/sub/sub/remote/internal/hostkeys"
	"github.com/sub/sub/remote/internal/sshconfig"
)

// settings is ssh's config for one hop: the target, or a jump host on the way.
type settings struct {
	*sshconfig.Settings
	unattended bool // see Dialer.Unattended
}

// resolve returns the settings of the target alone.
func (d *Dialer) resolve(target Target) (*settings, error) {
	host, err := d.resolver.Resolve(target, d.flags)
	return &settings{host, d.unattended}, badConfig(err)
}

// route returns the settings of each jump host in order, and then the target's.
func (d *Dialer) route(target Target) ([]*settings, error) {
	hops, err := d.resolver.Route(target, d.flags)
	route := make([]*settings, len(hops))
	for i, hop := range hops {
		route[i] = &settings{hop, d.unattended}
	}
	return route, badConfig(err)
}

func badConfig(err error) error {
	if failure, ok := errors.AsType[*sshconfig.Error](err); ok {
		return &Error{Cause: BadConfig, Jump: failure.Jump, Message: failure.Message, Detail: failure.Detail}
	}
	return err
}

// ignored lists the options that are set, can decide whether or how a host is
// reached, and are beyond the built-in client.
func (s *settings) ignored() []string {
	var names []string
	for _, name := range []string{
		"PKCS11Provider", "KnownHostsCommand", "ProxyUseFdpass", "HostbasedAuthentication", "VerifyHostKeyDNS",
		"GSSAPIDelegateCredentials", "GSSAPIKeyExchange", "BindInterface", "RemoteForward",
	} {
		if key := strings.ToLower(name); s.Get(key) != "" && !s.Off(key) {
			names = append(names, name)
		}
	}
	if s.On("permitlocalcommand") && s.Get("localcommand") != "" {
		names = append(names, "LocalCommand")
	}
	if strings.HasPrefix(s.Get("preferredauthentications"), "gssapi") {
		names = append(names, "PreferredAuthentications gssapi-with-mic")
	}
	return names
}

// untrusted turns a refusal of the hop's key into an Error.
func (s *settings) untrusted(refusal *hostkeys.Error) *Error {
	causes := map[hostkeys.Reason]Cause{
		hostkeys.Unknown: UnknownKey, hostkeys.Changed: ChangedKey, hostkeys.Rejected: RejectedKey, hostkeys.NotRecorded: BadConfig,
	}
	failure := &Error{Cause: causes[refusal.Reason], Message: refusal.Message, Detail: refusal.Detail, KnownAs: refusal.KnownAs}
	if refusal.OldKeyAt == "" {
		return failure
	}
	return s.knownAt(refusal.OldKeyAt, failure)
}

// knownAt adds to a failure the FILE:LINE of the key that was expected.
func (s *settings) knownAt(where string, failure *Error) *Error {
	failure.Detail += "; the old key is at " + where
	if end := strings.LastIndexByte(where, ':'); end > 0 {
		failure.KnownIn = s.Path(sshconfig.EscapeTokens(where[:end]))
	}
	return failure
}
