package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/sub/sub/cmd/internal/app"
	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/local"
	"github.com/sub/sub/internal/parallel"
)

func newConsole(stop <-chan struct{}) app.Console {
	return app.Console{Out: newStream(os.Stdout), Err: newStream(os.Stderr), Stop: stop, Prompt: newPrompt(stop)}
}

func newStream(file *os.File) report.Stream {
	stream := report.Stream{Writer: file}
	descriptor := int(file.Fd())
	if !term.IsTerminal(descriptor) || os.Getenv("TERM") == "dumb" {
		return stream
	}
	stream.Colour = os.Getenv("NO_COLOR") == ""
	if os.Getenv("CI") == "" { // its terminal is a log
		stream.Size = func() (int, int) {
			if columns, rows, err := term.GetSize(descriptor); err == nil && columns > 0 {
				return columns, rows
			}
			return 80, 24
		}
	}
	return stream
}

// newPrompt chooses between the terminal and $SSH_ASKPASS as ssh does. It
// returns nil if there is neither.
func newPrompt(stop <-chan struct{}) func(string) (string, error) {
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	program, wish := os.Getenv("SSH_ASKPASS"), os.Getenv("SSH_ASKPASS_REQUIRE")
	hasDisplay := os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
	if program != "" && (wish == "force" || wish != "never" && hasDisplay && (err != nil || wish == "prefer")) {
		return func(question string) (string, error) {
			output, err := local.Command{Args: []string{program, question}, Interactive: true}.Output(context.Background())
			answer, _, _ := strings.Cut(string(output.Stdout), "\n")
			return answer, err
		}
	}
	if err != nil {
		return nil
	}
	return func(question string) (string, error) { return askOnTerminal(tty, question, stop) }
}

func askOnTerminal(tty *os.File, question string, stop <-chan struct{}) (string, error) {
	if parallel.Closed(stop) {
		return "", fleet.ErrInterrupted
	}
	descriptor := int(tty.Fd())
	state, err := term.GetState(descriptor)
	if err != nil {
		return "", err
	}
	var answer []byte
	typed := make(chan error, 1)
	go func() {
		var err error
		answer, err = term.ReadPassword(descriptor)
		typed <- err
	}()
	awaitEchoOff(descriptor, state)
	fmt.Fprint(tty, question)
	defer fmt.Fprintln(tty)
	select {
	case err := <-typed:
		return string(answer), err
	case <-stop:
		return "", errors.Join(fleet.ErrInterrupted, term.Restore(descriptor, state))
	}
}

// awaitEchoOff waits for ReadPassword to change the terminal, so that an answer
// pasted the moment that the question shows is not echoed. If echo was off
// already, nothing changes.
func awaitEchoOff(descriptor int, before *term.State) {
	for range 200 {
		if now, err := term.GetState(descriptor); err != nil || *now != *before {
			return
		}
		time.Sleep(time.Millisecond)
	}
}
