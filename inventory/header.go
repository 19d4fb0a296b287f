package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const rowsAboveHeader = 50 // at most

var digits = regexp.MustCompile(`\d+`)

type row struct {
	cells []string
	line  int
}

// width leaves out the empty cells at the row's end.
func (r row) width() int {
	width := len(r.cells)
	for width > 0 && r.cells[width-1] == "" {
		width--
	}
	return width
}

// candidate is a row that has a name column, and so may be the header.
type candidate struct {
	table
	row
	// top is the text's first rows that are not blank, split as this one is.
	top []row
}

// findHeader chooses among the rows that have a name column, since a title may
// happen to say "Host", and so may a cell.
func findHeader(text string, by naming) (table, error) {
	var candidates []candidate
	for _, separator := range []byte(",;\t") {
		top, err := topRows(text, separator)
		if err != nil {
			return table{}, err
		}
		for _, each := range top {
			if guess := newTable(by, separator, each); guess.name >= 0 {
				candidates = append(candidates, candidate{guess, each, top})
			}
		}
	}
	if candidates == nil {
		return table{}, fmt.Errorf("no header row has a column called %s, between commas, semicolons or tabs; %s", by, by.cure())
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(a.line-b.line, b.named-a.named) })
	best := candidates[0]
	for _, later := range candidates[1:] {
		if yields, err := best.yieldsTo(later); err != nil {
			return table{}, err
		} else if yields {
			best = later
		}
	}
	return best.table, best.checkAbove()
}

func topRows(text string, separator byte) (top []row, err error) {
	rows := rows{rest: text, separator: separator}
	for range rowsAboveHeader + 1 {
		cells, line, err := rows.next()
		if errors.Is(err, errLongRow) {
			return nil, &lineError{line, err}
		} else if errors.Is(err, io.EOF) {
			break
		}
		if found := (row{cells, line}); found.width() > 0 {
			top = append(top, found)
		}
	}
	return top, nil
}

// at returns the first row on or below a line.
func (c candidate) at(line int) row {
	if i := slices.IndexFunc(c.top, func(r row) bool { return r.line >= line }); i >= 0 {
		return c.top[i]
	}
	return row{}
}

// isLabel is true of a title such as "Name:, Our servers".
func (c candidate) isLabel() bool { return strings.HasSuffix(c.cells[c.name], ":") }

// yieldsTo reports whether this row is a title above a later one. It fails where
// the later may as well be a host.
func (c candidate) yieldsTo(later candidate) (bool, error) {
	if later.line == c.line || slices.ContainsFunc(c.top, func(r row) bool {
		return c.line < r.line && r.line <= later.line && (c.named > 1 || r.line == later.line) && c.plainlyHost(r)
	}) {
		return false, nil
	}
	name := c.nameIn(c.at(later.line))
	_, err := ParseHost(name)
	mayBeHost := err == nil && !c.naming.isHeading(name)
	switch {
	case c.isLabel() && !later.isLabel(), later.named > c.named && (c.named == 1 || !mayBeHost):
		return true, nil
	case !mayBeHost || later.named == 1 || later.separator != c.separator:
		return false, nil
	}
	wider := later.width() > c.width()
	setOff := later.at(later.line-1).line == later.line // by a blank row
	headsHosts := later.plainlyHost(later.at(later.line+1)) && !c.plainlyHost(c.at(later.line+1))
	switch {
	case wider && (setOff || headsHosts), setOff && headsHosts:
		return true, nil
	case wider || setOff || headsHosts:
		return false, &lineError{later.line, fmt.Errorf(
			"this row may be the header, and so may line %d; remove the title above the header, or put a host with a digit or a dot in its name first", c.line)}
	}
	return false, nil
}

// checkAbove refuses a cell that says "host" in a table whose real header has no name column.
func (c candidate) checkAbove() error {
	first := slices.IndexFunc(c.top, func(r row) bool { return r.line == c.line })
	for first > 0 && c.top[first-1].line == c.top[first].line-1 && c.top[first-1].width() >= c.width() {
		first--
	}
	above := c.top[first]
	below := c.at(c.line + 1)
	mayBeTitle := c.plainlyHost(below) || strings.ContainsAny(strings.Join(above.cells, ""), "#:0123456789")
	if above.line == c.line || c.named == 1 || mayBeTitle && !c.resembles(below) {
		return nil
	}
	return &lineError{above.line, fmt.Errorf(
		"this row may be the header, but has no column called %s; %s, or if line %d is the header, put a blank row above it", c.naming, c.naming.cure(), c.line)}
}

// resembles reports whether a column holds cells such as web1 and web2, or two
// addresses, as rows of data do and a header and its row do not. A bare number may be a year.
func (r row) resembles(other row) bool {
	for i, cell := range r.cells[:min(len(r.cells), len(other.cells))] {
		if shape := digits.ReplaceAllString(cell, "0"); shape != "0" && digits.MatchString(cell) && shape == digits.ReplaceAllString(other.cells[i], "0") {
			return true
		}
	}
	return false
}

// plainlyHost reports whether a row names a host in a way that no heading would.
func (t table) plainlyHost(r row) bool {
	name := t.nameIn(r)
	if !strings.ContainsAny(name, "0123456789.") {
		return false
	}
	_, err := ParseHost(withoutMask(name))
	return err == nil && strings.Trim(name, "0123456789-") != ""
}
