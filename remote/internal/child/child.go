// Package child runs a local program that carries a connection, such as ssh or a
// ProxyCommand.
package child

import (
	"context"
	"fmt"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/parallel"
)

const stderrKept = 16 << 10

// Process is a program that can use the terminal, and yet survives the first
// Ctrl-C, after which running steps are still waited for.
type Process struct {
	// Cmd may be given its streams and environment before Start.
	Cmd *exec.Cmd //nolint:forbidigo // local.Program makes it

	args      []string
	stderr    *buffer.Tail
	done      chan struct{}
	endSignal syscall.Signal
}

// New prepares a process that will run in dir.
func New(dir string, args ...string) *Process {
	p := &Process{args: args, stderr: buffer.NewTail(stderrKept), done: make(chan struct{}), endSignal: syscall.SIGHUP}
	if signal.Ignored(syscall.SIGHUP) { // as under nohup; the child then ignores it too
		p.endSignal = syscall.SIGTERM
	}
	p.Cmd = local.Program(context.Background(), "/bin/sh") // HangUp ends it
	p.Cmd.Dir, p.Cmd.Stderr, p.Cmd.WaitDelay = dir, p.stderr, time.Second/4
	p.launchWith(`trap '' INT; exec "$@"`)
	return p
}

// launchWith sets the script that starts the program, which it finds in "$@".
func (p *Process) launchWith(script string) {
	p.Cmd.Args = append([]string{p.Cmd.Path, "-c", script, "sh"}, p.args...)
}

// EndWithParent has the process ended when this one ends, even by SIGKILL. It
// takes over the process's standard input. Call it before Start.
func (p *Process) EndWithParent() error {
	p.launchWith(fmt.Sprintf(`trap '' INT; exec 3<&0; { read -r _ <&3; kill -%d $$; } >/dev/null 2>&1 & exec "$@" 3<&-`, p.endSignal))
	_, err := p.Cmd.StdinPipe() // open until the process has been waited for
	return err
}

// LeaveTerminal keeps Ctrl-C from a program that would heed it though it is ignored. Call it before Start.
func (p *Process) LeaveTerminal() { p.Cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// Start starts the process, and reaps it when it ends.
func (p *Process) Start() error {
	if err := p.Cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = p.Cmd.Wait() // Status reports how it ended
		close(p.done)
	}()
	return nil
}

// Status returns the exit status, or -1 if there is none within a second.
func (p *Process) Status() int {
	select {
	case <-p.done:
		return p.Cmd.ProcessState.ExitCode()
	case <-time.After(time.Second):
		return -1
	}
}

// Alive reports whether the process has yet to end.
func (p *Process) Alive() bool { return !parallel.Closed(p.done) }

// Printed returns the end of its standard error, unless Cmd sends that elsewhere.
func (p *Process) Printed() string { return p.stderr.String() }

// HangUp signals the process, as ssh does its ProxyCommand, and kills it a second later.
func (p *Process) HangUp() {
	_ = p.Cmd.Process.Signal(p.endSignal)
	time.AfterFunc(time.Second, func() { _ = p.Cmd.Process.Kill() })
}
