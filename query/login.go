package query

import (
	"context"

	"github.com/sub/sub/remote"
)

// Login lets several calls of Gather for one host share a connection, which lasts until Close or the end
// of the last call's context. Each call still gets a new shell, and so meets the start-up files and the
// home as they are now. The zero value has no connection yet. It is for one goroutine.
type Login struct {
	last *remote.Shell
	// stamp is the first answer to stampFact on this connection.
	stamp string
}

// stampFact changes with the files that a server reads only once for a connection. sshd rewrites its pid file when it reloads.
var stampFact = Fact{Name: "login stamp", Script: `stat -L -c '%n %i %s %z' /etc/passwd /etc/group /etc/environment /etc/default/locale \
/etc/security/*.conf /etc/security/limits.d/* /etc/pam.d/* /etc/ssh/sshd_config /etc/ssh/sshd_config.d/* /run/sshd.pid \
~/.pam_environment ~/.ssh/authorized_keys 2>/dev/null || :`}

// Close may be called at any time. The next call of Gather then logs in anew.
func (l *Login) Close() {
	if l.last != nil {
		l.last.Close()
	}
	*l = Login{}
}

// gatherSharing asks again on a new connection if that might answer otherwise.
func (a *Answers) gatherSharing(ctx context.Context, dialer *remote.Dialer, login *Login, facts []Fact) error {
	earlier := login.stamp
	err := a.gather(ctx, dialer, login, append([]Fact{stampFact}, facts...))
	login.stamp, _ = a.Facts[stampFact.Name].(string)
	delete(a.Facts, stampFact.Name)
	delete(a.Errors, stampFact.Name)
	outdated := err == nil && earlier != "" && earlier != login.stamp
	if outdated || login.stamp == "" {
		login.Close()
	}
	if !outdated {
		return err
	}
	clear(a.Facts)
	clear(a.Errors)
	return a.gatherSharing(ctx, dialer, login, facts)
}
