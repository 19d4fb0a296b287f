// Package mask hides secrets in text, whole or arriving in pieces.
package mask

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/value"
)

const (
	// Masked stands in for a secret.
	Masked = "***"
	// shortestPiece is the least of a secret that is worth hiding by itself.
	shortestPiece = 4
	// longestWait is how many line breaks are held for the rest of a secret.
	longestWait = 1 << 10
)

// Masker hides secrets. It looks through line breaks and colours, so it does not
// matter where a secret's own lines end, or how a program has wrapped or painted it.
// It is safe for concurrent use, and its copies, streams and readers all learn what is added.
type Masker struct{ *known }

type known struct {
	mu         sync.RWMutex
	list       [][]byte        // only ever appended to
	added, has map[string]bool // the secrets, and the patterns
}

// New returns a Masker of the secrets.
func New(secrets []string) Masker {
	m := Masker{&known{added: map[string]bool{}, has: map[string]bool{}}}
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
		m.added[secret] = true
		for _, form := range formsOf(secret) {
			if pattern, _ := bare([]byte(form)); len(bytes.TrimSpace(pattern)) > 0 && !m.has[string(pattern)] {
				m.list, m.has[string(pattern)] = append(m.list, pattern), true
			}
		}
	}
}

func (m Masker) patterns() [][]byte {
	if m.known == nil {
		return nil
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.list
}

func formsOf(secret string) []string {
	inJSON, _ := json.Marshal(secret) // a string always can be
	quoted := strconv.Quote(secret)
	forms := []string{secret, strings.TrimSpace(secret), quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1])}
	forms = append(forms, strings.ReplaceAll(secret, "'", `'\''`), inBashEscapes(secret)) // as set -x has it
	for line := range strings.Lines(secret) {                                             // a log's end may hold only some of them
		if line = strings.TrimSpace(line); len(line) >= shortestPiece {
			forms = append(forms, line)
		}
	}
	return forms
}

// inBashEscapes writes text as bash does within $'…', in the C locale.
func inBashEscapes(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if i := strings.IndexByte("\a\b\t\n\v\f\r\x1b\\'", b); i >= 0 {
			escaped.Write([]byte{'\\', `abtnvfrE\'`[i]})
		} else if b < ' ' || b > '~' {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func isBreak(b byte) bool { return b == '\n' || b == '\r' }

var (
	leadingColour    = regexp.MustCompile(`^(` + plaintext.Colour + `)`)
	unfinishedColour = regexp.MustCompile(`^(\x1b\(?|` + plaintext.ColourStart + `)$`)
)

// bare drops line breaks and colours. It also returns where each byte that is
// left came from.
func bare(text []byte) (joined []byte, origins []int) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\x1b' {
			if code := leadingColour.Find(text[i:]); code != nil {
				i += len(code) - 1
				continue
			}
		}
		if !isBreak(text[i]) {
			joined, origins = append(joined, text[i]), append(origins, i)
		}
	}
	return joined, origins
}

// Empty reports whether there is nothing to hide so far.
func (m Masker) Empty() bool { return len(m.patterns()) == 0 }

// Text masks a whole text.
func (m Masker) Text(text string) string {
	holds := func(pattern []byte) bool { return strings.Contains(text, string(pattern)) }
	if m.Empty() || !strings.ContainsAny(text, "\n\r\x1b") && !slices.ContainsFunc(m.patterns(), holds) {
		return text
	}
	stream := Stream{Masker: m}
	return string(stream.Feed([]byte(text), true))
}

// Stream masks text that arrives in pieces.
type Stream struct {
	Masker
	held   []byte // may be the start of a secret
	colour []byte // may be the start of a colour, and comes after held
	hidden int    // how many bytes of held are within a secret already found
	shown  int    // how many were passed on all the same
	inMask bool
}

// Feed returns what can safely be shown so far; with last, all that is left.
func (s *Stream) Feed(piece []byte, last bool) []byte {
	patterns := s.patterns()
	if len(patterns) == 0 {
		return piece
	}
	piece, s.colour = append(s.colour, piece...), nil
	if start := bytes.LastIndexByte(piece, '\x1b'); !last && start >= 0 && unfinishedColour.Match(piece[start:]) {
		piece, s.colour = piece[:start], slices.Clone(piece[start:])
	}
	text := append(s.held, piece...) //nolint:gocritic // held is replaced below
	joined, origins := bare(text)
	secret := make([]bool, len(text))
	for i := range s.hidden {
		secret[i] = true
	}
	cut, keep := len(text), len(text)
	for _, pattern := range patterns {
		for from, marked := 0, 0; ; from++ {
			at := bytes.Index(joined[from:], pattern)
			if at < 0 {
				break
			}
			from += at
			for marked = max(marked, origins[from]); marked <= origins[from+len(pattern)-1]; marked++ {
				secret[marked] = true
			}
		}
		if n := overlap(joined, pattern); !last && n > 0 && len(text)-origins[len(joined)-1] < longestWait {
			keep = min(keep, origins[len(joined)-n])
			// A whole line is not held up for its last letter or two.
			if n >= shortestPiece || !isBreak(text[len(text)-1]) {
				cut = min(cut, origins[len(joined)-n])
			}
		}
	}

	var shown []byte
	for cut = max(cut, s.shown); s.shown < cut; s.shown++ {
		if b := text[s.shown]; !secret[s.shown] || isBreak(b) {
			shown, s.inMask = append(shown, b), false
		} else if !s.inMask {
			shown, s.inMask = append(shown, Masked...), true
		}
	}
	s.held, s.hidden, s.shown = slices.Clone(text[keep:]), 0, cut-keep
	for s.hidden < len(s.held) && secret[keep+s.hidden] {
		s.hidden++
	}
	return shown
}

// overlap returns the length of the longest end of text that pattern starts with.
func overlap(text, pattern []byte) int {
	for n := min(len(text), len(pattern)-1); n > 0; n-- {
		if bytes.HasSuffix(text, pattern[:n]) {
			return n
		}
	}
	return 0
}

// Value masks every string, key and number within a fact or a var, in a copy of it.
func (m Masker) Value(v any) any {
	switch v := v.(type) {
	case string:
		return m.Text(v)
	case value.Text:
		return m.Text(string(v))
	case value.Broken:
		return m.Value(v.Arrived)
	case []string:
		return lists.Map(v, m.Text)
	case []any:
		return lists.Map(v, m.Value)
	case map[string]any:
		safe := make(map[string]any, len(v))
		for key, each := range v {
			safe[m.Text(key)] = m.Value(each)
		}
		return safe
	case int, float64:
		if m.Empty() {
			break
		}
		if text := plaintext.CompactJSON(v); m.Text(text) != text {
			return m.Text(text)
		}
	}
	return v
}

// Reader masks what is read from source.
func (m Masker) Reader(source io.Reader) io.Reader {
	return &reader{source: source, stream: Stream{Masker: m}}
}

type reader struct {
	source io.Reader
	stream Stream
	ready  []byte
	err    error
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && len(p) > 0 {
		if r.err != nil {
			return 0, r.err
		}
		var n int
		n, r.err = r.source.Read(p)
		r.ready = r.stream.Feed(p[:n], r.err != nil)
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}
