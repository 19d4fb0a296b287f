package remote

import (
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/shellstatus"
)

// trialScript finds out whether sudo would ask for a password, without that
// counting as a failed login.
//
//go:embed sudotrial.sh
var trialScript string

// Elevate replaces the shell with one that runs as root, unless it already
// does. Functions and variables are lost; if it fails, so is the shell.
func (s *Shell) Elevate() error {
	if s.isRoot {
		return nil
	}
	command := slices.Clone(s.options.sudo)
	if len(command) == 0 {
		command = []string{"sudo"}
	}
	name := path.Base(command[0])
	prompt := "[sub-" + rand.Text() + "]"
	trial := ""
	if name == "doas" {
		command = append(command, "-n") // it reads passwords only from a terminal
	} else {
		command = append(command, "-H", "-S")
		if s.options.sudoPassword == "" {
			trial = trialScript + "try_sudo " + Quote(prompt) + " " + Quote(command...) + " || exit; "
		}
		command = append(command, "-p", prompt)
	}
	// Nothing more is sent until the new shell has replied: sudo would take a
	// request for the password, and a shell the password for a request.
	script := s.defineSay + "; say ready; exec sh"
	command = append(command, "sh", "-c", script)
	if err := s.Send(`[ "$(id -u)" = 0 ] || { ` + trial + "exec " + Quote(command...) + "; }; say ready"); err != nil {
		return err
	}

	if err := s.awaitStart(); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(s.ctx)
	sudoFailure := make(chan *Error, 1)
	go func() { sudoFailure <- s.answerSudo(ctx, name, prompt) }()
	_, err := s.replies.next(io.Discard)
	stop()
	if failure := <-sudoFailure; failure != nil {
		return failure
	}
	if err == nil {
		s.isRoot = true
		clear(s.defined)
		s.stderr.Reset()
		return s.Send(resetScript() + s.defineSay) // sudo may have set variables of its own
	}
	if s.ctx.Err() != nil {
		return context.Cause(s.ctx)
	}
	status, failure := s.process.Outcome()
	if failure != nil && !errors.Is(err, errPiecesEnded) {
		return failure
	}
	// The prompt and the script hold random text, which would make each host's error differ.
	printed := strings.TrimSpace(strings.NewReplacer(prompt, "", " -c "+script, "", " -c :", "").Replace(s.finalStderr()))
	if failure != nil { // ssh gives no status while the session is open
		return &Error{Cause: SudoRefused, Message: name + " gave no root shell", Detail: printed}
	} else if status == shellstatus.NotFound {
		return &Error{Cause: SudoMissing, Message: name + " is not installed, or not on the account's PATH", Detail: printed}
	}
	return &Error{Cause: SudoRefused, Message: fmt.Sprintf("%s gave no root shell (exit status %d)", name, status), Detail: printed}
}

// answerSudo sends the password when sudo shows the prompt that it was given,
// and only once. If it must give up, it closes the shell and says why.
func (s *Shell) answerSudo(ctx context.Context, name, prompt string) (failure *Error) {
	defer func() {
		if failure != nil {
			s.drop()
		}
	}()
	waitLimit := time.NewTimer(max(s.options.silence, slowestSudo))
	defer waitLimit.Stop()
	for answered := false; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-waitLimit.C:
			return &Error{Cause: SudoRefused, Message: name + " neither gave a root shell nor ended", Detail: strings.ReplaceAll(s.stderr.String(), prompt, "")}
		case <-s.stderrGrew:
		}
		switch prompts := strings.Count(s.stderr.String(), prompt); {
		case prompts > 0 && s.options.sudoPassword == "":
			return &Error{Cause: SudoPasswordNeeded, Message: name + " asks for a password"}
		case prompts > 1:
			return &Error{Cause: SudoPasswordWrong, Message: name + " did not accept the password"}
		case prompts == 1 && !answered:
			answered = true
			_, _ = io.WriteString(s.process.Stdin, s.options.sudoPassword+"\n") // a failure shows in the reply
		}
	}
}

// slowestSudo leaves room for the pause that PAM makes after a wrong password.
const slowestSudo = 6 * time.Second

// checkSudoPassword refuses a password whose second line a root shell would run.
func checkSudoPassword(password string) error {
	if strings.ContainsAny(password, "\r\n") {
		return errors.New("the sudo password holds a line break")
	}
	return nil
}
