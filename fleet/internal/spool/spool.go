// Package spool keeps what many hosts print out of memory.
package spool

import (
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"
	"sync"

	"github.com/sub/sub/internal/lists"
)

// Spool keeps the output of every host in one unnamed temporary file, so that
// neither its size nor the number of hosts costs memory or descriptors.
type Spool struct {
	mu   sync.Mutex
	file *os.File
	size int64
	// variants numbers the different outputs, by their digests.
	variants map[string]int
}

func (s *Spool) variantOf(digest []byte) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.variants == nil {
		s.variants = map[string]int{}
	}
	if s.variants[string(digest)] == 0 {
		s.variants[string(digest)] = len(s.variants) + 1
	}
	return s.variants[string(digest)]
}

// Close frees all the texts. It may be called on nil.
func (s *Spool) Close() error {
	if s == nil || s.file == nil {
		return nil
	}
	return s.file.Close()
}

func (s *Spool) append(p []byte) (*io.SectionReader, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := os.CreateTemp("", "sub")
		if err != nil {
			return nil, err
		}
		s.file = file
		if err := os.Remove(file.Name()); err != nil {
			return nil, err
		}
	}
	n, err := s.file.WriteAt(p, s.size)
	s.size += int64(n)
	return io.NewSectionReader(s.file, s.size-int64(n), int64(n)), err
}

// Text is one host's output.
type Text struct {
	spool   *Spool
	hash    hash.Hash
	pieces  []*io.SectionReader
	pending []byte
	size    int
}

const pieceSize = 256 << 10

// NewText begins one host's output.
func (s *Spool) NewText() *Text { return &Text{spool: s, hash: sha256.New()} }

func (s *Text) Write(p []byte) (int, error) {
	s.hash.Write(p)
	s.size += len(p)
	s.pending = append(s.pending, p...)
	if len(s.pending) < pieceSize {
		return len(p), nil
	}
	return len(p), s.flush()
}

func (s *Text) flush() error {
	if len(s.pending) == 0 {
		return nil
	}
	piece, err := s.spool.append(s.pending)
	s.pending = nil
	if err == nil {
		s.pieces = append(s.pieces, piece)
	}
	return err
}

// Finish ends the text. It returns a number that the same texts share, and what reads the text back.
func (s *Text) Finish() (variant int, open func() io.Reader, err error) {
	err = s.flush()
	return s.spool.variantOf(s.hash.Sum(nil)), func() io.Reader {
		return io.MultiReader(lists.Map(s.pieces, func(piece *io.SectionReader) io.Reader { return io.NewSectionReader(piece, 0, piece.Size()) })...)
	}, err
}

// Empty reports whether nothing has been written.
func (s *Text) Empty() bool { return s.size == 0 }

// unbuffered returns a writer that keeps nothing in memory, for a text that comes in large
// pieces and is only finished when every host's is.
func (s *Text) unbuffered() io.Writer { return flushing{s} }

type flushing struct{ *Text }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.Text.Write(p)
	return n, errors.Join(err, f.flush())
}
