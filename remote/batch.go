package remote

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"math"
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
}

// Outcome is how a Command ended.
type Outcome struct {
	Status int
	Stdout []byte
	Stderr string // the end of it
	// Err is set if the command was ended for its time or its output.
	Err error
}

// Batch runs the commands in order, each in its own subshell of bash (or sh),
// in one round trip. With an error, it returns the outcomes of those before it.
func (s *Shell) Batch(commands []Command) ([]Outcome, error) {
	if len(commands) == 0 {
		return nil, nil
	}
	var script strings.Builder
	script.WriteString(s.say + "\n" + batchScript())
	for _, command := range commands {
		script.WriteString("_run " + Quote(command.Env.Export(), command.Script) + "\n")
	}
	script.WriteString("_finish\n")
	// Through a pipe, not an argument: the script may hold secrets.
	err := s.Send(defaultShell + "\n{ printf %s " + Quote(script.String()) + ` | "$@"; } 3<&0; say finished`)

	var outcomes []Outcome
	for i := 0; err == nil && i < len(commands); i++ {
		var outcome Outcome
		if outcome, err = s.outcomeOf(commands[i], i == 0); err == nil {
			outcomes = append(outcomes, outcome)
		}
	}
	if err == nil {
		_, err = s.Receive(io.Discard)
	}
	return outcomes, err
}

var (
	errBatchBroken = errors.New("a command ended the shell that it ran under")
	errNoStderr    = errors.New("the account's start-up files or ForceCommand redirect standard error")
)

func (s *Shell) outcomeOf(command Command, first bool) (Outcome, error) {
	stdout := &buffer.Head{Size: command.Limit}
	started, err := s.Receive(stdout)
	if err != nil {
		return Outcome{}, err
	} else if len(started) == 0 {
		return Outcome{}, errNoStderr
	} else if started.Word(0) != "started" {
		return Outcome{}, errBatchBroken
	}

	if first { // what precedes the batch
		if _, err := s.nextStderr(); err != nil {
			return Outcome{}, err
		}
	}

	kill := sync.OnceFunc(func() { _, _ = fmt.Fprintf(s.process.stdin, "#%d\n", started.Number(1)) })
	if command.Limit > 0 {
		if stdout.OnOverflow = kill; stdout.Overflowed() {
			kill()
		}
	}
	patience := cmp.Or(command.Timeout, math.MaxInt64/2)
	timeout := time.AfterFunc(patience, kill)
	unkillable := time.AfterFunc(patience+s.dialer.silence(), s.Close)
	exited, err := s.Receive(stdout)
	late := !timeout.Stop()
	if !unkillable.Stop() {
		return Outcome{}, fmt.Errorf("a command timed out after %s and could not be killed", command.Timeout)
	} else if err != nil {
		return Outcome{}, err
	} else if exited.Word(0) != "exited" {
		return Outcome{}, errBatchBroken
	}

	outcome := Outcome{Status: exited.Number(1), Stdout: stdout.Bytes()}
	if outcome.Stderr, err = s.nextStderr(); err != nil {
		return Outcome{}, err
	}
	if command.Limit > 0 && stdout.Overflowed() {
		outcome.Err = fmt.Errorf("printed more than the limit of %g MiB", float64(command.Limit)/(1<<20))
	} else if late {
		outcome.Err = fmt.Errorf("timed out after %s", command.Timeout)
	}
	return outcome, nil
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
