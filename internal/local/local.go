// Package local runs commands on the operator's machine.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/sub/sub/internal/buffer"
)

// OutputLimit is the most that a local command may print.
const OutputLimit = 64 << 20

var errTooMuch = fmt.Errorf("printed more than the limit of %d MiB", OutputLimit>>20)

// Command is a program to run and wait for. If it is cancelled or this process
// ends first, it is killed with all that it has started.
type Command struct {
	Args    []string
	Dir     string
	Env     []string // added to [Environ]
	Timeout time.Duration
	Stdin   io.Reader
	// Interactive leaves the command in the terminal's process group, so that it
	// can ask for a passphrase. Any other gets a group of its own, which Ctrl-C
	// does not reach.
	Interactive bool
	// MayAsk lends such a group the terminal if it wants it. Otherwise that fails it.
	MayAsk bool
	// AwaitOutput waits, as $(…) does, until whatever the command left running
	// has closed its standard output too. It needs a Timeout.
	AwaitOutput bool
}

// Error is a command that did not exit 0.
type Error struct {
	Status int // -1 if it did not exit by itself
	Stderr string
	cause  error
}

func (e *Error) Error() string {
	if e.Stderr == "" {
		return e.cause.Error()
	}
	return e.cause.Error() + "\n" + e.Stderr
}

func (e *Error) Unwrap() error { return e.cause }

var shell = sync.OnceValue(func() []string {
	if bash, err := exec.LookPath("bash"); err == nil {
		return []string{bash, "--norc"}
	}
	return []string{"/bin/sh"}
})

// Shell returns the arguments that run script in bash, or in sh without it.
func Shell(script string) []string {
	return append(slices.Clip(shell()), "-c", script)
}

// StrictShell is Shell for a script that acts: the first command to fail, even
// within a pipeline, fails it.
func StrictShell(script string) []string { return Shell("set -e; " + pipefail() + script) }

// SourceShell is StrictShell for a script whose output is only of use if it is whole: "cat a; cat b" fails
// without a, and "fetch | jq" if fetch does. A writer that "head" cut short is no failure.
func SourceShell(script string) []string {
	if pipefail() == "" {
		return StrictShell(script)
	}
	// A trap stands for -e, even for the script's own, which would end it at that writer's 141.
	const onFailure = `set -E; trap 'sub_status=$?; [ $sub_status = 141 ] || exit $sub_status; set +e' ERR; `
	return Shell(pipefail() + onFailure + `trap '[ $? != 141 ] || exit 0' EXIT; ` + script)
}

func pipefail() string {
	if len(shell()) == 1 {
		return ""
	}
	return "set -o pipefail; "
}

// Output is what a command printed.
type Output struct {
	Stdout []byte
	Stderr string // the end of it
}

// Output runs the command. A failure is an *Error.
func (c Command) Output(ctx context.Context) (Output, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if c.Timeout > 0 {
		timer := time.AfterFunc(c.Timeout, func() { cancel(fmt.Errorf("timed out after %s", c.Timeout)) })
		defer timer.Stop()
	}
	stdout := &buffer.Head{Size: OutputLimit, OnOverflow: func() { cancel(errTooMuch) }}
	stderr := buffer.NewTail(16 << 10)

	cmd := Program(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin = c.Dir, append(cmd.Env, c.Env...), c.Stdin
	cmd.Cancel = func() error { return kill(cmd) }
	var tty *terminal
	if !c.Interactive {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		tty = openTerminal()
	}
	enough := ctx.Done()
	if !c.AwaitOutput {
		enough = nil
	}
	err := run(cmd, stdout, stderr, func() { tty.mind(cmd.Process.Pid, c.MayAsk, cancel) }, enough)
	if lent := tty.close(); (lent || c.Interactive) && cmd.ProcessState != nil {
		passOnInterrupt(ctx, cmd.ProcessState, c.Interactive)
	}
	if ctx.Err() != nil {
		return Output{}, &Error{Status: -1, Stderr: stderr.String(), cause: context.Cause(ctx)}
	}
	if err == nil {
		return Output{stdout.Bytes(), stderr.String()}, nil
	}
	failure := &Error{Status: -1, Stderr: stderr.String(), cause: err}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		failure.Status = exit.ExitCode()
		failure.cause = fmt.Errorf("exited with status %d", failure.Status)
	} else {
		failure.cause = fmt.Errorf("failed: %w", err)
	}
	return Output{stdout.Bytes(), failure.Stderr}, failure
}
