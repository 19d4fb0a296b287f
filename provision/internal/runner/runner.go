package runner

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// Runner is a shell on a host that knows where the ledger is. One goroutine may
// use it at a time, but any may call Close.
//
// A call fails with a *remote.Error if the connection does, and otherwise as a
// rule with an *Error or ErrTurnLost.
type Runner struct {
	shell    *remote.Shell
	stateDir string
	// task, unless it is zero, has the ledger that requests are about. Those about marks and rollouts are about the file's own.
	task       lockfile.Task
	generation string // for the task's ledger, should it be blank
	// opened is whether the shell knows where the ledger is, and nested whether it will outlive its connection, or need not.
	opened, nested bool
	lastTurn       int // at the latest reading of the ledger
	// endsTurn is whether the success of the start command's last step also ends
	// the turn, and turnEnding whether the reply that says so is on its way.
	endsTurn, turnEnding bool
	chain                *chain // nil unless a command of several steps is under way
}

// New makes a runner of a shell. It sends nothing yet; call ReadLedger first.
func New(shell *remote.Shell, stateDir string) *Runner {
	return &Runner{shell: shell, stateDir: stateDir, nested: shell.Borrowed()}
}

// Close drops the connection. A step that is running goes on.
func (r *Runner) Close() { r.shell.Close() }

// Probe runs read-only commands.
func (r *Runner) Probe(commands []remote.Command) ([]remote.Outcome, error) {
	return r.shell.Batch(commands)
}

// call formats a call of a shell function.
func call(function string, args ...string) string { return function + " " + remote.Quote(args...) }

// callOf is call for the function and its arguments in one list.
func callOf(words []string) string { return call(words[0], words[1:]...) }

// send makes a request, preceded by those of the libraries that the shell lacks.
func (r *Runner) send(request string, needs ...*library) error {
	preamble, loaded := "", r.shell.Defined()
	if !r.opened {
		preamble = ledgerLibrary.load(loaded) + r.opening() + "\n"
	}
	for _, needed := range needs {
		preamble += needed.load(loaded)
	}
	r.opened = r.nested
	if r.nested {
		return r.shell.Send(preamble + request)
	}
	// Some servers kill a session's first process when its connection ends.
	r.nested = true
	return r.shell.SendThenNest(preamble + request)
}

// reply is one call of the shell's say.
type reply struct {
	kind   string
	fields []string // NAME=VALUE
	body   string
}

func (r reply) text(name string) string {
	for _, field := range r.fields {
		if value, ok := strings.CutPrefix(field, name+"="); ok {
			return value
		}
	}
	return ""
}

func (r reply) yes(name string) bool { return r.text(name) == "1" }

// number returns -1 for a field that is missing, or is no number.
func (r reply) number(name string) int {
	number, err := strconv.Atoi(r.text(name))
	if err != nil {
		return -1
	}
	return number
}

func (r reply) unexpected() error {
	words := strings.Join(append([]string{r.kind}, r.fields...), " ")
	return &Error{Message: fmt.Sprintf("the host's shell gave the unexpected reply %q", words), Detail: r.body}
}

// receiveInto streams the next reply's body.
func (r *Runner) receiveInto(body io.Writer) (reply, error) {
	words, err := r.shell.Receive(body)
	if len(words) == 0 {
		return reply{}, err
	}
	return reply{kind: words[0], fields: words[1:]}, err
}

// receive returns the next reply with the end of its body.
func (r *Runner) receive() (reply, error) {
	body := buffer.NewTail(32 << 10)
	got, err := r.receiveInto(body)
	got.body = body.String()
	return got, err
}

// bodyLimit is far beyond 10,000 locks.
const bodyLimit = 64 << 20

// receiveWhole returns the next reply with all of its body.
func (r *Runner) receiveWhole() (reply, error) {
	body := &buffer.Head{Size: bodyLimit}
	got, err := r.receiveInto(body)
	if err == nil && body.Overflowed() {
		err = &Error{Message: "the host's reply is longer than the limit of 64 MiB"}
	}
	got.body = string(body.Bytes())
	return got, err
}

// read makes a request of read.sh.
func (r *Runner) read(request string) (reply, error) {
	if err := r.send(request, readLibrary); err != nil {
		return reply{}, err
	}
	return r.receiveWhole()
}

// change makes a request that writes to the ledger, and expects one kind of reply.
func (r *Runner) change(request string, needs *library, expected string) error {
	if err := r.send(request, needs); err != nil {
		return err
	}
	return r.expect(expected)
}

func (r *Runner) expect(kind string) error {
	got, err := r.receive()
	if err != nil {
		return err
	}
	return r.judge(got, kind)
}

func (r *Runner) judge(got reply, expected string) error {
	switch got.kind {
	case expected:
		return nil
	case "lost":
		return ErrTurnLost
	case "unready":
		return ErrUnready
	case "locked":
		return &Error{Message: "a lock exists that the reading of the ledger did not show; nothing was run again"}
	case "trouble":
		return writeError("the ledger in "+r.stateDir, got.body)
	}
	return got.unexpected()
}
