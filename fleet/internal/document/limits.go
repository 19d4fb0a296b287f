package document

import (
	"errors"
	"strings"
)

// The limits of a document.
const (
	MaxSize   = 10 << 20 // in bytes
	MaxSteps  = 10_000
	MaxValues = 500_000
	MaxDepth  = 32
)

// The errors for a document that is beyond them.
var (
	ErrTooManySteps  = errors.New("more than the limit of 10,000 steps")
	ErrTooDeep       = errors.New("it is nested too deeply")
	errTooManyValues = errors.New("more than the limit of 500,000 keys and values")
)

// checkDensity bounds what a parser will allocate, which is some hundred bytes
// for each value. It counts the punctuation outside strings and comments.
func checkDensity(file, text string) error {
	comment, marks := "#", ",.=[{"
	if IsCUE(file) {
		comment, marks = "//", ",.:[{(&|+"
	}
	count := 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '"' || rest[0] == '\'':
			i += stringLength(rest) - 1
		case strings.HasPrefix(rest, comment):
			line, _, _ := strings.Cut(rest, "\n")
			i += len(line)
		case strings.IndexByte(marks, rest[0]) >= 0:
			if count++; count > MaxValues {
				return Errorf(Position{File: file, Line: 1 + strings.Count(text[:i], "\n")}, "%w", errTooManyValues)
			}
		}
	}
	return nil
}

// stringLength measures the quoted string with which text starts.
func stringLength(text string) int {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote[0] == '"':
			i++
		case text[i] == '\n' && len(quote) == 1:
			return i
		case strings.HasPrefix(text[i:], quote):
			return len(text) - len(strings.TrimLeft(text[i:], quote[:1]))
		}
	}
	return len(text)
}
