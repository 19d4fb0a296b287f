package fleet

import (
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"os"
	"sync"
)

// spool keeps the output of every host in one unnamed temporary file, so that
// neither its size nor the number of hosts costs memory or descriptors.
type spool struct {
	mu   sync.Mutex
	file *os.File
	size int64
	// variants numbers the different outputs, by their digests.
	variants map[string]int
}

func (s *spool) variantOf(digest []byte) int {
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

func (s *spool) close() error {
	if s == nil || s.file == nil {
		return nil
	}
	return s.file.Close()
}

func (s *spool) append(p []byte) (*io.SectionReader, error) {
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

// spooled is one host's output.
type spooled struct {
	spool   *spool
	hash    hash.Hash
	pieces  []*io.SectionReader
	pending []byte
	size    int
}

const spoolPiece = 256 << 10

func (s *spool) open() *spooled { return &spooled{spool: s, hash: sha256.New()} }

func (s *spooled) Write(p []byte) (int, error) {
	s.hash.Write(p)
	s.size += len(p)
	s.pending = append(s.pending, p...)
	if len(s.pending) < spoolPiece {
		return len(p), nil
	}
	return len(p), s.flush()
}

func (s *spooled) flush() error {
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

// finish makes what was written the content of an output.
func (s *spooled) finish(output *Output, m masker) {
	if err := s.flush(); output.Err == nil {
		output.Err = err
	}
	output.Variant = s.spool.variantOf(s.hash.Sum(nil))
	output.Open = func() io.Reader {
		readers := make([]io.Reader, len(s.pieces))
		for i, piece := range s.pieces {
			readers[i] = io.NewSectionReader(piece, 0, piece.Size())
		}
		return m.Reader(io.MultiReader(readers...))
	}
}

// flushing keeps nothing in memory, for output that comes in large pieces and
// is only finished when every host is.
type flushing struct{ *spooled }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.spooled.Write(p)
	return n, errors.Join(err, f.flush())
}
