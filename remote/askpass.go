package remote

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/prompt"
)

const (
	askpassSocketVariable = "SUB_ASKPASS_SOCKET"
	askpassCallerVariable = "SUB_ASKPASS_CALLER"
)

// askpassServer answers the questions of every ssh that a run starts, so that
// the operator is asked each one once.
type askpassServer struct {
	listener net.Listener
	prompter *prompt.Prompter
	serial   atomic.Int64
	callers  sync.Map // of askpassCaller, by id

	mu    sync.Mutex
	tries map[askpassRequest]int
}

type askpassCaller struct {
	limit *deadline.Deadline
	hop   *settings
	jump  string
}

// asksForItself is false for a question from an ssh in a ProxyCommand, which
// must not be given the password of the hosts behind it.
func (c askpassCaller) asksForItself(question string) bool {
	login := c.hop.Get("user") + "@" + cmp.Or(c.hop.Get("hostkeyalias"), c.hop.Hostname)
	return strings.HasPrefix(question, login+"'s ") || strings.HasPrefix(question, "("+login+") ") || c.hop.Get("proxycommand") == ""
}

type askpassRequest struct{ Caller, Question string }

// askpassEnv returns the environment that makes a child's ssh ask the operator
// through this process, which stops the clock and clears the screen for them.
func (s *shared) askpassEnv(caller askpassCaller) []string {
	var unserved []string
	if caller.hop.unattended {
		unserved = []string{"SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force"}
	}
	if s.options.Prompt == nil || s.options.Askpass == "" {
		return unserved
	}
	s.listen.Do(func() {
		var err error
		if s.askpass, err = listenForAskpass(s.prompter); err != nil {
			s.warnOnce("each ssh asks its own questions: %v", err)
		}
	})
	if s.askpass == nil {
		return unserved
	}
	return s.askpass.expect(caller, s.options.Askpass)
}

func listenForAskpass(prompter *prompt.Prompter) (*askpassServer, error) {
	dir, err := socketFolder()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", filepath.Join(dir, "ask"))
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	server := &askpassServer{listener: listener, prompter: prompter, tries: map[askpassRequest]int{}}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go server.serve(conn)
		}
	}()
	return server, nil
}

func (s *askpassServer) close() {
	_ = s.listener.Close()
	_ = os.RemoveAll(filepath.Dir(s.listener.Addr().String()))
}

// expect returns the environment that sends one ssh's questions here.
func (s *askpassServer) expect(caller askpassCaller, program string) []string {
	id := strconv.FormatInt(s.serial.Add(1), 10)
	s.callers.Store(id, caller)
	context.AfterFunc(caller.limit.Context(), func() { s.callers.Delete(id) })
	return []string{
		"SSH_ASKPASS=" + program, "SSH_ASKPASS_REQUIRE=force",
		askpassSocketVariable + "=" + s.listener.Addr().String(), askpassCallerVariable + "=" + id,
	}
}

func (s *askpassServer) serve(conn net.Conn) {
	defer conn.Close()
	var request askpassRequest
	if json.NewDecoder(conn).Decode(&request) != nil {
		return
	}
	known, _ := s.callers.Load(request.Caller)
	caller, ok := known.(askpassCaller)
	if !ok {
		return
	}
	defer caller.limit.Pause()()
	var answer string
	var err error
	prompter := s.prompter.ForLogin(caller.hop.unattended)
	switch question := request.Question; {
	case strings.HasPrefix(question, "Enter passphrase"):
		answer, err = s.passphrase(question, caller.hop)
	case strings.HasPrefix(question, "Enter PIN"):
		answer, err = prompter.AskOnce(question)
	case prompt.AsksForPassword(question) && caller.asksForItself(question):
		answer, err = prompter.Password(caller.hop.Get("user"), caller.jump)
	case prompt.AsksForPassword(question) || strings.Contains(question, "(yes/no"):
		// An ssh that asks again was refused, and the same answer would lock the account.
		answer, err = prompter.Remember(fmt.Sprint(question, s.countTry(request)), func() (string, error) { return prompter.Ask(question) })
	default:
		answer, err = prompter.Ask(question)
	}
	if err == nil {
		_ = json.NewEncoder(conn).Encode(answer) // ssh takes no answer for a refusal
	}
}

func (s *askpassServer) countTry(request askpassRequest) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tries[request]++
	return s.tries[request]
}

// passphrase checks the answer against the key, where it can read that, because
// each ssh has one try, and every host would fail for one typo.
func (s *askpassServer) passphrase(question string, hop *settings) (string, error) {
	return s.prompter.ForLogin(hop.unattended).Remember(question, func() (answer string, err error) {
		path := strings.TrimSuffix(strings.TrimPrefix(question, "Enter passphrase for key '"), "': ")
		key, _ := os.ReadFile(hop.Path(path)) // then any answer passes
		for range prompt.PassphraseTries {
			if answer, err = s.prompter.Ask(question); err != nil || answer == "" {
				break
			}
			if _, wrong := ssh.ParseRawPrivateKeyWithPassphrase(key, []byte(answer)); !errors.Is(wrong, x509.IncorrectPasswordError) {
				break
			}
		}
		return answer, err
	})
}

// AnswerAskpass does the work of the program named in Options.Askpass. It
// reports false if this process was not started for that; otherwise the
// process should exit with the status returned.
func AnswerAskpass(args []string, stdout io.Writer) (status int, asked bool) {
	socket := os.Getenv(askpassSocketVariable)
	if socket == "" {
		return 0, false
	}
	if os.Getenv("SSH_ASKPASS_PROMPT") == "none" { // a notice, such as "touch your key"
		fmt.Fprintln(os.Stderr, strings.Join(args, " "))
		return 0, true
	}
	if stdout == nil {
		return 1, true
	}
	conn, err := new(net.Dialer).DialContext(context.Background(), "unix", socket)
	if err != nil {
		return 1, true
	}
	defer conn.Close()
	var answer string
	request := askpassRequest{os.Getenv(askpassCallerVariable), strings.Join(args, " ")}
	if json.NewEncoder(conn).Encode(request) != nil || json.NewDecoder(conn).Decode(&answer) != nil {
		return 1, true
	}
	fmt.Fprintln(stdout, answer)
	return 0, true
}
