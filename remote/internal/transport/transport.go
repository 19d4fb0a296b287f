// Package transport is what a Dialer asks of a client: a running sh on a host,
// seen through its streams. It knows nothing of how a client gets there.
package transport

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/hosterr"
)

// Client is one way to a shell on a host. It is safe for concurrent use.
type Client interface {
	// Prepare does what comes before the host's own deadline, and need not be
	// repeated for each try, such as reading settings. Its failures, and those of
	// Host.Start, should be of type *hosterr.Error.
	Prepare(ctx context.Context, request Request) (Host, error)
}

// Request asks for a shell.
type Request struct {
	Target destination.Target
	// Command, if set, is sent to the server as it is, in place of sh.
	Command string
	// Unattended is whether to fail rather than wait for the operator.
	Unattended bool
	// MayBeBooting is whether the machine is being waited for, so that even a
	// refusal on the way there is worth another try.
	MayBeBooting bool
}

// Host is a machine on which a Client is ready to start sh.
type Host struct {
	// Timeout is how long the tries of Start, and the start of sh, may take in all.
	Timeout time.Duration
	Way     Way
	// Start connects and runs sh. It is called again after a failure that
	// hosterr.MarkDropped has marked. The Process outlasts the deadline.
	Start func(limit *deadline.Deadline) (*Process, error)
}

// Way is how a connection gets to a host.
type Way int

// The ways.
const (
	Direct    Way = iota
	ByJump        // through jump hosts, which are named if they fail
	ByCommand     // through a ProxyCommand
)

// Process is a running sh, or Request.Command.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.Reader
	// LoggedIn is false if the login may yet fail.
	LoggedIn bool
	// End drops the connection, unless another Process shares it. It may be called at any time, and more than once.
	End func()
	// Outcome, once Stdout has ended, gives the exit status. If there is none,
	// the connection failed, and the error says how.
	Outcome func() (int, *hosterr.Error)
	// Next, if set, ends this process and starts another, as a new session on the same connection. The command is as in Request.
	Next func(limit *deadline.Deadline, command string) (*Process, error)
	// Beside, if set, starts another sh on the same connection, and leaves this one alone.
	Beside func(limit *deadline.Deadline) (*Process, error)
	// Explain, if set, adds what the streams held to a failed login that Outcome reported.
	Explain func(failure *hosterr.Error, printed string) *hosterr.Error
}

// NoShellInTime describes a login after which the deadline passed.
func NoShellInTime(limit *deadline.Deadline, printed string) *hosterr.Error {
	return &hosterr.Error{Cause: hosterr.NoShell, Message: fmt.Sprintf("the login worked, but sh did not start in %s", limit.Length()), Detail: printed}
}
