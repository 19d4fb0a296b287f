// Package prompt asks the operator for secrets, one question at a time, and
// remembers the answers that hold for many hosts.
package prompt

import (
	"errors"
	"strings"
	"sync"

	"github.com/sub/sub/internal/parallel"
)

var (
	errNoTerminal = errors.New("there is no terminal to ask on")
	errUnattended = errors.New("the login needs an answer from the operator")
)

// PassphraseTries is how often the passphrase of a key is asked for.
const PassphraseTries = 3

// Prompter is safe for concurrent use.
type Prompter struct {
	ask func(question string) (string, error) // nil if there is nobody to ask

	mu       sync.Mutex
	answers  parallel.Memo[func() (string, error)]
	answered sync.Map // its keys are the questions

	attended *Prompter // if set, this Prompter only repeats that one's answers
}

// New returns a Prompter that puts its questions to ask, or fails them if that is nil.
func New(ask func(question string) (string, error)) *Prompter { return &Prompter{ask: ask} }

// ForLogin returns the Prompter for one login. That of an unattended login
// repeats p's remembered answers, and asks nothing new.
func (p *Prompter) ForLogin(unattended bool) *Prompter {
	if unattended && p.HasTerminal() {
		return &Prompter{ask: func(string) (string, error) { return "", errUnattended }, attended: p}
	}
	return p
}

// HasTerminal reports whether New was given a way to ask.
func (p *Prompter) HasTerminal() bool { return p.ask != nil }

// Ask puts a question, and does not remember the answer.
func (p *Prompter) Ask(question string) (string, error) {
	if !p.HasTerminal() {
		return "", errNoTerminal
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.ask(question)
}

// AskOnce gives every caller the answer that the first was given.
func (p *Prompter) AskOnce(question string) (string, error) {
	return p.Remember(question, func() (string, error) { return p.Ask(question) })
}

// Remember calls obtain the first time that it is given the question, and
// returns that result every time.
func (p *Prompter) Remember(question string, obtain func() (string, error)) (string, error) {
	if p.attended != nil {
		if !p.attended.hasAnswered(question) {
			return "", errUnattended
		}
		return p.attended.Remember(question, obtain)
	}
	defer p.answered.Store(question, true)
	return p.answers.Get(question, func() func() (string, error) { return sync.OnceValues(obtain) })()
}

func (p *Prompter) hasAnswered(question string) bool {
	_, answered := p.answered.Load(question)
	return answered
}

// Password asks once for an account's password. A jump host, if one is named, has
// its own: the hosts' password is never sent to it, nor its password to them.
func (p *Prompter) Password(user, jump string) (string, error) {
	return p.AskOnce(passwordQuestion(user, jump))
}

// MayHavePassword is false if Password is sure to fail. A login should then not
// begin that method, since PAM counts an unanswered question as a failed login.
func (p *Prompter) MayHavePassword(user, jump string) bool {
	if p.attended != nil {
		return p.attended.hasAnswered(passwordQuestion(user, jump))
	}
	return p.HasTerminal()
}

func passwordQuestion(user, jump string) string {
	if jump != "" {
		user += "@" + jump
	}
	return "SSH password for " + user + ": "
}

// AsksForPassword reports whether a server's question is for the account's
// password, and not for a one-time or a new one.
func AsksForPassword(question string) bool {
	question = strings.ToLower(question)
	return strings.Contains(question, "password") && !strings.Contains(question, "one-time") && !strings.Contains(question, "new ")
}
