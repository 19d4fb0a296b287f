package query

import "github.com/sub/sub/remote"

// Login lets several calls of Gather for one host share its shells, which last until Close
// or the end of the context in which they began. The zero value has none yet. It is for one goroutine.
type Login struct {
	// A shell that has become root's serves no other fact, so there may be two.
	own, root *remote.Shell
}

// Close may be called at any time. The next call of Gather then logs in anew.
func (l *Login) Close() {
	for _, shell := range []*remote.Shell{l.own, l.root} {
		if shell != nil {
			shell.Close()
		}
	}
	*l = Login{}
}

// elevate makes the account's own shell root's, or loses it.
func (l *Login) elevate() error {
	shell := l.own
	l.own = nil
	if err := shell.Elevate(); err != nil {
		shell.Close()
		return err
	}
	l.root = shell
	return nil
}
