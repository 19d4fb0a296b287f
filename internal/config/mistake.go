package config

import (
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a file. Its Line is 0 if no line is to blame.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Mistake is one thing wrong with a file.
type Mistake struct {
	Position
	Err error
}

func (m Mistake) Error() string { return m.String() + ": " + m.Err.Error() }
func (m Mistake) Unwrap() error { return m.Err }

// Error is everything found wrong with a file.
type Error []Mistake

const mistakesShown = 20

func (e Error) Error() string {
	var lines []string
	for _, mistake := range e[:min(len(e), mistakesShown)] {
		lines = append(lines, mistake.Error())
	}
	if len(e) > mistakesShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(e)-mistakesShown))
	}
	return strings.Join(lines, "\n")
}

func (e Error) Unwrap() []error {
	causes := make([]error, len(e))
	for i, mistake := range e {
		causes[i] = mistake
	}
	return causes
}

func (e *Error) add(at Position, format string, args ...any) {
	*e = append(*e, Mistake{at, fmt.Errorf(format, args...)})
}

func (e Error) orNil() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

func mistake(at Position, format string, args ...any) error {
	return Error{{at, fmt.Errorf(format, args...)}}
}

func (e Error) sorted() Error {
	slices.SortStableFunc(e, func(a, b Mistake) int { return a.Line - b.Line })
	return e
}
