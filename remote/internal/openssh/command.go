package openssh

import (
	"github.com/sub/sub/remote/internal/child"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
	"github.com/sub/sub/remote/internal/transport"
)

// startCommand logs in with a master, so that later commands need no login.
func (c *Client) startCommand(limit *deadline.Deadline, host *sshhop.Hop, through *master) (*transport.Process, error) {
	login, err := c.connectMaster(limit, host, through)
	if err != nil {
		return nil, err
	}
	return c.runThrough(login, host, host.Command)
}

// runThrough closes the master if it fails.
func (c *Client) runThrough(login *master, host *sshhop.Hop, command string) (*transport.Process, error) {
	// Without the master, "ProxyCommand=false" fails instead of dialling.
	ssh := child.New(host.Dir, c.options.Resolver.SSH, "-F", "/dev/null", "-T", "-q", "-e", "none",
		"-S", sshconfig.EscapeTokens(login.socket), "-o", "ProxyCommand=false", "--", "host", command)
	process, closePipes, err := startPiped(ssh)
	if err != nil {
		login.Close()
		return nil, err
	}
	endSession := func() {
		closePipes()
		ssh.HangUp()
	}
	process.LoggedIn = true
	process.End = func() {
		endSession()
		login.Close()
	}
	process.Outcome = func() (int, *hosterr.Error) {
		if status := ssh.Status(); status >= 0 && status != sshFailed {
			return status, nil
		}
		return 0, hosterr.ConnectionLost()
	}
	process.Next = func(_ *deadline.Deadline, command string) (*transport.Process, error) {
		endSession()
		return c.runThrough(login, host, command)
	}
	return process, nil
}
