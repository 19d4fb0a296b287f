package remote

import (
	"bytes"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// memoryKeys holds the host keys that are in no file.
type memoryKeys struct {
	given, learnt *knownHosts
	pinned        map[Target]ssh.PublicKey
	onNewKey      func(Target, string)

	mu        sync.Mutex
	announced map[Target]bool
}

func newMemoryKeys(options Options) (*memoryKeys, error) {
	keys := &memoryKeys{
		given: parseKnownHosts("", options.KnownHosts), learnt: parseKnownHosts("", nil),
		pinned: map[Target]ssh.PublicKey{}, onNewKey: options.OnNewKey, announced: map[Target]bool{},
	}
	for target, line := range options.HostKeys {
		key, _, prefix, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if _, isCertificate := key.(*ssh.Certificate); err != nil || isCertificate || len(prefix) > 0 || strings.Contains(strings.TrimSpace(line), "\n") {
			return nil, fmt.Errorf(`the host key for %s is not one public key, such as "ssh-ed25519 AAAA..."`, target)
		}
		keys.pinned[target] = key
	}
	return keys, nil
}

func (m *memoryKeys) announce(target Target, key ssh.PublicKey) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.onNewKey != nil && !m.announced[target] {
		m.announced[target] = true
		m.onNewKey(target, string(bytes.TrimSpace(ssh.MarshalAuthorizedKey(key))))
	}
}
