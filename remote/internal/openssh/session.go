package openssh

import (
	"sync/atomic"

	"github.com/sub/sub/remote/internal/child"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshhop"
	"github.com/sub/sub/remote/internal/transport"
)

// sshFailed is the exit status with which ssh reports a failure of its own.
const sshFailed = 255

// startShell starts an ssh that runs sh. It does not wait for the login.
func (c *Client) startShell(limit *deadline.Deadline, host *sshhop.Hop, through *master) (*transport.Process, error) {
	if host.Command != "" {
		return c.startCommand(limit, host, through)
	}
	run := c.prepare(limit, host, through)
	process, closePipes, err := startPiped(run.Process)
	if err != nil {
		return nil, err
	}
	var diagnosis atomic.Pointer[hosterr.Error] // set by End, which removes ssh's log
	process.End = func() {
		if limit.Passed() {
			diagnosis.CompareAndSwap(nil, run.failure(limit))
		}
		diagnosis.CompareAndSwap(nil, hosterr.ConnectionLost())
		closePipes()
		run.close()
	}
	process.Outcome = func() (int, *hosterr.Error) {
		status := run.Status()
		if failure := diagnosis.Load(); failure != nil {
			return 0, failure
		} else if status >= 0 && status != sshFailed {
			return status, nil
		}
		return 0, run.failure(limit)
	}
	process.Explain = withOutput
	return process, nil
}

// startPiped returns a Process that has only its streams.
func startPiped(ssh *child.Process) (_ *transport.Process, closePipes func(), _ error) {
	pipes, err := ssh.StartPiped()
	if err != nil {
		return nil, nil, cannotStart(err)
	}
	return &transport.Process{Stdin: pipes.Stdin, Stdout: pipes.Stdout, Stderr: pipes.Stderr}, pipes.Close, nil
}
