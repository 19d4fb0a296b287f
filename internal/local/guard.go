package local

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

//go:embed guard.sh
var guardScript string

// guard kills the commands that are running when this process ends, even by
// SIGKILL. It is a shell that waits for a pipe to close, since Linux's Pdeathsig
// spares a command's children and macOS has none. It runs only while commands do.
type guard struct {
	mu      sync.Mutex
	shell   *exec.Cmd
	input   io.WriteCloser
	running map[*exec.Cmd]string // their process ids
}

var commands = guard{running: map[*exec.Cmd]string{}}

func guardShell() *exec.Cmd {
	shell := Program(context.Background(), "/bin/sh", "-c", guardScript) // it must outlive this process
	shell.Dir, shell.Env, shell.SysProcAttr = "/", []string{"PATH=/bin:/usr/bin"}, &syscall.SysProcAttr{Setpgid: true}
	return shell
}

// start starts the command. Call release afterwards, even if that fails.
func (g *guard) start(cmd *exec.Cmd) error {
	if err := g.watch(cmd, ""); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = g.watch(cmd, strconv.Itoa(cmd.Process.Pid)) // it has started, and must be waited for
	return nil
}

func (g *guard) watch(cmd *exec.Cmd, pid string) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running[cmd] = pid
	if g.shell != nil && g.tell() == nil {
		return nil
	}
	g.dismiss() // if somebody has killed it
	shell := guardShell()
	if g.input, err = shell.StdinPipe(); err != nil {
		return err
	}
	if err := shell.Start(); err != nil {
		return err
	}
	g.shell = shell
	return g.tell()
}

// release lets live whatever a command that has ended left behind.
func (g *guard) release(cmd *exec.Cmd) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.running, cmd)
	if g.shell != nil && (g.tell() != nil || len(g.running) == 0) {
		g.dismiss()
	}
}

func (g *guard) tell() error {
	var line strings.Builder
	for _, pid := range g.running {
		line.WriteString(pid + " ")
	}
	_, err := fmt.Fprintln(g.input, line.String())
	return err
}

func (g *guard) dismiss() {
	if g.shell != nil {
		_, _ = g.input.Close(), g.shell.Wait() // it has nothing to report
		g.shell = nil
	}
}

// kill ends a command now, as the guard would.
func kill(cmd *exec.Cmd) error {
	shell := guardShell()
	shell.Stdin = strings.NewReader(strconv.Itoa(cmd.Process.Pid) + "\n")
	_ = shell.Run()                                     // should it not start, what follows does most of its work
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // there may be no such group
	return cmd.Process.Kill()
}
