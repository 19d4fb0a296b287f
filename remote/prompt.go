package remote

import (
	"errors"
	"sync"

	"github.com/sub/sub/internal/parallel"
)

var errNoTerminal = errors.New("there is no terminal to ask on")

var errUnattended = errors.New("the login needs an answer from the operator")

const passphraseTries = 3

// prompter puts one question to the operator at a time.
type prompter struct {
	prompt func(question string) (string, error)

	mu      sync.Mutex
	answers parallel.Memo[func() (string, error)]
	given   sync.Map // the questions that have been answered

	attended *prompter // if set, this one only repeats its answers
}

// forHop returns the prompter for a login to hop.
func (p *prompter) forHop(hop *settings) *prompter {
	if hop.unattended && p.prompt != nil {
		return &prompter{prompt: func(string) (string, error) { return "", errUnattended }, attended: p}
	}
	return p
}

func (p *prompter) ask(question string) (string, error) {
	if p.prompt == nil {
		return "", errNoTerminal
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.prompt(question)
}

// askOnce gives every host the answer that the first was given.
func (p *prompter) askOnce(question string) (string, error) {
	return p.once(question, func() (string, error) { return p.ask(question) })
}

func (p *prompter) once(question string, ask func() (string, error)) (string, error) {
	if p.attended != nil {
		if _, given := p.attended.given.Load(question); !given {
			return "", errUnattended
		}
		return p.attended.once(question, ask)
	}
	defer p.given.Store(question, true)
	return p.answers.Get(question, func() func() (string, error) { return sync.OnceValues(ask) })()
}

// password asks for an account's password. A jump host has its own: the hosts'
// password is never sent to it, nor its password to them.
func (p *prompter) password(user, jump string) (string, error) {
	return p.askOnce(passwordQuestion(user, jump))
}

// mayBeginPassword is false where no password will come. PAM counts a question
// that is left unanswered as a failed login.
func (p *prompter) mayBeginPassword(user, jump string) bool {
	if p.attended != nil {
		_, given := p.attended.given.Load(passwordQuestion(user, jump))
		return given
	}
	return p.prompt != nil
}

func passwordQuestion(user, jump string) string {
	if jump != "" {
		user += "@" + jump
	}
	return "SSH password for " + user + ": "
}
