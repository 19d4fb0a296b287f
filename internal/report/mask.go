package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	masked = "***"
	// shortestPiece is the least of a secret that is worth hiding by itself.
	shortestPiece = 4
	// longestWait is how many line breaks are held for the rest of a secret.
	longestWait = 1 << 10
)

// masker hides secrets. It looks through line breaks and colours, so it does not
// matter where a secret's own lines end, or how a program has wrapped or painted it.
type masker struct {
	patterns [][]byte
}

func newMasker(secrets []string) masker {
	var spellings []string
	for _, secret := range secrets {
		inJSON, _ := json.Marshal(secret) // a string always can be
		quoted := strconv.Quote(secret)
		spellings = append(spellings, secret, strings.TrimSpace(secret), quoted[1:len(quoted)-1], string(inJSON[1:len(inJSON)-1]))
		spellings = append(spellings, strings.ReplaceAll(secret, "'", `'\''`), inBashEscapes(secret)) // as set -x has it
		for line := range strings.Lines(secret) {                                                     // a log's end may hold only some of them
			if line = strings.TrimSpace(line); len(line) >= shortestPiece {
				spellings = append(spellings, line)
			}
		}
	}
	slices.Sort(spellings)
	var m masker
	for _, spelling := range slices.Compact(spellings) {
		if pattern, _ := bare([]byte(spelling)); len(bytes.TrimSpace(pattern)) > 0 {
			m.patterns = append(m.patterns, pattern)
		}
	}
	return m
}

// inBashEscapes spells text as bash does within $'…', in the C locale.
func inBashEscapes(text string) string {
	var spelt strings.Builder
	for _, b := range []byte(text) {
		if i := strings.IndexByte("\a\b\t\n\v\f\r\x1b\\'", b); i >= 0 {
			spelt.Write([]byte{'\\', `abtnvfrE\'`[i]})
		} else if b < ' ' || b > '~' {
			fmt.Fprintf(&spelt, `\%03o`, b)
		} else {
			spelt.WriteByte(b)
		}
	}
	return spelt.String()
}

func isBreak(b byte) bool { return b == '\n' || b == '\r' }

var (
	leadingColour    = regexp.MustCompile(`^(` + colour + `)`)
	unfinishedColour = regexp.MustCompile(`^(\x1b\(?|` + colourStart + `)$`)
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

func (m masker) mask(text string) string {
	if len(m.patterns) == 0 {
		return text
	}
	stream := maskStream{masker: m}
	return string(stream.feed([]byte(text), true))
}

// maskStream masks text that arrives in pieces.
type maskStream struct {
	masker
	held   []byte // may be the start of a secret
	colour []byte // may be the start of a colour, and comes after held
	hidden int    // how many bytes of held are within a secret already found
	shown  int    // how many were passed on all the same
	inMask bool
}

// feed returns what can safely be shown so far; with last, all that is left.
func (s *maskStream) feed(piece []byte, last bool) []byte {
	if len(s.patterns) == 0 {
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
	for _, pattern := range s.patterns {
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
			shown, s.inMask = append(shown, masked...), true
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

// maskValue masks every string, key and number within a fact or a var.
func (m masker) maskValue(value any) any {
	if len(m.patterns) == 0 {
		return value
	}
	switch value := value.(type) {
	case string:
		return m.mask(value)
	case []string:
		return convert(value, m.mask)
	case []any:
		return convert(value, m.maskValue)
	case map[string]any:
		safe := make(map[string]any, len(value))
		for key, each := range value {
			safe[m.mask(key)] = m.maskValue(each)
		}
		return safe
	case int, float64:
		if text := compactJSON(value); m.mask(text) != text {
			return m.mask(text)
		}
	}
	return value
}
