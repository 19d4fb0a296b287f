package remote

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
)

// connection is a login made by the built-in client.
type connection struct {
	target Target
	link   *link
	client *ssh.Client
	closed atomic.Bool
	silent atomic.Bool
}

func (c *connection) alive() bool { return !c.closed.Load() }

func (c *connection) close() {
	if !c.closed.Swap(true) {
		_ = c.link.Close()
	}
}

// keepAlive closes the connection once the server has been silent for too
// long. Any byte counts, since an answer may queue behind a long transfer.
func (c *connection) keepAlive(silence, interval time.Duration) {
	if interval <= 0 || interval > silence/4 {
		interval = silence / 4
	}
	c.link.markActive() // the operator may have been typing for long
	ended := make(chan struct{})
	go func() {
		_ = c.client.Wait()
		c.close()
		close(ended)
	}()
	go func() {
		ticker := time.NewTicker(max(interval, time.Millisecond))
		defer ticker.Stop()
		var asking atomic.Bool
		for {
			select {
			case <-ended:
				return
			case <-ticker.C:
			}
			if c.link.quietFor() >= silence {
				c.silent.Store(true)
				c.close()
				return
			}
			if !asking.Swap(true) {
				go func() {
					_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil) // only the answer's arrival matters
					asking.Store(false)
				}()
			}
		}
	}()
}

func (c *builtin) start(limit *deadline.Deadline, host *settings, through jump) (*process, error) {
	conn, err := c.connect(limit, host, through, "")
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(limit.Context(), conn.close)()
	channel, requests, err := conn.client.OpenChannel("session", nil)
	if err == nil {
		err = conn.execShell(host, channel)
	}
	if err != nil {
		conn.close()
		if limit.Passed() {
			return nil, noShellInTime(limit, "")
		}
		return nil, &Error{Cause: NoShell, Message: "the login worked, but the server opened no session: " + hosterr.ShortReason(err)}
	}

	exited := make(chan int, 1)
	go watchExit(requests, exited)
	outcome := func() (int, *Error) {
		select {
		case status, ok := <-exited:
			if ok {
				return status, nil
			}
		case <-time.After(time.Second):
		}
		if conn.silent.Load() {
			return 0, hosterr.SilentTooLong(c.silence())
		}
		return 0, hosterr.ConnectionLost()
	}
	return &process{stdin: halfCloser{channel}, stdout: channel, stderr: channel.Stderr(), loggedIn: true, end: conn.close, outcome: outcome}, nil
}

// execShell waits for no reply to its requests, which saves round trips: the
// shell's greeting shows soon enough whether they worked.
func (c *connection) execShell(host *settings, channel ssh.Channel) error {
	if socket := host.ForwardedAgent(); socket != "" && agent.ForwardToRemote(c.client, socket) == nil {
		if _, err := channel.SendRequest("auth-agent-req@openssh.com", false, nil); err != nil {
			return err
		}
	}
	for _, variable := range host.environment() {
		name, value, _ := strings.Cut(variable, "=")
		if _, err := channel.SendRequest("env", false, ssh.Marshal(struct{ Name, Value string }{name, value})); err != nil {
			return err
		}
	}
	_, err := channel.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{shellCommand}))
	return err
}

// withoutLocale is the environment that SendEnv may draw on. The operator's
// locale is never sent: a fact must not depend on who asks.
func withoutLocale() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "LANG=") || strings.HasPrefix(variable, "LANGUAGE=") || strings.HasPrefix(variable, "LC_")
	})
}

// environment follows SendEnv and SetEnv.
func (s *settings) environment() []string {
	var sent []string
	for _, pattern := range s.All("sendenv") {
		if pattern == "LANG" || pattern == "LC_*" { // in most systems' config, and never sent, so not worth a search
			continue
		}
		for _, variable := range withoutLocale() {
			if name, _, _ := strings.Cut(variable, "="); sshconfig.MatchWildcard(pattern, name) {
				sent = append(sent, variable)
			}
		}
	}
	return append(sent, s.All("setenv")...)
}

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
