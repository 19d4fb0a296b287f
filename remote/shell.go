package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/transport"
)

// stderrKept is how much of standard error an Outcome or an Error holds.
const stderrKept = 16 << 10

// stderrPartsBuffered lets standard error be read while standard output lags. The two
// share one SSH window, which a flood of errors would otherwise fill.
const stderrPartsBuffered = 64

// Shell is a POSIX sh on a host. Requests are shell commands; they answer by
// calling the function say, whose arguments come back as a Reply.
//
// One goroutine may send while another receives. Close may be called by any.
type Shell struct {
	*session
	// giveBack is set in one that is borrowed from a Pool.
	giveBack func()
}

// session is the sh itself, which a Pool may lend to one Shell after another.
type session struct {
	options shellOptions
	ctx     context.Context
	process *transport.Process
	replies frames
	// defineSay is the shell code that defines the function say.
	defineSay string
	// nextPrefix is sent before the next request.
	nextPrefix string
	isRoot     bool
	defined    map[string]bool
	// awaitGreeting waits for the shell's first reply. It is nil if that came before Open returned.
	awaitGreeting func() error

	stderr      *buffer.Tail    // what has come since the last marker
	stderrGrew  chan struct{}   // signalled after each write to stderr
	stderrParts chan stderrPart // what came before each marker on standard error
	closed      chan struct{}
	// release stops the shell's own work, and leaves the connection open.
	release func()
	// drop ends the connection too.
	drop func()
}

// stderrPart is what one command wrote to standard error, and the first failure that watch.sh reported there.
type stderrPart struct {
	text          string
	hiddenFailure int
}

// shellOptions is what a Shell needs to know of its host, and of the Dialer's options.
type shellOptions struct {
	target       string // as an Error names it
	silence      time.Duration
	sudo         []string
	sudoPassword string
}

// newShell makes a Shell of a process that has just started. It waits for a first
// reply only if the login may yet fail.
func newShell(ctx context.Context, limit *deadline.Deadline, started *transport.Process, options shellOptions) (*Shell, error) {
	marker := rand.Text()
	shell := &Shell{session: &session{
		defined: map[string]bool{}, options: options, ctx: ctx, process: started,
		replies: frames{source: started.Stdout, marker: []byte(marker)},
		// The marker is in two halves, so that listing the shell's functions does not forge a reply.
		defineSay: fmt.Sprintf(`say() { printf '%%s%%s %%s\n' %s %s "$*"; }`, marker[:13], marker[13:]),
		stderr:    buffer.NewTail(stderrKept), stderrGrew: make(chan struct{}, 1), stderrParts: make(chan stderrPart, stderrPartsBuffered),
		closed: make(chan struct{}),
	}}
	unwatch := context.AfterFunc(ctx, started.End)
	shell.release = sync.OnceFunc(func() {
		unwatch()
		close(shell.closed)
	})
	shell.drop = sync.OnceFunc(func() {
		shell.release()
		started.End()
	})
	go shell.readStderr()

	if !started.LoggedIn {
		if err := shell.requestGreeting(limit)(); err != nil {
			return nil, err
		}
		return shell, nil
	}
	// The first request can follow without a round trip; its reply waits for the greeting's.
	shell.awaitGreeting = sync.OnceValue(shell.requestGreeting(limit.Remainder(ctx)))
	go shell.awaitGreeting() //nolint:errcheck // it stops the clock, however late the first Receive asks for the outcome
	return shell, nil
}

// requestGreeting asks the shell for a first reply, and returns a function that
// waits for it.
func (s *Shell) requestGreeting(limit *deadline.Deadline) (await func() error) {
	disarm := context.AfterFunc(limit.Context(), s.process.End)
	_, _ = io.WriteString(s.process.Stdin, s.greeting()) // a failure shows in the reply
	return func() error {
		stdout := buffer.NewTail(stderrKept)
		_, err := s.replies.next(stdout)
		if disarm() && err == nil {
			limit.Stop()
			return nil
		}
		defer s.drop()
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		failure := s.whyNoShell(limit, stdout.String())
		failure.Target = s.options.target
		return failure
	}
}

// whyNoShell explains streams that ended before the first reply.
func (s *Shell) whyNoShell(limit *deadline.Deadline, stdout string) *Error {
	status, failure := s.process.Outcome()
	printed := strings.TrimSpace(stdout + "\n" + s.finalStderr())
	switch {
	case failure != nil && failure.Cause != Lost:
		if s.process.Explain != nil {
			return s.process.Explain(failure, printed)
		}
		return failure
	case limit.Passed():
		return transport.NoShellInTime(limit, printed)
	case failure != nil:
		return &Error{Cause: NoShell, Message: "the login worked, but the connection ended before sh started", Detail: printed}
	}
	return &Error{Cause: NoShell, Message: fmt.Sprintf("the login worked, but sh did not start (exit status %d)", status), Detail: printed}
}

// awaitStart waits, the first time, until the shell is known to have started.
func (s *Shell) awaitStart() error {
	if s.awaitGreeting == nil {
		return nil
	}
	return s.awaitGreeting()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// readStderr splits standard error at the markers, until it ends.
func (s *Shell) readStderr() {
	defer close(s.stderrParts)
	stream := frames{source: s.process.Stderr, marker: s.replies.marker}
	keep := writerFunc(func(p []byte) (int, error) {
		n, err := s.stderr.Write(p)
		select {
		case s.stderrGrew <- struct{}{}:
		default:
		}
		return n, err
	})
	for hiddenFailure := 0; ; {
		reply, err := stream.next(keep)
		if err != nil {
			return
		} else if reply.Word(0) == partFailed {
			hiddenFailure = cmp.Or(hiddenFailure, parseFailed(reply).status)
			continue
		}
		select {
		case s.stderrParts <- stderrPart{s.stderr.String(), hiddenFailure}:
			s.stderr.Reset()
			hiddenFailure = 0
		case <-s.closed:
			return
		}
	}
}

// finalStderr returns the end of standard error, once standard output has ended.
func (s *Shell) finalStderr() string {
	select {
	case part := <-s.stderrParts:
		return cmp.Or(part.text, s.stderr.String())
	case <-time.After(time.Second / 4):
		return s.stderr.String()
	}
}

// Send passes a request to the shell. The braces around it keep a request
// that was cut short from running at all.
func (s *Shell) Send(request string) error {
	request, s.nextPrefix = s.nextPrefix+"{ "+request+"\n}\n", ""
	_, err := s.Write([]byte(request))
	return err
}

// SendThenNest is Send, after which the shell starts another sh as its child, to
// take all later requests. Functions and variables are lost. Nothing may be sent
// until the request has replied. If nothing ever is, the child costs no fork.
func (s *Shell) SendThenNest(request string) error {
	// The outer shell must never read again: it would run what was left of an upload.
	err := s.Send(request + "\nread -r _ && sh; exit")
	if err == nil {
		s.nextPrefix = "\n" + s.defineSay + "\n"
		clear(s.defined)
	}
	return err
}

// Write passes raw bytes to a request that reads them. Shells read ahead, so
// that request must first say that it is ready, and nothing may follow the
// bytes until it has said that it has them.
func (s *Shell) Write(p []byte) (int, error) {
	n, err := s.process.Stdin.Write(p)
	if err != nil {
		return n, cmp.Or(s.awaitStart(), s.lost())
	}
	return n, nil
}

// Receive waits for the next reply. What the shell prints before it goes to body.
func (s *Shell) Receive(body io.Writer) (Reply, error) {
	if err := s.awaitStart(); err != nil {
		return nil, err
	}
	var bodyErr error
	reply, err := s.replies.next(writerFunc(func(p []byte) (n int, _ error) {
		n, bodyErr = body.Write(p)
		return n, bodyErr
	}))
	if err != nil && bodyErr == nil {
		err = s.lost()
	}
	return reply, err
}

// lost explains the end of the streams. Whatever was under way has an unknown
// outcome.
func (s *Shell) lost() error {
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	status, failure := s.process.Outcome()
	if failure != nil {
		return &Error{Cause: Lost, Message: failure.Message}
	}
	return &Error{Cause: Lost, Message: fmt.Sprintf("the shell on the host ended with status %d", status), Detail: s.stderr.String()}
}

// Defined is for senders to note, by name, what they have defined in the shell. It is emptied when that is lost.
func (s *Shell) Defined() map[string]bool { return s.defined }

// Borrowed reports whether the shell is a Pool's, and so only for reading.
func (s *Shell) Borrowed() bool { return s.giveBack != nil }

// Close drops the connection, so that the shell sees the end of its input; or gives a borrowed shell back.
func (s *Shell) Close() {
	if s.Borrowed() {
		s.giveBack()
	} else {
		s.drop()
	}
}
