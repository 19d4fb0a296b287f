// Package buffer holds output of unknown length in bounded memory.
package buffer

import (
	"bytes"
	"sync"
)

// Tail keeps the end of what is written to it. It is safe for concurrent use.
type Tail struct {
	mu   sync.Mutex
	size int
	kept []byte
	cut  bool
}

// NewTail returns a Tail that keeps at most size bytes.
func NewTail(size int) *Tail { return &Tail{size: size} }

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	if extra := len(t.kept) - t.size; extra > 0 {
		t.kept = t.kept[:copy(t.kept, t.kept[extra:])]
		t.cut = true
	}
	return len(p), nil
}

// String returns the text kept, without outer white space. A line whose start
// was lost is left out, unless it is the only one.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := bytes.TrimSpace(t.kept)
	if _, rest, found := bytes.Cut(text, []byte("\n")); found && t.cut {
		text = rest
	}
	return string(text)
}

// Reset forgets what was written.
func (t *Tail) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept, t.cut = t.kept[:0], false
}

// Head keeps the start of what is written to it, and swallows the rest.
type Head struct {
	// Size is the most that is kept.
	Size int
	// OnOverflow, if set, is called by the first write that goes beyond Size.
	OnOverflow func()

	kept       []byte
	overflowed bool
}

func (h *Head) Write(p []byte) (int, error) {
	room := h.Size - len(h.kept)
	h.kept = append(h.kept, p[:min(room, len(p))]...)
	if len(p) > room && !h.overflowed {
		h.overflowed = true
		if h.OnOverflow != nil {
			h.OnOverflow()
		}
	}
	return len(p), nil
}

// Bytes returns what was kept.
func (h *Head) Bytes() []byte { return h.kept }

// Overflowed reports whether anything was swallowed.
func (h *Head) Overflowed() bool { return h.overflowed }
