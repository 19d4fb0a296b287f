package remote

import (
	"fmt"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/internal/parallel"
)

// child is a local process that carries a connection.
type child struct {
	cmd    *exec.Cmd
	stderr *buffer.Tail
	done   chan struct{}
	ending syscall.Signal
}

// newChild prepares a process that can use the terminal and yet survives the
// first Ctrl-C, after which running steps are still waited for.
func newChild(dir string, args ...string) *child {
	c := &child{stderr: buffer.NewTail(stderrKept), done: make(chan struct{}), ending: syscall.SIGHUP}
	if signal.Ignored(syscall.SIGHUP) { // as under nohup; the child then ignores it too
		c.ending = syscall.SIGTERM
	}
	c.cmd = exec.Command("/bin/sh", append([]string{"-c", `trap '' INT; exec "$@"`, "sh"}, args...)...) //nolint:noctx // hangUp ends it
	c.cmd.Dir, c.cmd.Stderr, c.cmd.WaitDelay = dir, c.stderr, time.Second/4
	return c
}

// endWithParent has the process ended when this one ends, even by SIGKILL. It is for
// one that would not notice otherwise, and takes its standard input.
func (c *child) endWithParent() error {
	c.cmd.Args[2] = fmt.Sprintf(`trap '' INT; exec 3<&0; { read -r _ <&3; kill -%d $$; } >/dev/null 2>&1 & exec "$@" 3<&-`, c.ending)
	_, err := c.cmd.StdinPipe() // open until the process has been waited for
	return err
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

func (c *child) alive() bool { return !parallel.Closed(c.done) }

// hangUp hangs up on the process, as ssh does on its ProxyCommand.
func (c *child) hangUp() {
	_ = c.cmd.Process.Signal(c.ending)
	time.AfterFunc(time.Second, func() { _ = c.cmd.Process.Kill() })
}
