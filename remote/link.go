package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/internal/parallel"
)

// link is the byte stream under a connection: TCP, a tunnel through a jump
// host, or a ProxyCommand.
type link struct {
	net.Conn
	opened time.Time
	heard  atomic.Int64 // since opened
	proxy  *child
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Conn.Read(p)
	l.hear()
	return n, err
}

func (l *link) hear() { l.heard.Store(int64(time.Since(l.opened))) }

func (l *link) quietFor() time.Duration { return time.Since(l.opened) - time.Duration(l.heard.Load()) }

func (l *link) Close() error {
	err := l.Conn.Close()
	if l.proxy != nil {
		l.proxy.dismiss()
	}
	return err
}

// said returns what the ProxyCommand printed.
func (l *link) said() string {
	if l.proxy == nil {
		return ""
	}
	return l.proxy.stderr.String()
}

func (l *link) proxyStatus() int {
	if l.proxy == nil {
		return 0
	}
	return max(l.proxy.wait(), 0)
}

func dialLink(ctx context.Context, hop *settings, through jump) (*link, error) {
	opened := &link{opened: time.Now()}
	var err error
	if bastion, ok := through.(*connection); ok {
		opened.Conn, err = dialThrough(ctx, bastion, hop)
	} else if command := hop.get("proxycommand"); command != "" {
		opened.Conn, opened.proxy, err = startProxy(hop.dir, hop.expand(command))
	} else {
		opened.Conn, err = dialTCP(ctx, hop)
	}
	return opened, err
}

func dialTCP(ctx context.Context, hop *settings) (net.Conn, error) {
	var dialer net.Dialer
	if source := hop.get("bindaddress"); source != "" {
		address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(source, "0"))
		if err != nil {
			return nil, &Error{Cause: BadConfig, Message: "BindAddress: " + plainly(err)}
		}
		dialer.LocalAddr = address
	}
	for attempt := 1; ; attempt++ {
		conn, err := dialer.DialContext(ctx, "tcp"+hop.family(), hop.address())
		if err == nil {
			return conn, nil
		}
		if attempt >= hop.number("connectionattempts") || !parallel.Sleep(ctx, time.Second) {
			return nil, &Error{Cause: NoConnection, Message: fmt.Sprintf("connect to %s: %s", hop.place(), plainly(err))}
		}
	}
}

func dialThrough(ctx context.Context, bastion *connection, hop *settings) (net.Conn, error) {
	tunnel, err := bastion.client.DialContext(ctx, "tcp", hop.address())
	if err != nil {
		reason := plainly(err)
		if refusal, ok := errors.AsType[*ssh.OpenChannelError](err); ok {
			reason = refusal.Message
			if refusal.Reason == ssh.Prohibited {
				reason = "it does not allow forwarding there"
			}
		}
		return nil, &Error{Cause: NoConnection, Message: fmt.Sprintf("connect to %s from jump host %s: %s", hop.place(), bastion.name, reason)}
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

func startProxy(dir, command string) (net.Conn, *child, error) {
	failure := func(err error) (net.Conn, *child, error) {
		return nil, nil, &Error{Cause: NoConnection, Message: "cannot start ProxyCommand: " + plainly(err)}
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
	proxy := newChild(dir, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", "exec "+command)
	proxy.cmd.Stdin, proxy.cmd.Stdout = theirs, theirs
	if err := proxy.start(); err != nil {
		_ = conn.Close()
		return failure(err)
	}
	return conn, proxy, nil
}

// child is a local process that carries a connection.
type child struct {
	cmd    *exec.Cmd
	stderr *buffer.Tail
	done   chan struct{}
}

// newChild prepares a process that can use the terminal and yet survives the
// first Ctrl-C, after which running steps are still waited for.
func newChild(dir string, args ...string) *child {
	c := &child{stderr: buffer.NewTail(stderrKept), done: make(chan struct{})}
	c.cmd = exec.Command("/bin/sh", append([]string{"-c", `trap '' INT; exec "$@"`, "sh"}, args...)...) //nolint:noctx // dismiss ends it
	c.cmd.Dir, c.cmd.Stderr, c.cmd.WaitDelay = dir, c.stderr, time.Second/4
	return c
}

func (c *child) start() error {
	if err := c.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = c.cmd.Wait() // wait reports the status
		close(c.done)
	}()
	return nil
}

// wait returns the exit status, or -1 if there is none within a second.
func (c *child) wait() int {
	select {
	case <-c.done:
		return c.cmd.ProcessState.ExitCode()
	case <-time.After(time.Second):
		return -1
	}
}

func (c *child) alive() bool {
	select {
	case <-c.done:
		return false
	default:
		return true
	}
}

// dismiss hangs up on the process, as ssh does on its ProxyCommand.
func (c *child) dismiss() {
	_ = c.cmd.Process.Signal(syscall.SIGHUP)
	time.AfterFunc(time.Second, func() { _ = c.cmd.Process.Kill() })
}
