// Package mask hides secrets in text, whole or arriving in pieces, and keeps what hosts say from being shown in any other way.
package mask

import (
	"slices"
	"strings"
	"sync"
)

const (
	// Masked stands in for a secret.
	Masked = "***"
	// Shortest is the least of a secret that is worth hiding by itself.
	Shortest = 4
)

// Masker hides secrets. It looks through line breaks and colours, so it does not
// matter where a secret's own lines end, or how a program has wrapped or painted it.
// It is safe for concurrent use, and its copies, streams and readers all learn what is added.
type Masker struct {
	*known
	// Doubt, if set, says why there may be secrets that it does not know. It then withholds every Quote.
	Doubt string
}

type known struct {
	mu         sync.RWMutex
	marks      map[Mark]bool
	added, has map[string]bool // the secrets, and the patterns
	// built holds automata of falling sizes, and waiting the patterns that are in none yet.
	built   []*automaton
	waiting []string
	// byEnd holds the patterns by their last shortestRemnant bytes.
	byEnd map[string][]string
	own   ownNames
}

// New returns a Masker of the secrets.
func New(secrets []string) Masker {
	m := Masker{known: &known{marks: map[Mark]bool{}, added: map[string]bool{}, has: map[string]bool{}, byEnd: map[string][]string{}, own: ownNames{}}}
	m.Add(secrets...)
	return m
}

// Add hides more secrets from now on, in each form that a program may print them.
func (m Masker) Add(secrets ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, secret := range secrets {
		if m.added[secret] {
			continue
		}
		m.added[secret], m.marks[MarkOf(secret)] = true, true
		for _, pattern := range patternsOf(secret) {
			m.addPattern(pattern)
		}
	}
}

func (k *known) addPattern(pattern string) {
	if k.has[pattern] {
		return
	}
	k.has[pattern], k.waiting = true, append(k.waiting, pattern)
	if len(pattern) > shortestRemnant {
		end := pattern[len(pattern)-shortestRemnant:]
		k.byEnd[end] = append(k.byEnd[end], pattern)
	}
}

// automata find all the patterns between them. New ones are built together with those of any automaton
// that is not much larger, so there are few, and secrets that come one by one do not cost their number's square.
func (m Masker) automata() []*automaton {
	if m.known == nil {
		return nil
	}
	m.mu.RLock()
	built, complete := m.built, m.waiting == nil
	m.mu.RUnlock()
	if complete {
		return built
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.waiting == nil {
		return m.built
	}
	size := 0
	for _, pattern := range m.waiting {
		size += len(pattern)
	}
	for last := len(m.built) - 1; last >= 0 && m.built[last].size <= 4*size; last-- {
		size, m.waiting, m.built = size+m.built[last].size, append(m.waiting, m.built[last].patterns...), m.built[:last]
	}
	m.built, m.waiting = append(slices.Clip(m.built), newAutomaton(m.waiting)), nil
	return m.built
}

// Empty reports whether there is nothing to hide so far.
func (m Masker) Empty() bool { return len(m.automata()) == 0 }

// Text masks a whole text, all of which may hold secrets.
func (m Masker) Text(text string) string { return m.show(text, m.hide) }

// Holds reports whether a text holds a secret.
func (m Masker) Holds(text string) bool { return m.hide(text) != text }

func (m Masker) hide(text string) string {
	finders := m.automata()
	finds := func(a *automaton) bool { spans, _ := a.find([]byte(text)); return spans != nil }
	if len(finders) == 0 || !strings.ContainsAny(text, "\n\r\x1b") && !slices.ContainsFunc(finders, finds) {
		return text
	}
	stream := Stream{Masker: m}
	if masked := stream.Feed([]byte(text), true); string(masked) != text {
		return string(masked)
	}
	return text // which a fleet's hosts may share
}
