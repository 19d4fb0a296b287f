package remote

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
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
	// Watch looks for a HiddenFailure.
	Watch bool
}

// background matches a lone & or setsid.
var background = regexp.MustCompile(`[^&<>|]&([^&>]|$)|\bsetsid\b`)

// detaches reports whether the command may leave a process outside its own group,
// which could write into the output of the next command unnoticed.
func (c Command) detaches() bool { return !c.Silent && background.MatchString(c.Script) }

func (c Command) timedOut() error { return fmt.Errorf("timed out after %s", c.Timeout) }

func (c Command) tooMuch() error {
	return fmt.Errorf("printed more than the limit of %g MiB", float64(c.Limit)/(1<<20))
}

// Outcome is how a Command ended.
type Outcome struct {
	Status int
	Stdout []byte
	Stderr string // the end of it
	// HiddenFailure, if not 0, is the status of a member of a pipeline, or of a command that
	// could not be run, within a Command that has Watch.
	HiddenFailure int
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

// Batch runs the commands in order, each in its own subshell of bash (or sh).
// That takes one round trip, and one more after each command that was killed or
// starts a background job. With an error, it returns the outcomes that are known.
func (s *Shell) Batch(commands []Command) (outcomes []Outcome, err error) {
	for err == nil && len(outcomes) < len(commands) {
		next := commands[len(outcomes):]
		if last := slices.IndexFunc(next, Command.detaches); last >= 0 {
			next = next[:last+1]
		}
		var more []Outcome
		more, err = s.runUntilKill(next)
		outcomes = append(outcomes, more...)
	}
	if err != nil && s.Borrowed() { // what is left of the batch would take the next borrower's requests
		s.drop()
	}
	return outcomes, err
}

func (s *Shell) batchRequest(commands []Command) string {
	var script strings.Builder
	script.WriteString(s.defineSay + "\n" + batchScript())
	for _, command := range commands {
		run := "_run "
		if command.Silent {
			run = "_run_silently "
		}
		script.WriteString(run + Quote(command.Env.Export(), s.scriptOf(command)) + "\n")
	}
	script.WriteString("_finish\n")
	// Through a pipe, not an argument: the script may hold secrets.
	// cat ends only when no process is left that could write to it.
	return defaultShell + "\n{ printf %s " + Quote(script.String()) + ` | "$@" | cat; } 3<&0; say finished`
}

func (s *Shell) scriptOf(command Command) string {
	if command.Watch {
		if script := watched(command.Script); script != command.Script {
			return "_sub_" + s.defineSay + "; " + watchScript() + script
		}
	}
	return command.Script
}

// runUntilKill sends the commands in one request. The host runs none after one that is killed.
func (s *Shell) runUntilKill(commands []Command) ([]Outcome, error) {
	if err := s.Send(s.batchRequest(commands)); err != nil {
		return nil, err
	}
	if _, err := s.expect(batchBegun, io.Discard); err != nil {
		return nil, err
	}
	if _, err := s.nextStderr(); err != nil {
		return nil, err
	}
	var outcomes []Outcome
	for _, command := range commands {
		outcome, killed, err := s.outcomeOf(command)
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

// awaitFinish waits until no process of the batch is left to write. Those that
// were killed need only a moment.
func (s *Shell) awaitFinish(mayLeaveProcesses bool) error {
	inTime := func() bool { return true }
	if mayLeaveProcesses {
		inTime = time.AfterFunc(s.options.silence/5, s.drop).Stop
	}
	_, err := s.Receive(io.Discard)
	if !inTime() {
		s.drop()
		return ErrStrays
	}
	return err
}

// outcomeOf waits for one command to end. If any of its processes was killed, the
// batch has ended with it.
func (s *Shell) outcomeOf(command Command) (outcome Outcome, killed bool, err error) {
	stdout := &buffer.Head{Size: command.Limit}
	reply, err := s.expect(commandStarted, stdout)
	if err != nil {
		return Outcome{}, false, err
	}
	started := parseStarted(reply)

	// batch.sh kills the command whose id it reads as "#PID".
	kill := sync.OnceFunc(func() { _, _ = fmt.Fprintf(s.process.Stdin, "#%d\n", started.pid) })
	if command.Limit > 0 {
		stdout.OnOverflow = kill
		if stdout.Overflowed() {
			kill()
		}
	}
	waitLimit := cmp.Or(command.Timeout, math.MaxInt64/2)
	timeout := time.AfterFunc(waitLimit, kill)
	unkillable := time.AfterFunc(waitLimit+s.options.silence, s.drop)
	reply, err = s.expect(commandExited, stdout)
	late := !timeout.Stop()
	if late {
		kill() // waits for its write, which must not land within the next request
	}

	exited := parseExited(reply)
	outcome = Outcome{Status: exited.status, Stdout: stdout.Bytes()}
	if command.Limit > 0 && stdout.Overflowed() {
		outcome.Err = command.tooMuch()
	} else if late {
		outcome.Err = command.timedOut()
	}
	if !unkillable.Stop() {
		s.drop()
		err = ErrStrays
	} else if exited.killed {
		err = s.awaitFinish(true)
	}
	if err == nil {
		var stderr stderrPart
		stderr, err = s.nextStderr()
		outcome.Stderr, outcome.HiddenFailure = stderr.text, stderr.hiddenFailure
	}
	return outcome, exited.killed, err
}

// expect receives a reply that must start with the word kind. One without words was
// meant for standard error.
func (s *Shell) expect(kind string, body io.Writer) (Reply, error) {
	reply, err := s.Receive(body)
	switch {
	case err != nil || reply.Word(0) == kind:
		return reply, err
	case len(reply) == 0:
		return nil, errNoStderr
	}
	return nil, errBatchBroken
}

// nextStderr returns what came before the next marker on standard error.
func (s *Shell) nextStderr() (stderrPart, error) {
	select {
	case part, open := <-s.stderrParts:
		if !open {
			return stderrPart{}, s.lost()
		}
		return part, nil
	case <-time.After(2 * s.options.silence): // by then, a dead connection has been noticed
		return stderrPart{}, errNoStderr
	}
}
