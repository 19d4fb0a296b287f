package builtin

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
	"github.com/sub/sub/remote/internal/transport"
)

// startShell logs in and asks for sh. It does not wait to see whether sh starts.
func (c *Client) startShell(limit *deadline.Deadline, host *sshhop.Hop, through *connection) (*transport.Process, error) {
	conn, err := c.connect(limit, host, through)
	if err != nil {
		return nil, err
	}
	socket := host.ForwardedAgent()
	conn.sessions.Add(1)
	return c.startSession(limit, host, conn, host.Command, socket != "" && agent.ForwardToRemote(conn.client, socket) == nil)
}

// startSession runs a command, or sh for "". The session has been counted, and leaves the connection if it fails.
func (c *Client) startSession(limit *deadline.Deadline, host *sshhop.Hop, conn *connection, command string, withAgent bool) (*transport.Process, error) {
	defer context.AfterFunc(limit.Context(), conn.Close)()
	channel, requests, err := conn.client.OpenChannel("session", nil)
	if err == nil {
		err = execute(host, channel, command, withAgent)
	}
	if err != nil {
		conn.leave()
		if limit.Passed() {
			return nil, transport.NoShellInTime(limit, "")
		}
		return nil, &hosterr.Error{Cause: hosterr.NoShell, Message: "the login worked, but the server opened no session: " + hosterr.ShortReason(err)}
	}

	exited := make(chan int, 1)
	go watchExit(requests, exited)
	outcome := func() (int, *hosterr.Error) {
		select {
		case status, ok := <-exited:
			if ok {
				return status, nil
			}
		case <-time.After(time.Second):
		}
		if conn.silent.Load() {
			return 0, hosterr.SilentTooLong(c.options.Silence)
		}
		return 0, hosterr.ConnectionLost()
	}
	process := &transport.Process{Stdin: halfCloser{channel}, Stdout: channel, Stderr: channel.Stderr(), LoggedIn: true, Outcome: outcome}
	process.End = sync.OnceFunc(func() {
		if !conn.leave() {
			_ = channel.Close()
		}
	})
	process.Next = func(limit *deadline.Deadline, command string) (*transport.Process, error) {
		conn.sessions.Add(1)
		process.End()
		return c.startSession(limit, host, conn, command, withAgent)
	}
	process.Beside = func(limit *deadline.Deadline) (*transport.Process, error) {
		conn.sessions.Add(1)
		return c.startSession(limit, host, conn, "", withAgent)
	}
	return process, nil
}

var errCommandRefused = errors.New("it takes no command")

// execute waits for no reply to a request for sh, which saves a round trip: the
// shell's greeting shows soon enough whether it worked.
func execute(host *sshhop.Hop, channel ssh.Channel, command string, withAgent bool) error {
	if withAgent {
		if _, err := channel.SendRequest("auth-agent-req@openssh.com", false, nil); err != nil {
			return err
		}
	}
	for _, variable := range variablesToSend(host) {
		name, value, _ := strings.Cut(variable, "=")
		if _, err := channel.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value})); err != nil {
			return err
		}
	}
	accepted, err := channel.SendRequest("exec", command != "", ssh.Marshal(struct{ Command string }{cmp.Or(command, sshconfig.Command)}))
	if err == nil && command != "" && !accepted {
		return errCommandRefused
	}
	return err
}

// variablesToSend follows SendEnv and SetEnv.
func variablesToSend(hop *sshhop.Hop) []string {
	var sent []string
	for _, pattern := range hop.All("sendenv") {
		if pattern == "LANG" || pattern == "LC_*" { // in most systems' config, and never sent, so not worth a search
			continue
		}
		for _, variable := range sshconfig.SendableEnv() {
			if name, _, _ := strings.Cut(variable, "="); sshconfig.MatchWildcard(pattern, name) {
				sent = append(sent, variable)
			}
		}
	}
	return append(sent, hop.All("setenv")...)
}

// watchExit passes on the session's exit status, if one comes, and refuses other requests.
func watchExit(requests <-chan *ssh.Request, exited chan<- int) {
	defer close(exited)
	for request := range requests {
		var exit struct{ Status uint32 }
		if request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil && len(exited) == 0 {
			exited <- int(exit.Status)
		}
		if request.WantReply {
			_ = request.Reply(false, nil)
		}
	}
}

// halfCloser ends a channel's input and leaves its output open.
type halfCloser struct{ ssh.Channel }

func (h halfCloser) Close() error { return h.CloseWrite() }
