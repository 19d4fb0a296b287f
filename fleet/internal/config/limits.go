package config

import (
	"errors"
	"strings"
)

const (
	sizeLimit      = 10 << 20
	maxSteps       = 10_000
	maxValues      = 500_000
	deepestNesting = 32 // of a dotted key
	longestWords   = 4096
)

var (
	errTooManySteps  = errors.New("more than the limit of 10,000 steps")
	errTooManyValues = errors.New("more than the limit of 500,000 keys and values")
	errTooDeep       = errors.New("it is nested too deeply")
)

// checkDensity bounds what a parser will allocate, which is some hundred bytes
// for each value. It counts the punctuation outside strings and comments.
func checkDensity(file, text string) error {
	comment, marks := "#", ",.=[{"
	if isCUE(file) {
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
			if count++; count > maxValues {
				return mistake(Position{File: file, Line: 1 + strings.Count(text[:i], "\n")}, "%w", errTooManyValues)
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
