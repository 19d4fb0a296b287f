package remote

import (
	"errors"
	"sync"

	"github.com/sub/sub/internal/parallel"
)

var errNoTerminal = errors.New("there is no terminal to ask on")

const passphraseTries = 3

// prompter puts one question to the operator at a time.
type prompter struct {
	prompt func(question string) (string, error)

	mu      sync.Mutex
	answers parallel.Memo[func() (string, error)]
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
	return p.answers.Get(question, func() func() (string, error) { return sync.OnceValues(ask) })()
}

// password asks for an account's password. A jump host has its own: the hosts'
// password is never sent to it, nor its password to them.
func (p *prompter) password(user, jump string) (string, error) {
	if jump != "" {
		user += "@" + jump
	}
	return p.askOnce("SSH password for " + user + ": ")
}
