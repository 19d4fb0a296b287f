package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/remote/internal/deadline"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/sshhop"
)

// login chooses what to offer a server next, and remembers it for the message
// in case nothing is accepted.
type login struct {
	hop      *sshhop.Hop
	prompter *prompt.Prompter
	limit    *deadline.Deadline
	link     *link
	keys     []identity // those yet to be offered
	notes    []string   // why keys were of no use

	begun         bool     // whether the handshake is over
	methods       []string // those that the server last asked for
	offered       []string
	serverMessage string // the latest, such as pam_nologin's
	unlockErr     error  // why a key that was needed could not be opened
	passwordSent  bool
}

const longestServerMessage = 16 << 10

var (
	errNothingLeft = errors.New("nothing left to offer")
	errHungUp      = errors.New("the server closed the connection")
)

// nextMethod returns the next way to log in that both the server and the config allow.
func (l *login) nextMethod(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	l.begun, l.methods = true, state.AllowedMethods
	if l.link.ended.Load() { // x/crypto takes a closed connection for a refusal
		return nil, errHungUp
	}
	order := cmp.Or(l.hop.Get("preferredauthentications"), "publickey,keyboard-interactive,password")
	for method := range strings.SplitSeq(order, ",") {
		if !slices.Contains(state.AllowedMethods, method) {
			continue
		}
		// A refused password is not sent again by another method.
		mayAsk := l.prompter.MayHavePassword(l.hop.User(), l.hop.JumpName()) && !l.hop.On("batchmode") && !slices.Contains(state.TriedMethods, method) &&
			(!l.passwordSent || len(state.PartialSuccessMethods) > 0)
		switch {
		case method == "publickey" && !l.hop.Off("pubkeyauthentication"):
			if signer := l.nextKey(); signer != nil {
				return ssh.PublicKeys(signer), nil
			}
		case method == "keyboard-interactive" && mayAsk && !l.hop.Off("kbdinteractiveauthentication"):
			return ssh.KeyboardInteractive(l.answer), nil
		case method == "password" && mayAsk && !l.hop.Off("passwordauthentication"):
			return ssh.PasswordCallback(l.password), nil
		}
	}
	return nil, errNothingLeft
}

// keepMessage keeps what the server says in answer to an offer. It ignores the
// banner that comes before the first offer, which everyone is shown.
func (l *login) keepMessage(message string) error {
	message = strings.TrimSpace(message)
	if l.begun && message != "" {
		l.serverMessage = message[:min(len(message), longestServerMessage)]
	}
	return nil
}

func (l *login) nextKey() ssh.Signer {
	for len(l.keys) > 0 {
		key := l.keys[0]
		l.keys = l.keys[1:]
		if key.public == nil { // an encrypted PEM file hides even the public key
			signer, err := l.openKey(key)
			if err != nil {
				continue
			}
			key.public = signer.PublicKey()
		}
		if l.hop.Unattended && sshhop.NeedsTouch(key.public.Type()) {
			l.notes = append(l.notes, key.label+": a security key would wait for a touch")
			continue
		}
		if algorithms := l.signatureAlgorithms(key.public); len(algorithms) > 0 {
			l.offered = append(l.offered, key.label)
			return lazySigner{key, algorithms, l}
		}
		l.notes = append(l.notes, key.label+": not among PubkeyAcceptedAlgorithms")
	}
	return nil
}

func (l *login) signatureAlgorithms(key ssh.PublicKey) []string {
	const certified = "-cert-v01@openssh.com"
	suffix := ""
	if parsed, err := ssh.ParsePublicKey(key.Marshal()); err == nil { // an agent's keys are opaque
		if certificate, ok := parsed.(*ssh.Certificate); ok {
			key, suffix = certificate.Key, certified
		}
	}
	algorithms := []string{key.Type()}
	if key.Type() == ssh.KeyAlgoRSA {
		algorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return slices.DeleteFunc(algorithms, func(name string) bool {
		if suffix != "" {
			name = strings.TrimSuffix(name, "@openssh.com") + suffix
		}
		return len(l.hop.Allowed("pubkeyacceptedalgorithms", []string{name})) == 0
	})
}

func (l *login) openKey(key identity) (ssh.Signer, error) {
	defer l.limit.Pause()()
	signer, err := key.signer(l.hop.Unattended || l.hop.On("batchmode"))
	if err != nil {
		l.unlockErr = err
	}
	return signer, err
}

func (l *login) password() (string, error) {
	defer l.limit.Pause()()
	password, err := l.prompter.Password(l.hop.User(), l.hop.JumpName())
	if err == nil {
		l.passwordSent = true
		l.offered = append(l.offered, sshhop.APassword)
	}
	return password, err
}

// answer replies to the questions of keyboard-interactive.
func (l *login) answer(_, instruction string, questions []string, _ []bool) ([]string, error) {
	_ = l.keepMessage(instruction) // it never fails
	answers := make([]string, len(questions))
	for i, question := range questions {
		var err error
		if prompt.AsksForPassword(question) {
			answers[i], err = l.password()
		} else { // a one-time code is good for one host
			resume := l.limit.Pause()
			answers[i], err = l.prompter.Ask(fmt.Sprintf("(%s@%s) %s", l.hop.User(), l.hop.Target.Host, question))
			resume()
		}
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// refusal describes a login that the server ended, or that ran out of offers.
func (l *login) refusal(err error) *hosterr.Error {
	if l.unlockErr != nil {
		return l.hop.KeyLocked(l.unlockErr)
	}
	if errors.Is(err, errHungUp) {
		return l.hop.LoginCutOff(l.offered, l.serverMessage)
	}
	notes := l.notes
	if l.serverMessage != "" {
		notes = append(notes, l.serverMessage)
	}
	if strings.Contains(err.Error(), sshhop.TooManyKeys) {
		notes = append(notes, sshhop.TooManyKeysNote)
	} else if !errors.Is(err, errNothingLeft) {
		notes = append(notes, "the server hung up: "+hosterr.ShortReason(err))
	}
	if !l.prompter.HasTerminal() && slices.Contains(l.methods, "password") {
		notes = append(notes, sshhop.NoTerminalNote)
	}
	return l.hop.LoginRefused(l.offered, strings.Join(l.methods, ", "), notes)
}

// lazySigner opens its key when it is first asked to sign.
type lazySigner struct {
	identity
	algorithms []string
	login      *login
}

func (s lazySigner) PublicKey() ssh.PublicKey { return s.public }
func (s lazySigner) Algorithms() []string     { return s.algorithms }

func (s lazySigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return s.SignWithAlgorithm(random, data, s.algorithms[0])
}

func (s lazySigner) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := s.login.openKey(s.identity)
	if err != nil {
		return nil, err
	}
	// An agent may never answer, and closing the connection would not wake it.
	var signature *ssh.Signature
	signed := make(chan error, 1)
	go func() {
		var err error
		if withAlgorithm, ok := signer.(ssh.AlgorithmSigner); ok {
			signature, err = withAlgorithm.SignWithAlgorithm(random, data, algorithm)
		} else {
			signature, err = signer.Sign(random, data)
		}
		signed <- err
	}()
	select {
	case err := <-signed:
		if err != nil {
			s.login.notes = append(s.login.notes, s.label+": "+hosterr.ShortReason(err))
		}
		return signature, err
	case <-s.login.limit.Context().Done():
		return nil, deadline.ErrPassed
	}
}
