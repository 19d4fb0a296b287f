package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// steers reports whether a terminal would obey a character, not show it.
func steers(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) ||
		r == '\u2028' || r == '\u2029' || r == '\ufffe' || r == '\uffff'
}

// escape spells out whatever in text is not text.
func escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, steers) {
		return text
	}
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case size == 1 && (r == utf8.RuneError || steers(r)):
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case steers(r):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// A colour is a code that sets one or erases a line, or the end of tput's sgr0.
const (
	colourStart = `\x1b\[[0-9;]{0,48}`
	colour      = colourStart + `[mK]|\x1b\(B`
)

var colours = regexp.MustCompile(colour)

// prose makes a program's output fit to read: its colours go, and each
// redrawing of a progress bar gets a line.
func (m masker) prose(text string) string {
	text = m.mask(text)
	if strings.Contains(text, "\x1b") {
		text = colours.ReplaceAllString(text, "")
	}
	return escape(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
}

const longestLine = 8 << 10

// lineWriter hands over a stream as safe, masked lines, in bounded memory.
type lineWriter struct {
	stream  maskStream
	partial []byte
	emit    func(lines []string)
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.take(w.stream.feed(p, false), false)
	return len(p), nil
}

func (w *lineWriter) Close() error {
	w.take(w.stream.feed(nil, true), true)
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
			end = characterStart(rest, longestLine)
			next = end
		} else if end < 0 && last {
			end, next = len(rest), len(rest)
		} else if end < 0 {
			break
		}
		line := strings.TrimSuffix(string(rest[:end]), "\r")
		lines, rest = append(lines, strings.Split(w.stream.prose(line), "\n")...), rest[next:]
	}
	w.partial = append(w.partial[:0], rest...)
	if len(lines) > 0 {
		w.emit(lines)
	}
}

// characterStart backs up from at to where text can be cut without splitting a character.
func characterStart(text []byte, at int) int {
	for start := at; start >= 0 && start > at-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return max(at, 0)
}
