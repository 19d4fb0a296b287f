package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/sub/sub/internal/parallel"
)

var errAsks = errors.New("asks for something on the terminal, where it may not")

// terminal looks after one command in a process group of its own. The kernel
// stops such a group when it uses the terminal, and it would wait for ever.
type terminal struct {
	file    *os.File
	done    context.CancelFunc
	minding sync.WaitGroup
	lent    *term.State // as it was before
}

// openTerminal returns nil, whose methods do nothing, if there is none.
func openTerminal() *terminal {
	file, err := os.Open("/dev/tty")
	if err != nil {
		return nil
	}
	return &terminal{file: file, done: func() {}}
}

// mind waits for the group to stop, and then lends it the terminal or fails it.
func (t *terminal) mind(group int, mayAsk bool, fail func(error)) {
	if t == nil {
		return
	}
	ctx, done := context.WithCancel(context.Background())
	t.done = done
	t.minding.Go(func() {
		for parallel.Sleep(ctx, time.Second/5) {
			if isStopped(ctx, group) && (!mayAsk || !t.lend(group)) {
				fail(errAsks)
				return
			}
		}
	})
}

func (t *terminal) lend(group int) bool {
	if t.lent == nil {
		if owner, err := unix.IoctlGetInt(int(t.file.Fd()), unix.TIOCGPGRP); err != nil || owner != syscall.Getpgrp() {
			return false // this process is in the background too
		}
		t.lent, _ = term.GetState(int(t.file.Fd())) // it is a terminal
	}
	return t.foreground(group) == nil && syscall.Kill(-group, syscall.SIGCONT) == nil
}

// foreground goes through a child, since the kernel would stop this process for
// taking the terminal back.
func (t *terminal) foreground(group int) error {
	cmd := Program(context.Background(), "/bin/sh", "-c", ":")
	cmd.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Pgid: group, Ctty: int(t.file.Fd())}
	return cmd.Run()
}

// close takes the terminal back, and reports whether it had been lent.
func (t *terminal) close() bool {
	if t == nil {
		return false
	}
	t.done()
	t.minding.Wait()
	if t.lent != nil && t.foreground(syscall.Getpgrp()) == nil {
		_ = term.Restore(int(t.file.Fd()), t.lent) // a command that was killed leaves echo off
	}
	_ = t.file.Close()
	return t.lent != nil
}

func isStopped(ctx context.Context, pid int) bool {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" T"))
	}
	state, _ := Program(ctx, "ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output() // it may have ended
	return bytes.Contains(state, []byte("T"))
}

// passOnInterrupt treats a Ctrl-C that ended a command as meant for this process
// too, and gives that a moment to end ctx.
func passOnInterrupt(ctx context.Context, state *os.ProcessState, heardToo bool) {
	if status, ok := state.Sys().(syscall.WaitStatus); !ok || status.Signal() != syscall.SIGINT && status.ExitStatus() != 130 {
		return
	}
	if !heardToo {
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT) // it exists
	}
	parallel.Sleep(ctx, time.Second)
}
