package query

import (
	"context"
	"slices"

	"github.com/sub/sub/remote"
)

// Login lets several calls of Gather for one host share a connection, which lasts until Close
// or the end of the first call's context. The zero value has none yet. It is for one goroutine.
type Login struct {
	shell *remote.Shell
	// elevated is whether the shell has been asked to become root's, and so serves no other fact.
	elevated bool
}

// Close may be called at any time. The next call of Gather then logs in anew.
func (l *Login) Close() {
	if l.shell != nil {
		l.shell.Close()
	}
	*l = Login{}
}

// open reports whether the connection is an earlier call's, and so may have been lost since.
func (l *Login) open(ctx context.Context, dialer *remote.Dialer, target remote.Target, facts []Fact) (reused bool, err error) {
	if l.shell != nil && (!l.elevated || !slices.ContainsFunc(facts, func(f Fact) bool { return !f.Sudo })) {
		return true, nil
	}
	l.Close()
	l.shell, err = dialer.Open(ctx, target)
	return false, err
}
