package report

import (
	"bytes"
	"strings"

	"github.com/sub/sub/internal/plaintext"
)

const longestLine = 8 << 10

// lineWriter hands over a stream as safe lines, in bounded memory.
type lineWriter struct {
	partial []byte
	emit    func(lines []string)
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.take(p, false)
	return len(p), nil
}

func (w *lineWriter) Close() error {
	w.take(nil, true)
	return nil
}

func (w *lineWriter) take(text []byte, last bool) {
	w.partial = append(w.partial, text...)
	var lines []string
	rest := w.partial
	for len(rest) > 0 {
		end := bytes.IndexByte(rest[:min(len(rest), longestLine)], '\n')
		next := end + 1
		if end < 0 && len(rest) > longestLine {
			end = plaintext.CharacterStart(rest, longestLine)
			next = end
		} else if end < 0 && last {
			end, next = len(rest), len(rest)
		} else if end < 0 {
			break
		}
		line := strings.TrimSuffix(string(rest[:end]), "\r")
		lines, rest = append(lines, strings.Split(plaintext.Clean(line), "\n")...), rest[next:]
	}
	w.partial = append(w.partial[:0], rest...)
	if len(lines) > 0 {
		w.emit(lines)
	}
}
