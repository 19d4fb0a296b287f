package builtin

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/hostkeys"
	"github.com/sub/sub/remote/internal/prompt"
	"github.com/sub/sub/remote/internal/sshconfig"
	"github.com/sub/sub/remote/internal/sshhop"
)

// keyring holds the operator's keys. Each file and each agent is read once.
type keyring struct {
	prompter     *prompt.Prompter
	agentTimeout time.Duration // for listing an agent's keys
	given        []identity    // from Options.Keys
	files        parallel.Memo[*keyFile]
	agents       parallel.Memo[[]ssh.Signer]

	mu      sync.Mutex
	sockets []io.Closer
}

// An identity is a key that can be offered. Its private half is opened only
// once a server has said that it would accept it.
type identity struct {
	label  string
	public ssh.PublicKey
	signer func(unattended bool) (ssh.Signer, error)
}

type keyFile struct {
	identity
	problem error // why it cannot sign, if it cannot
}

// parseKeys reads private keys from memory. Its errors quote nothing of them,
// which x/crypto's might.
func parseKeys(keys [][]byte) ([]identity, error) {
	var parsed []identity
	for i, text := range keys {
		label := fmt.Sprintf("given key %d", i+1)
		signer, err := ssh.ParsePrivateKey(bytes.TrimSpace(text))
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
			return nil, fmt.Errorf("%s needs a passphrase; give it without one", label)
		} else if err != nil {
			return nil, fmt.Errorf("%s is not a private key in OpenSSH or PEM form", label)
		}
		parsed = append(parsed, identity{label, signer.PublicKey(), alreadyOpen(signer)})
	}
	return parsed, nil
}

// identities returns the keys to offer a host, and notes on the files that are
// of no use. Keys named for the host go first, since sshd hangs up after six.
func (k *keyring) identities(hop *sshhop.Hop) (all []identity, notes []string) {
	agentKeys := slices.Clone(k.agentKeys(hop.AgentSocket()))
	names := hop.All("identityfile")
	named := hop.NamesIdentities()
	var first, last []identity
	certificates := k.certificates(hop)
	for _, key := range k.given {
		first = append(append(first, certified(key, certificates)...), key)
	}
	for _, name := range names {
		path := hop.Path(name)
		file := k.file(path)
		key := file.identity
		inAgent := slices.IndexFunc(agentKeys, func(s ssh.Signer) bool { return key.public != nil && hostkeys.SameKey(s.PublicKey(), key.public) })
		switch {
		case inAgent >= 0:
			key.signer = alreadyOpen(agentKeys[inAgent])
			agentKeys = slices.Delete(agentKeys, inAgent, inAgent+1)
		case file.problem != nil:
			_, isCertificate := file.public.(*ssh.Certificate)
			if !isCertificate && name != "none" && (named || !errors.Is(file.problem, fs.ErrNotExist)) {
				notes = append(notes, key.label+": "+hosterr.ShortReason(file.problem))
			}
			continue
		}
		keys := append(certified(key, certificates), key)
		if named || inAgent >= 0 {
			first = append(first, keys...)
		} else {
			last = append(last, keys...)
		}
	}
	for _, signer := range agentKeys {
		key := identity{agentLabel(signer.PublicKey()), signer.PublicKey(), alreadyOpen(signer)}
		first = append(first, certified(key, certificates)...)
		if !hop.On("identitiesonly") {
			first = append(first, key)
		}
	}
	return append(first, last...), notes
}

// agentLabel names a key as ssh-add -l does, but briefly: there may be many.
func agentLabel(key ssh.PublicKey) string {
	if held, ok := key.(*agent.Key); ok && held.Comment != "" {
		return fmt.Sprintf("%.40s (agent)", sshconfig.TidyPath(held.Comment))
	}
	return fmt.Sprintf("%.15s (agent)", ssh.FingerprintSHA256(key))
}

// alreadyOpen is the signer of an identity that needs no passphrase.
func alreadyOpen(signer ssh.Signer) func(bool) (ssh.Signer, error) {
	return func(bool) (ssh.Signer, error) { return signer, nil }
}

func (k *keyring) file(path string) *keyFile {
	return k.files.Get(path, func() *keyFile { return k.read(path) })
}

// certificates returns those that are named by CertificateFile or IdentityFile,
// or lie beside a key.
func (k *keyring) certificates(hop *sshhop.Hop) []identity {
	var found []identity
	add := func(path string) {
		file := k.file(path)
		_, isCertificate := file.public.(*ssh.Certificate)
		if isCertificate && !slices.ContainsFunc(found, func(each identity) bool { return hostkeys.SameKey(each.public, file.public) }) {
			found = append(found, file.identity)
		}
	}
	for _, name := range slices.Concat(hop.All("certificatefile"), hop.All("identityfile")) {
		path := hop.Path(name)
		add(path)
		add(strings.TrimSuffix(path, ".pub") + "-cert.pub")
	}
	return found
}

// certified returns the key under each certificate that is for it.
func certified(key identity, certificates []identity) []identity {
	var under []identity
	for _, each := range certificates {
		if certificate, ok := each.public.(*ssh.Certificate); ok && key.public != nil && hostkeys.SameKey(certificate.Key, key.public) {
			under = append(under, identity{each.label, certificate, key.signer})
		}
	}
	return under
}

func readPublicKey(path string) ssh.PublicKey {
	text, _ := os.ReadFile(path) // a missing file holds no key
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

func (k *keyring) read(path string) *keyFile {
	file := &keyFile{identity: identity{label: sshconfig.TidyPath(path)}}
	text, err := os.ReadFile(path)
	var signer ssh.Signer
	if err == nil {
		signer, err = ssh.ParsePrivateKey(text)
	}
	if err == nil {
		file.public, file.signer = signer.PublicKey(), alreadyOpen(signer)
		return file
	}
	// Whatever is wrong with the file, an agent may hold the key that it names.
	file.public = readPublicKey(path)
	if file.public == nil {
		file.public = readPublicKey(path + ".pub")
	}
	locked, ok := errors.AsType[*ssh.PassphraseMissingError](err)
	if !ok {
		file.problem = err
		if readPublicKey(path) != nil {
			file.problem = errors.New("it is a public key, and no agent holds the private one")
		} else if bytes.Contains(text, []byte("PRIVATE KEY-----")) {
			file.problem = cannotOpen(err)
		}
		return file
	}
	if locked.PublicKey != nil {
		file.public = locked.PublicKey
	}
	var asked atomic.Bool
	unlock := sync.OnceValues(func() (ssh.Signer, error) {
		defer asked.Store(true)
		return k.unlock(file.label, text)
	})
	file.signer = func(unattended bool) (ssh.Signer, error) {
		if unattended && !asked.Load() {
			return nil, sshhop.KeyNeedsPassphrase(file.label)
		}
		return unlock()
	}
	return file
}

// cannotOpen describes a key that x/crypto cannot read and ssh may, such as one in encrypted PKCS#8.
func cannotOpen(err error) error {
	return fmt.Errorf(`the built-in client cannot open it (%s); load it with ssh-add, or set client = "openssh" in [ssh]`, hosterr.ShortReason(err))
}

func (k *keyring) unlock(label string, text []byte) (ssh.Signer, error) {
	for range prompt.PassphraseTries {
		passphrase, err := k.prompter.Ask(fmt.Sprintf("Enter passphrase for key %s: ", label))
		if err != nil || passphrase == "" {
			break
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
		if err == nil {
			return signer, nil
		} else if !errors.Is(err, x509.IncorrectPasswordError) {
			return nil, fmt.Errorf("the key %s: %w", label, cannotOpen(err))
		}
	}
	return nil, sshhop.KeyNeedsPassphrase(label)
}

// agentKeys lists an agent's keys. A dead or silent agent has none.
func (k *keyring) agentKeys(socket string) []ssh.Signer {
	if socket == "" {
		return nil
	}
	return k.agents.Get(socket, func() []ssh.Signer {
		conn, err := new(net.Dialer).DialContext(context.Background(), "unix", socket)
		if err != nil {
			return nil
		}
		k.mu.Lock()
		k.sockets = append(k.sockets, conn)
		k.mu.Unlock()
		silent := time.AfterFunc(k.agentTimeout, func() { _ = conn.Close() })
		defer silent.Stop()
		signers, _ := agent.NewClient(conn).Signers()
		return signers
	})
}

func (k *keyring) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, socket := range k.sockets {
		_ = socket.Close()
	}
}
