package mask

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// ownNames holds the names and paths that the file and the inventory give. Each is
// true if it may be a folder, all below which is its own too.
type ownNames map[string]bool

// Spare has Message leave these names as they are. With the password "postgres", masking the host
// postgres1 would hide nothing, give the password away, and make a message useless.
func (m Masker) Spare(names ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range names {
		m.own.add(name)
	}
}

// SparePaths is Spare for paths, with the folders above them and all that lies below.
func (m Masker) SparePaths(paths ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range paths {
		name = cleanName(name)
		m.own[name] = name != "/" && name != "."
		for name = path.Dir(name); len(name) > 1; name = path.Dir(name) {
			m.own.add(name)
		}
	}
}

func (n ownNames) add(name string) {
	if _, has := n[name]; !has {
		n[name] = false
	}
}

func cleanName(name string) string { return path.Clean(strings.TrimPrefix(name, "~/")) }

func (n ownNames) has(word string) bool {
	if _, has := n[word]; has {
		return true
	}
	name := cleanName(word)
	if _, has := n[name]; has {
		return true
	}
	for ; len(name) > 1; name = path.Dir(name) {
		if n[name] {
			return true
		}
	}
	return false
}

var (
	// word is what a name may be in a message.
	word = regexp.MustCompile(`[^\s"'(),;]+`)
	// afterName is what may follow one there, such as the ":12:" of a place in a file.
	afterName = regexp.MustCompile(`(:\d+)?[:.?]?$`)
)

// namesWithSecrets finds, in order, the names in a message that hold a whole secret, and no part of one that goes on outside them.
// A name that is a secret, and nothing more, counts only in the first line and outside quotes: elsewhere it may be a value.
func (m Masker) namesWithSecrets(text string) (names []span) {
	var secrets []span
	for _, finder := range m.automata() {
		found, _ := finder.find([]byte(text))
		secrets = append(secrets, found...)
	}
	if secrets == nil {
		return nil
	}
	// joined is whether a secret goes on from the byte before to this one.
	joined, starts := make([]bool, len(text)+1), make([]bool, len(text))
	for _, secret := range secrets {
		starts[secret.start] = true
		for i := secret.start + 1; i < secret.end; i++ {
			joined[i] = true
		}
	}
	firstLine, _, _ := strings.Cut(text, "\n")
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, at := range word.FindAllStringIndex(text, -1) {
		start, end := at[0], at[1]
		if !slices.Contains(starts[start:end], true) {
			continue
		} else if trimmed := strings.TrimRight(text[start:end], ":."); m.own.has(trimmed) {
			end = start + len(trimmed)
		} else if end = start + len(afterName.ReplaceAllString(text[start:end], "")); !m.own.has(text[start:end]) {
			continue
		}
		mayBeValue := m.has[text[start:end]] && (end > len(firstLine) || start > 0 && text[start-1] == '"')
		if !joined[start] && !joined[end] && !mayBeValue {
			names = append(names, span{start, end})
		}
	}
	return names
}
