// Package askpass brings the questions of every ssh that a run starts to one
// prompt.Prompter, so that the operator is asked each only once. ssh runs its
// SSH_ASKPASS program, which calls Answer, which asks the Server over a socket.
package askpass

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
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
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

// The variables that tell Answer where to ask, and for which login.
const (
	socketVariable = "SUB_ASKPASS_SOCKET"
	callerVariable = "SUB_ASKPASS_CALLER"
)

// request is what Answer sends, as JSON. The reply is a JSON string, or nothing.
type request struct{ Caller, Question string }

// Server answers the questions. It opens its socket only when an ssh may ask one.
type Server struct {
	program  string
	prompter *prompt.Prompter
	warn     func(format string, args ...any)

	listenOnce sync.Once
	listener   net.Listener // nil unless it is listening
	lastID     atomic.Int64
	callers    sync.Map // a caller for each id

	mu    sync.Mutex
	tries map[request]int
}

// caller is the login for which an ssh was started.
type caller struct {
	limit *deadline.Deadline
	hop   *sshhop.Hop
}

// asksForItself is false for a question from an ssh in a ProxyCommand, which
// must not be given the password of the hosts behind it.
func (c caller) asksForItself(question string) bool {
	login := c.hop.User() + "@" + cmp.Or(c.hop.Get("hostkeyalias"), c.hop.Hostname)
	return strings.HasPrefix(question, login+"'s ") || strings.HasPrefix(question, "("+login+") ") || c.hop.Get("proxycommand") == ""
}

// NewServer returns a Server for a program that calls Answer first thing. If
// program is empty, each ssh asks its own questions.
func NewServer(program string, prompter *prompt.Prompter, warn func(format string, args ...any)) *Server {
	return &Server{program: program, prompter: prompter, warn: warn, tries: map[request]int{}}
}

// Enabled reports whether there is both a program, and an operator to ask.
func (s *Server) Enabled() bool { return s.program != "" && s.prompter.HasTerminal() }

// Env returns the environment that sends the questions of one login's ssh here.
// The deadline's clock stops while a question waits.
func (s *Server) Env(limit *deadline.Deadline, hop *sshhop.Hop) []string {
	if !s.Enabled() || !s.listening() {
		if hop.Unattended {
			return []string{"SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force"} // every question fails
		}
		return nil
	}
	id := strconv.FormatInt(s.lastID.Add(1), 10)
	s.callers.Store(id, caller{limit, hop})
	context.AfterFunc(limit.Context(), func() { s.callers.Delete(id) })
	return []string{
		"SSH_ASKPASS=" + s.program, "SSH_ASKPASS_REQUIRE=force",
		socketVariable + "=" + s.listener.Addr().String(), callerVariable + "=" + id,
	}
}

// listening opens the socket the first time, and reports whether that worked.
func (s *Server) listening() bool {
	s.listenOnce.Do(func() {
		if err := s.listen(); err != nil {
			s.warn("each ssh asks its own questions: %v", err)
		}
	})
	return s.listener != nil
}

func (s *Server) listen() error {
	dir, err := sshconfig.SocketFolder()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", filepath.Join(dir, "ask"))
	if err != nil {
		return errors.Join(err, os.Remove(dir))
	}
	s.listener = listener
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn)
		}
	}()
	return nil
}

// Close removes the socket.
func (s *Server) Close() {
	s.listenOnce.Do(func() {}) // waits for a socket that is being opened, and lets none open later
	if s.listener != nil {
		_ = s.listener.Close()
		_ = os.RemoveAll(filepath.Dir(s.listener.Addr().String()))
	}
}

func (s *Server) serve(conn net.Conn) {
	defer conn.Close()
	var asked request
	if json.NewDecoder(conn).Decode(&asked) != nil {
		return
	}
	known, _ := s.callers.Load(asked.Caller)
	from, ok := known.(caller)
	if !ok {
		return
	}
	defer from.limit.Pause()()
	if answer, err := s.answer(asked, from); err == nil {
		_ = json.NewEncoder(conn).Encode(answer) // to ssh, a missing answer is a refusal
	}
}

func (s *Server) answer(asked request, from caller) (string, error) {
	prompter := s.prompter.ForLogin(from.hop.Unattended)
	switch question := asked.Question; {
	case strings.HasPrefix(question, "Enter passphrase"):
		return prompter.Remember(question, func() (string, error) { return s.askPassphrase(question, from.hop) })
	case strings.HasPrefix(question, "Enter PIN"):
		return prompter.AskOnce(question)
	case prompt.AsksForPassword(question) && from.asksForItself(question):
		return prompter.Password(from.hop.User(), from.hop.JumpName())
	case prompt.AsksForPassword(question) || strings.Contains(question, "(yes/no"):
		// An ssh that asks again was refused, and the same answer would lock the account.
		return prompter.Remember(fmt.Sprint(question, s.countTry(asked)), func() (string, error) { return prompter.Ask(question) })
	default:
		return prompter.Ask(question)
	}
}

// countTry returns how often that ssh has asked that question, this time included.
func (s *Server) countTry(asked request) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tries[asked]++
	return s.tries[asked]
}

// askPassphrase checks the answer against the key, if it can read that, and asks
// again after a typo. Each ssh has one try, so every host would fail for it.
func (s *Server) askPassphrase(question string, hop *sshhop.Hop) (answer string, err error) {
	path := strings.TrimSuffix(strings.TrimPrefix(question, "Enter passphrase for key '"), "': ")
	key, _ := os.ReadFile(hop.Path(path)) // without the key, any answer passes
	for range prompt.PassphraseTries {
		if answer, err = s.prompter.Ask(question); err != nil || answer == "" {
			break
		}
		if _, wrong := ssh.ParseRawPrivateKeyWithPassphrase(key, []byte(answer)); !errors.Is(wrong, x509.IncorrectPasswordError) {
			break
		}
	}
	return answer, err
}
