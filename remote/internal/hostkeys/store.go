// Package hostkeys reads and extends known_hosts, and decides whether to trust
// the key that a host offers.
package hostkeys

import (
	"fmt"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/remote/internal/destination"
)

// Options adds to what ssh's config says about host keys.
type Options struct {
	// AcceptNew trusts and records the key of an unknown host.
	AcceptNew bool
	// KnownHosts holds lines that count as those in the files do.
	KnownHosts []byte
	// Pinned gives the one key that a target may have, as a line of a .pub file.
	Pinned map[destination.Target]string
	// Accepted is like Pinned, but counts only for a target that known_hosts lacks.
	Accepted map[destination.Target]string
	// OnNewKey, if set, is told of a target's new key once, and no file is
	// written. Calls do not overlap.
	OnNewKey func(target destination.Target, line string)
	// Warn is told of a key that was accepted and could not be recorded.
	Warn func(format string, args ...any)
}

// Store holds the host keys for any number of connections, and reads each
// known_hosts file once. It is safe for concurrent use.
type Store struct {
	options          Options
	files            parallel.Memo[*knownHosts]
	given, learnt    *knownHosts // in memory
	pinned, accepted map[destination.Target]ssh.PublicKey

	mu        sync.Mutex
	announced map[destination.Target]bool
}

// NewStore fails if a pinned key cannot be read.
func NewStore(options Options) (store *Store, err error) {
	store = &Store{
		options: options, given: parseKnownHosts("", options.KnownHosts), learnt: parseKnownHosts("", nil), announced: map[destination.Target]bool{},
	}
	if store.pinned, err = parseKeys(options.Pinned); err != nil {
		return nil, err
	}
	store.accepted, err = parseKeys(options.Accepted)
	return store, err
}

func parseKeys(lines map[destination.Target]string) (map[destination.Target]ssh.PublicKey, error) {
	keys := map[destination.Target]ssh.PublicKey{}
	for target, line := range lines {
		key, _, prefix, _, err := ssh.ParseAuthorizedKey([]byte(line))
		_, isCertificate := key.(*ssh.Certificate)
		if err != nil || isCertificate || len(prefix) > 0 || strings.Contains(strings.TrimSpace(line), "\n") {
			return nil, fmt.Errorf(`the host key for %s is not one public key, such as "ssh-ed25519 AAAA..."`, target)
		}
		keys[target] = key
	}
	return keys, nil
}

func (s *Store) announce(target destination.Target, key ssh.PublicKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.options.OnNewKey != nil && !s.announced[target] {
		s.announced[target] = true
		s.options.OnNewKey(target, strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))))
	}
}

// Reason says why a key is not trusted.
type Reason int

// The reasons for an Error.
const (
	Unknown     Reason = iota + 1 // no key is known for the host
	Changed                       // another key is
	Rejected                      // it is revoked or too weak
	NotRecorded                   // it is new, and known_hosts cannot be written
)

// The messages for a key that known_hosts lacks or contradicts.
const (
	UnknownMessage = "the host's key is not in known_hosts"
	ChangedMessage = "the host's key differs from the one in known_hosts"
)

// Error is a host key that is not trusted.
type Error struct {
	Reason Reason
	// Message is the same for all hosts with this trouble, and Detail has the fingerprint.
	Message, Detail string
	// KnownAs is the name that was looked up.
	KnownAs string
	// OldKeyAt is the FILE:LINE of the key that was expected, if that is in a file.
	OldKeyAt string
}

func (e *Error) Error() string { return e.Message }
