// Package container gives a shell in a stand-in, through a container engine's exec. It dials nothing.
package container

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/sub/sub/remote/internal/child"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/transport"
)

// Enter returns the local command that runs sh in the stand-in at an address, once that is up.
type Enter func(ctx context.Context, address string) (command []string, err error)

// startTimeout leaves room for an engine that is starting a dozen containers.
const startTimeout = 2 * time.Minute

// Prepare implements transport.Client.
func (enter Enter) Prepare(ctx context.Context, request transport.Request) (transport.Host, error) {
	command, err := enter(ctx, request.Target.Host)
	if ctx.Err() != nil {
		return transport.Host{}, context.Cause(ctx)
	} else if err != nil {
		return transport.Host{}, &hosterr.Error{Cause: hosterr.BadConfig, Message: err.Error()}
	}
	return transport.Host{Timeout: startTimeout, Start: func(*deadline.Deadline) (*transport.Process, error) { return start(command) }}, nil
}

func start(command []string) (*transport.Process, error) {
	engine := child.New("", command...)
	engine.LeaveTerminal()
	pipes, err := engine.StartPiped()
	if err != nil {
		return nil, &hosterr.Error{Cause: hosterr.BadConfig, Message: fmt.Sprintf("cannot start %s: %v", command[0], err)}
	}
	return &transport.Process{
		Stdin: pipes.Stdin, Stdout: pipes.Stdout, Stderr: pipes.Stderr,
		// The shell would outlive the engine's client, so that has time to pass on the end of its input.
		End: sync.OnceFunc(func() {
			pipes.Close()
			time.AfterFunc(5*time.Second, engine.HangUp)
		}),
		Outcome: func() (int, *hosterr.Error) {
			if status := engine.Status(); status >= 0 && status < engineFailed {
				return status, nil
			}
			return 0, hosterr.ConnectionLost()
		},
	}, nil
}

// engineFailed is the lowest exit status that tells of the engine, or of a container that has stopped.
const engineFailed = 125
