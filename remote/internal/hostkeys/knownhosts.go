package hostkeys

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sub/sub/remote/internal/sshconfig"
)

// knownHosts is one known_hosts file, read once and indexed by name. Like
// OpenSSH, it skips the lines that it cannot read. It is safe for concurrent use.
type knownHosts struct {
	path string // empty for lines in memory

	mu       sync.RWMutex
	lines    int
	byName   map[string][]*knownKey
	patterns []*knownKey // those that cannot be indexed: wildcards and hashes
}

// knownKey is one line of known_hosts.
type knownKey struct {
	marker string // "", "@cert-authority" or "@revoked"
	hosts  string
	hashed *hashedName
	kind   string
	key    string // base64, parsed only if the line is for the host that is looked up
	line   int
}

func readKnownHosts(path string) *knownHosts {
	text, _ := os.ReadFile(path) // as for ssh, a file that cannot be read knows no host
	return parseKnownHosts(path, text)
}

func parseKnownHosts(path string, text []byte) *knownHosts {
	file := &knownHosts{path: path, byName: map[string][]*knownKey{}}
	for line := range strings.Lines(string(text)) {
		file.index(line)
	}
	return file
}

// index adds a line of the form "[MARKER] HOSTS KIND KEY", and skips any other.
func (f *knownHosts) index(line string) {
	f.lines++
	entry := &knownKey{line: f.lines}
	fields := strings.Fields(line)
	if len(fields) > 0 && (fields[0] == "@cert-authority" || fields[0] == "@revoked") {
		entry.marker, fields = fields[0], fields[1:]
	}
	if len(fields) < 3 || strings.ContainsAny(fields[0][:1], "#@") {
		return
	}
	hosts, kind, key := fields[0], fields[1], fields[2]
	entry.hosts, entry.kind, entry.key = strings.ToLower(hosts), kind, key
	if strings.HasPrefix(hosts, "|") {
		entry.hashed = parseHashedName(hosts)
		if entry.hashed == nil {
			return
		}
	}
	if strings.ContainsAny(entry.hosts, "*?!|") {
		f.patterns = append(f.patterns, entry)
		return
	}
	for name := range strings.SplitSeq(entry.hosts, ",") {
		f.byName[name] = append(f.byName[name], entry)
	}
}

// A trustedKey is a line of known_hosts that is for the host that is looked up.
type trustedKey struct {
	ssh.PublicKey
	marker string
	where  string // FILE:LINE, or empty for a key in memory
	// wildcard is whether the line is for hosts that it does not name.
	wildcard bool
}

func (f *knownHosts) lookup(name string) []trustedKey {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.lookupLocked(name)
}

func (f *knownHosts) lookupLocked(name string) []trustedKey {
	var found []trustedKey
	add := func(entry *knownKey) {
		key := trustedKey{PublicKey: entry.parse(), marker: entry.marker, wildcard: strings.ContainsAny(entry.hosts, "*?")}
		if f.path != "" {
			key.where = fmt.Sprintf("%s:%d", sshconfig.TidyPath(f.path), entry.line)
		}
		if key.PublicKey != nil {
			found = append(found, key)
		}
	}
	for _, entry := range f.byName[name] {
		add(entry)
	}
	hasher := newNameHasher(name)
	for _, entry := range f.patterns {
		if entry.hashed != nil && hasher.matches(entry.hashed) || entry.hashed == nil && entry.matches(name) {
			add(entry)
		}
	}
	return found
}

// parse returns nil if the key is damaged, or not of the type that the line says.
func (k *knownKey) parse() ssh.PublicKey {
	blob, err := base64.StdEncoding.DecodeString(k.key)
	if err != nil {
		return nil
	}
	key, err := ssh.ParsePublicKey(blob)
	if err != nil || !isOfType(key, k.kind) {
		return nil
	}
	return key
}

func isOfType(key ssh.PublicKey, algorithm string) bool {
	return key.Type() == algorithm || key.Type() == ssh.KeyAlgoRSA && strings.HasPrefix(algorithm, "rsa-sha2-")
}

func (k *knownKey) matches(name string) bool {
	matched := false
	for pattern := range strings.SplitSeq(k.hosts, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if sshconfig.MatchWildcard(pattern, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// learn appends a key, unless another connection has added one for
// that name meanwhile. It returns the keys that the file now has for it.
func (f *knownHosts) learn(name string, key ssh.PublicKey, hashed bool) ([]trustedKey, error) {
	if f.path == os.DevNull {
		return []trustedKey{{PublicKey: key}}, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := plainKeys(f.lookupLocked(name)); len(known) > 0 {
		return known, nil
	}
	entry := " " + string(ssh.MarshalAuthorizedKey(key))
	written := name
	if hashed {
		written = knownhosts.HashHostname(name)
	}
	var err error
	if f.path != "" {
		err = appendLine(f.path, written+entry)
	}
	if err == nil {
		f.index(name + entry)
	}
	return []trustedKey{{PublicKey: key}}, err
}

// appendLine adds one whole line, even after a last line that has no end.
func appendLine(path, line string) (err error) {
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // without locks, one append is still whole
	info, err := file.Stat()
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if info.Size() > 0 {
		if _, err := file.ReadAt(last, info.Size()-1); err != nil {
			return err
		}
	}
	if last[0] != '\n' {
		line = "\n" + line
	}
	_, err = file.WriteString(line)
	return err
}
