package remote

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/internal/minify"
)

//go:embed batch.sh
var batchSource string

var batchScript = sync.OnceValue(func() string { return minify.Shell(batchSource) })

// defaultShell leaves the command that starts bash, or sh without it, in "$@".
// Under sshd, bash would read .bashrc again unless told not to.
const defaultShell = `if command -v bash >/dev/null; then set -- bash --norc; else set -- sh; fi`

// Command is a short, read-only script.
type Command struct {
	Script string
	Env    Env
	// Timeout is how long it may run. With 0, there is no limit.
	Timeout time.Duration
	// Limit is the most that it may print. With 0, its output is thrown away.
	Limit int
	// Silent is for a command of which only the exit status matters.
	Silent bool
}

// Outcome is how a Command ended.
type Outcome struct {
	Status int
	Stdout []byte
	Stderr string // the end of it
	// Err is set if the command was ended for its time or its output.
	Err error
}

// ErrStrays means that the shell was closed, because a command left a process
// that could write into the output of the next. The rest need a new shell.
var ErrStrays = errors.New("a command left a process that could not be killed")

var (
	errBatchBroken = errors.New("a command ended the shell that it ran under")
	errNoStderr    = errors.New("the account's start-up files or ForceCommand redirect standard error")
)

// strayPatience is how long the processes that a command left may take to end.
const strayPatience = 2 * time.Second

// Batch runs the commands in order, each in its own subshell of bash (or sh).
// That takes one round trip, and one more after each command that had to be
// killed. With an error, it returns the outcomes that are known.
func (s *Shell) Batch(commands []Command) (outcomes []Outcome, err error) {
	for err == nil && len(outcomes) < len(commands) {
		var more []Outcome
		more, err = s.runUntilKill(commands[len(outcomes):])
		outcomes = append(outcomes, more...)
	}
	return outcomes, err
}

func (s *Shell) batchRequest(commands []Command) string {
	var script strings.Builder
	script.WriteString(s.say + "\n" + batchScript())
	for _, command := range commands {
		run := "_run "
		if command.Silent {
			run = "_run_silently "
		}
		script.WriteString(run + Quote(command.Env.Export(), command.Script) + "\n")
	}
	script.WriteString("_finish\n")
	// Through a pipe, not an argument: the script may hold secrets.
	return defaultShell + "\n" + `{ : "$(printf %s ` + Quote(script.String()) + ` | "$@" 4>&1 >&5 5>&-)"; } 3<&0 5>&1; say finished`
}

func (s *Shell) runUntilKill(commands []Command) ([]Outcome, error) {
	if err := s.Send(s.batchRequest(commands)); err != nil {
		return nil, err
	}
	var outcomes []Outcome
	for i, command := range commands {
		outcome, killed, err := s.outcomeOf(command, i == 0)
		if errors.Is(err, ErrStrays) {
			return append(outcomes, outcome), err
		} else if err != nil {
			return outcomes, err
		}
		outcomes = append(outcomes, outcome)
		if killed {
			return outcomes, nil
		}
	}
	return outcomes, s.awaitFinish(slices.ContainsFunc(commands, func(c Command) bool { return !c.Silent }))
}

// awaitFinish waits until no process of the batch is left to write.
func (s *Shell) awaitFinish(straysPossible bool) error {
	inTime := func() bool { return true }
	if straysPossible {
		inTime = time.AfterFunc(strayPatience, s.Close).Stop
	}
	_, err := s.Receive(io.Discard)
	if !inTime() {
		s.Close()
		return ErrStrays
	}
	return err
}

// outcomeOf hears one command out. If any of its processes was killed, the
// batch has ended with it.
func (s *Shell) outcomeOf(command Command, first bool) (outcome Outcome, killed bool, err error) {
	stdout := &buffer.Head{Size: command.Limit}
	pid, err := s.awaitStart(stdout, first)
	if err != nil {
		return Outcome{}, false, err
	}

	kill := sync.OnceFunc(func() { _, _ = fmt.Fprintf(s.process.stdin, "#%d\n", pid) })
	if command.Limit > 0 {
		stdout.OnOverflow = kill
		if stdout.Overflowed() {
			kill()
		}
	}
	patience := cmp.Or(command.Timeout, math.MaxInt64/2)
	timeout := time.AfterFunc(patience, kill)
	unkillable := time.AfterFunc(patience+s.dialer.silence(), s.Close)
	exited, err := s.Receive(stdout)
	late := !timeout.Stop()

	outcome = Outcome{Status: exited.Number(1), Stdout: stdout.Bytes()}
	if command.Limit > 0 && stdout.Overflowed() {
		outcome.Err = fmt.Errorf("printed more than the limit of %g MiB", float64(command.Limit)/(1<<20))
	} else if late {
		outcome.Err = fmt.Errorf("timed out after %s", command.Timeout)
	}
	killed = exited.Word(2) == "killed"
	switch {
	case !unkillable.Stop():
		s.Close()
		err = ErrStrays
	case err != nil:
	case exited.Word(0) != "exited":
		err = errBatchBroken
	case killed:
		err = s.awaitFinish(true)
	}
	if err == nil {
		outcome.Stderr, err = s.nextStderr()
	}
	return outcome, killed, err
}

// awaitStart returns the process id of the next command.
func (s *Shell) awaitStart(stdout io.Writer, first bool) (int, error) {
	started, err := s.Receive(stdout)
	switch {
	case err != nil:
	case len(started) == 0:
		err = errNoStderr
	case started.Word(0) != "started":
		err = errBatchBroken
	case first:
		_, err = s.nextStderr() // what precedes the batch
	}
	return started.Number(1), err
}

// nextStderr returns what came before the next marker on standard error.
func (s *Shell) nextStderr() (string, error) {
	select {
	case part, open := <-s.stderrParts:
		if !open {
			return "", s.lost()
		}
		return part, nil
	case <-time.After(2 * s.dialer.silence()): // by then, a dead connection has been noticed
		return "", errNoStderr
	}
}

// Run runs a script in bash (or sh), without limits, and returns its exit
// status. Both of its streams go to output.
func (s *Shell) Run(script string, env Env, output io.Writer) (int, error) {
	request := fmt.Sprintf(`(%s; %s; exec "$@" -c %s) </dev/null 2>&1; say exited $?`, defaultShell, env.Export(), Quote(script))
	if err := s.Send(request); err != nil {
		return 0, err
	}
	exited, err := s.Receive(output)
	return exited.Number(1), err
}
