package builtin

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/child"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/endpoint"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshhop"
)

// link is the byte stream under a connection: TCP, a tunnel through a jump
// host, or a ProxyCommand.
type link struct {
	net.Conn
	opened     time.Time
	lastActive atomic.Int64   // when it was last read, as a time.Duration since opened
	ended      atomic.Bool    // whether a read or a write has failed
	proxy      *child.Process // nil without a ProxyCommand
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	l.markActive()
	if err != nil {
		l.ended.Store(true)
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	n, err := l.Conn.Write(p)
	if err != nil {
		l.ended.Store(true)
	}
	return n, err
}

func (l *link) markActive() { l.lastActive.Store(int64(time.Since(l.opened))) }

func (l *link) quietFor() time.Duration {
	return time.Since(l.opened) - time.Duration(l.lastActive.Load())
}

func (l *link) Close() error {
	err := l.Conn.Close()
	if l.proxy != nil {
		l.proxy.HangUp()
	}
	return err
}

// printed returns what the ProxyCommand printed.
func (l *link) printed() string {
	if l.proxy == nil {
		return ""
	}
	return l.proxy.Printed()
}

// proxyStatus returns the exit status of the ProxyCommand, or 0 if it has none.
func (l *link) proxyStatus() int {
	if l.proxy == nil {
		return 0
	}
	return max(l.proxy.Status(), 0)
}

func (c *Client) dialLink(ctx context.Context, limit *deadline.Deadline, hop *sshhop.Hop, through *connection) (*link, error) {
	opened := &link{opened: time.Now()}
	var err error
	if through != nil {
		opened.Conn, err = c.dialThrough(ctx, through, hop)
	} else if command := hop.Get("proxycommand"); command != "" && c.options.AddressRules.Limited() {
		err = &hosterr.Error{Cause: hosterr.AddressRefused, Message: "only some addresses are allowed, and where a ProxyCommand connects cannot be checked"}
	} else if command != "" {
		opened.Conn, opened.proxy, err = startProxy(hop.Dir, hop.Expand(command), c.options.Askpass.Env(limit, hop))
	} else {
		opened.Conn, err = c.dialTCP(ctx, hop)
	}
	return opened, err
}

func (c *Client) dialTCP(ctx context.Context, hop *sshhop.Hop) (net.Conn, error) {
	var dialer net.Dialer
	if source := hop.Get("bindaddress"); source != "" {
		address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(source, "0"))
		if err != nil {
			return nil, &hosterr.Error{Cause: hosterr.BadConfig, Message: "BindAddress: " + hosterr.ShortReason(err)}
		}
		dialer.LocalAddr = address
	}
	for attempt := 1; ; attempt++ {
		conn, err := endpoint.Of(hop.Settings, c.options.AddressRules).Dial(ctx, &dialer)
		if _, refused := errors.AsType[*hosterr.Error](err); err == nil || refused {
			return conn, err
		}
		if attempt >= hop.Number("connectionattempts") || !parallel.Sleep(ctx, time.Second) {
			return nil, hop.Failed(sshhop.Connecting, hosterr.ShortReason(err), "")
		}
	}
}

func (c *Client) dialThrough(ctx context.Context, jump *connection, hop *sshhop.Hop) (net.Conn, error) {
	tunnel, err := endpoint.Of(hop.Settings, c.options.AddressRules).DialFrom(ctx, jump.client.DialContext)
	if _, refused := errors.AsType[*hosterr.Error](err); refused {
		return nil, err
	} else if _, isLookup := errors.AsType[*net.DNSError](err); isLookup { // the lookup was on this machine, not on the jump host
		return nil, hop.Failed(sshhop.Connecting, hosterr.ShortReason(err), "")
	} else if err != nil {
		reason := hosterr.ShortReason(err)
		if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
			reason = strings.ToLower(cmp.Or(refusal.Message, refusal.Reason.String()))
			if refusal.Reason == ssh.Prohibited {
				reason = "it does not allow forwarding there"
			}
		}
		return nil, hop.UnreachableFrom(jump.target, reason)
	}
	// Closing a tunnel only asks the jump host to; a read would wait for its
	// answer. Closing this pipe ends every read and write at once.
	near, far := net.Pipe()
	relay := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(to, from) // either end sees the failure as a closed link
		_ = far.Close()
		_ = tunnel.Close()
	}
	go relay(far, tunnel)
	go relay(tunnel, far)
	return near, nil
}

func startProxy(dir, command string, env []string) (net.Conn, *child.Process, error) {
	failure := func(err error) (net.Conn, *child.Process, error) {
		return nil, nil, &hosterr.Error{Cause: hosterr.NoConnection, Message: "cannot start ProxyCommand: " + hosterr.ShortReason(err)}
	}
	syscall.ForkLock.RLock() // no other child may inherit the pair
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return failure(err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "proxy"), os.NewFile(uintptr(pair[1]), "proxy")
	defer ours.Close()
	defer theirs.Close()
	conn, err := net.FileConn(ours)
	if err != nil {
		return failure(err)
	}
	proxy := child.New(dir, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", "exec "+command)
	proxy.Cmd.Stdin, proxy.Cmd.Stdout, proxy.Cmd.Env = theirs, theirs, append(proxy.Cmd.Env, env...)
	if err := proxy.Start(); err != nil {
		_ = conn.Close()
		return failure(err)
	}
	return conn, proxy, nil
}
