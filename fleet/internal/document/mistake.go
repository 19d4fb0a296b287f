package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Position is a place in a file. Its Line is 0 if no line is to blame.
type Position struct {
	File string
	Line int
	// key is set in a tree of values, which has no lines.
	key *keyLink
}

// KeyPart is one step from a table to a key, or from a list to an item.
type KeyPart struct {
	Name  string
	Index int // -1, for a key
}

type keyLink struct {
	KeyPart
	parent *keyLink
}

func (p Position) below(part KeyPart) Position {
	p.key = &keyLink{part, p.key}
	return p
}

// Key returns the path to a value in a tree of values.
func (p Position) Key() (path []KeyPart) {
	for link := p.key; link != nil; link = link.parent {
		path = append(path, link.KeyPart)
	}
	slices.Reverse(path)
	return path
}

// Where completes a sentence such as "it is defined".
func (p Position) Where() string {
	if p.key != nil {
		return "at " + p.String()
	}
	return fmt.Sprintf("on line %d", p.Line)
}

func (p Position) String() string {
	if p.key != nil {
		var text strings.Builder
		for _, part := range p.Key() {
			if part.Index < 0 {
				fmt.Fprintf(&text, ".%.120s", part.Name)
			} else {
				fmt.Fprintf(&text, "[%d]", part.Index)
			}
		}
		return strings.TrimPrefix(text.String(), ".")
	}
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

// MistakesShown is how many the text of an Error lists.
const MistakesShown = 20

func (e Error) Error() string {
	var lines []string
	for _, mistake := range e[:min(len(e), MistakesShown)] {
		lines = append(lines, mistake.Error())
	}
	if len(e) > MistakesShown {
		lines = append(lines, fmt.Sprintf("and %d more", len(e)-MistakesShown))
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

// Add appends a mistake, whose text is as fmt.Errorf makes it.
func (e *Error) Add(at Position, format string, args ...any) {
	*e = append(*e, Mistake{at, fmt.Errorf(format, args...)})
}

// OrNil returns nil if there is no mistake.
func (e Error) OrNil() error {
	if len(e) == 0 {
		return nil
	}
	return e
}

// Errorf returns an Error of one mistake.
func Errorf(at Position, format string, args ...any) error {
	return Error{{at, fmt.Errorf(format, args...)}}
}

// Sorted orders the mistakes by file and line, and so keeps a recipe's mistakes apart from those of the file that uses it.
func (e Error) Sorted() Error {
	slices.SortStableFunc(e, func(a, b Mistake) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
	return e
}
