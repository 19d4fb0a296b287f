package mask

import (
	"bytes"
	"io"
	"slices"
)

// longestWait is how many line breaks are held for the rest of a secret.
const longestWait = 1 << 10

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
	finders := s.automata()
	if len(finders) == 0 {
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
	for _, finder := range finders {
		spans, n := finder.find(joined)
		for _, found := range spans {
			for i := origins[found.start]; i <= origins[found.end-1]; i++ {
				secret[i] = true
			}
		}
		if !last && n > 0 && len(text)-origins[len(joined)-1] < longestWait {
			keep = min(keep, origins[len(joined)-n])
			// A whole line is not held up for its last letter or two.
			if n >= Shortest || !isBreak(text[len(text)-1]) {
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
