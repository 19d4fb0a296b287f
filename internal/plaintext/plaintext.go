// Package plaintext makes what hosts and users wrote fit to show: unable to
// steer a terminal, and of bounded length.
package plaintext

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Steers reports whether a terminal would obey a character, not show it.
func Steers(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) ||
		r == '\u2028' || r == '\u2029' || r == '\ufffe' || r == '\uffff'
}

// Escape writes control characters and invalid bytes as escape sequences.
func Escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, Steers) {
		return text
	}
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case size == 1 && (r == utf8.RuneError || Steers(r)):
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case Steers(r):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

// Patterns for a colour code: one that sets a colour or erases a line, or the
// end of tput's sgr0.
const (
	ColourStart = `\x1b\[[0-9;]{0,48}`
	Colour      = ColourStart + `[mK]|\x1b\(B`
)

var colours = regexp.MustCompile(Colour)

// Clean makes a program's output fit to read: its colours go, and each
// redrawing of a progress bar gets a line.
func Clean(text string) string {
	if strings.Contains(text, "\x1b") {
		text = colours.ReplaceAllString(text, "")
	}
	return Escape(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
}

// CharacterStart backs up from at to where text can be cut without splitting a character.
func CharacterStart(text []byte, at int) int {
	for start := at; start >= 0 && start > at-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return max(at, 0)
}
