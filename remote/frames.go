package remote

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

// A rollout holds two streams open for each host, and most never carry much.
const (
	firstFrameBuffer = 1 << 10
	frameBuffer      = 16 << 10
)

var errEndlessReply = errors.New("a reply has no end")

// frames splits a stream at a random marker. What precedes a marker is the
// body, any bytes of any length; the rest of the marker's line is the reply.
type frames struct {
	source  io.Reader
	marker  []byte
	buffer  []byte
	pending []byte // the part of buffer that is read and not yet passed on
}

// next streams a body and returns the reply that ends it.
func (f *frames) next(body io.Writer) (Reply, error) {
	reply, err := f.nextRaw(body)
	if reply.Word(0) == streamWrapped {
		f.source, f.buffer, f.pending = &pieces{outer: *f}, nil, nil
		return f.nextRaw(body)
	}
	return reply, err
}

// nextRaw is next, without a meaning for any reply.
func (f *frames) nextRaw(body io.Writer) (Reply, error) {
	for {
		start := bytes.Index(f.pending, f.marker)
		if start < 0 {
			start = len(f.pending) - f.partialMarker()
		}
		if err := f.pass(body, start); err != nil {
			return nil, err
		}
		if line, rest, whole := bytes.Cut(f.pending, []byte("\n")); whole {
			f.pending = rest
			return strings.Fields(string(line[len(f.marker):])), nil
		}
		if err := f.fill(); err != nil {
			if !bytes.HasPrefix(f.pending, f.marker) {
				_ = f.pass(body, len(f.pending)) // the stream's own failure matters more
			}
			return nil, err
		}
	}
}

// pass writes the first count pending bytes to body.
func (f *frames) pass(body io.Writer, count int) error {
	if count == 0 {
		return nil
	}
	_, err := body.Write(f.pending[:count])
	f.pending = f.pending[count:]
	return err
}

// partialMarker returns how many of the last bytes may be the start of a marker.
func (f *frames) partialMarker() int {
	for n := min(len(f.marker)-1, len(f.pending)); n > 0; n-- {
		if bytes.HasSuffix(f.pending, f.marker[:n]) {
			return n
		}
	}
	return 0
}

// fill reads more of the stream, after what is pending.
func (f *frames) fill() error {
	if f.buffer == nil {
		f.buffer = make([]byte, firstFrameBuffer)
	} else if cap(f.pending) == len(f.pending) && len(f.buffer) < frameBuffer { // the last read has filled it
		f.buffer = make([]byte, frameBuffer)
	}
	kept := copy(f.buffer, f.pending)
	if kept == len(f.buffer) {
		return errEndlessReply
	}
	n, err := f.source.Read(f.buffer[kept:])
	f.pending = f.buffer[:kept+n]
	if n > 0 {
		return nil
	}
	return err
}
