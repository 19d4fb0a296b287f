package inventory

import (
	"errors"
	"io"
	"strings"
)

const longestRow = 1 << 20

var (
	errLongRow     = errors.New("the row is longer than the limit of 1 MiB")
	errOpenQuote   = errors.New("a quote is never closed; put the cell in quotes, and double each quote in it")
	errAfterQuotes = errors.New("there is text after a cell's closing quote; put the cell in quotes, and double each quote in it")
)

// rows splits a table. Unlike encoding/csv, it allows padding around a quoted
// cell, and a quote within a plain one (19" rack), and still refuses a quote
// that would swallow the rows below it.
type rows struct {
	rest      string
	separator byte
	linesRead int
}

// next returns a row's trimmed cells, and the line on which it starts. After a
// row that is malformed, it goes on with the line below that one.
func (r *rows) next() (cells []string, line int, err error) {
	if r.rest == "" {
		return nil, 0, io.EOF
	}
	start, line := r.rest, r.linesRead+1
	for more := true; more; {
		cell, err := r.cell()
		if err == nil && len(start)-len(r.rest) > longestRow {
			err = errLongRow
		}
		if err != nil {
			r.rest = start
			r.skipLine()
			return nil, line, err
		}
		cells = append(cells, strings.TrimSpace(cell))
		more = r.rest != "" && r.rest[0] == r.separator
		r.rest = r.rest[min(1, len(r.rest)):]
	}
	r.linesRead += strings.Count(start[:len(start)-len(r.rest)], "\n")
	return cells, line, nil
}

func (r *rows) skipLine() {
	_, r.rest, _ = strings.Cut(r.rest, "\n")
	r.linesRead++
}

// cell reads up to the next separator or line end.
func (r *rows) cell() (string, error) {
	start := r.rest
	plain := r.plain()
	if !strings.HasPrefix(strings.TrimSpace(plain), `"`) {
		return plain, nil
	}
	_, quoted, _ := strings.Cut(start, `"`)
	r.rest = quoted
	for doubled := true; doubled; r.rest, doubled = strings.CutPrefix(r.rest, `"`) {
		var closed bool
		if _, r.rest, closed = strings.Cut(r.rest, `"`); !closed {
			return "", errOpenQuote
		}
	}
	quoted = quoted[:len(quoted)-len(r.rest)-1]
	if strings.TrimSpace(r.plain()) != "" {
		return "", errAfterQuotes
	}
	return strings.ReplaceAll(quoted, `""`, `"`), nil
}

func (r *rows) plain() (text string) {
	end := 0
	for end < len(r.rest) && r.rest[end] != r.separator && r.rest[end] != '\n' {
		end++
	}
	text, r.rest = r.rest[:end], r.rest[end:]
	return text
}
