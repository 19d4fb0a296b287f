package inventory

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sub/sub/internal/value"
)

// table is how a text is laid out.
type table struct {
	naming     naming
	separator  byte
	headerLine int
	columns    []string
	// spelt holds, by column, the headings that are names of vars as they stand.
	spelt    map[int]string
	headings []string
	named    int // how many of the columns have a heading
	name     int // the column that names the host, or -1
}

func newTable(by naming, separator byte, header row) table {
	t := table{naming: by, separator: separator, headerLine: header.line, headings: header.cells, columns: make([]string, len(header.cells))}
	for i, heading := range header.cells {
		if t.columns[i] = varName(heading); t.columns[i] != "" {
			t.named++
		}
	}
	t.name = t.nameColumn()
	return t
}

func readTable(text string, by naming, to sink) error {
	if strings.Trim(text, " \t\n,;") == "" {
		return nil
	}
	best, err := findHeader(text, by)
	if err != nil {
		return err
	}
	vars := Vars{}
	best.spelt = map[int]string{}
	for i, column := range best.columns {
		if _, seen := vars[column]; seen && column != "" {
			first := best.headings[slices.Index(best.columns, column)]
			return &lineError{best.headerLine, fmt.Errorf("two columns are called %.80q, under the headings %.80q and %.80q; rename one", column, first, best.headings[i])}
		} else if heading := best.headings[i]; heading != column && to.replaces(heading) {
			best.spelt[i] = heading
		}
		vars[column] = nil
	}
	for _, column := range append([]string{"", best.columns[best.name]}, reachColumns...) {
		delete(vars, column)
	}
	to.declare(vars, nil)
	return best.readRows(text, to.add)
}

func (t table) nameColumn() int {
	for _, name := range t.naming.columns() {
		if column := slices.Index(t.columns, name); column >= 0 {
			return column
		}
	}
	return -1
}

func (t table) nameIn(r row) string {
	if t.name < len(r.cells) {
		return r.cells[t.name]
	}
	return ""
}

func (t table) readRows(text string, add func(entry) error) error {
	rows := rows{rest: text, separator: t.separator}
	widths := widths{table: t}
	for {
		if rows.linesRead >= t.headerLine && t.isComment(strings.TrimLeft(rows.rest, " ")) {
			rows.skipLine() // unsplit, since a quote in it need not be closed
			continue
		}
		before := rows.rest
		cells, line, err := rows.next()
		if errors.Is(err, io.EOF) {
			return widths.checkShortest()
		}
		written := before[:len(before)-len(rows.rest)]
		if line == t.headerLine {
			widths.padded = t.isPadded(written)
		}
		if line <= t.headerLine || err == nil && t.isFiller(cells) {
			continue
		}
		if err != nil {
			return &lineError{line, err}
		}
		if err := widths.check(row{cells, line}, written); err != nil {
			return err
		}
		found, err := t.entry(row{cells, line}, written)
		if err == nil {
			err = add(found)
		}
		if err != nil {
			return &lineError{line, err}
		}
	}
}

// isComment is true of a text that starts with a # that no first cell would: a name
// has none, and a value such as #ops has no space after it.
func (t table) isComment(text string) bool {
	rest, marked := strings.CutPrefix(text, "#")
	return marked && (t.name == 0 || strings.HasPrefix(rest, " ") || strings.HasPrefix(rest, "# "))
}

// isFiller is true of a blank row, a comment, and the header again.
func (t table) isFiller(cells []string) bool {
	width := row{cells: cells}.width()
	return width == 0 || t.isComment(cells[0]) || width == 1 && strings.HasPrefix(cells[0], "#") ||
		slices.EqualFunc(cells, t.columns, func(cell, column string) bool { return varName(cell) == column })
}

// isPadded is true of a row with a space after a separator, outside quotes.
func (t table) isPadded(written string) bool {
	for i, part := range strings.Split(written, `"`) {
		if i%2 == 0 && strings.Contains(part, string(t.separator)+" ") {
			return true
		}
	}
	return false
}

// entry fails for a row whose cells cannot be trusted even to drop it.
func (t table) entry(r row, written string) (entry, error) {
	record := Vars{}
	for i, cell := range r.cells {
		if cell != "" && t.columns[i] != "" { // an empty one leaves the var to its default
			record[t.columns[i]] = value.Text(cell)
			if heading, is := t.spelt[i]; is {
				record[heading] = value.Text(cell)
			}
		}
	}
	name, hasAddress := t.nameIn(r), record["address"] != nil
	if t.naming.isHeading(name) {
		return entry{}, fmt.Errorf("this row looks like a header, and so does line %d", t.headerLine)
	}
	if err := t.naming.checkIsNoGuest(record); err != nil {
		return entry{}, err
	}
	found := entry{Host: Host{Vars: record}}
	if name == "" {
		found.fault = fmt.Errorf("the %s cell is empty", t.columns[t.name])
	} else {
		found = t.naming.entryOf(record)
	}
	found.line = r.line
	switch {
	case len(r.cells) == 1 && len(t.columns) > 1 && found.fault != nil: // it may have another separator
		return entry{}, found.fault
	case strings.HasPrefix(strings.TrimSpace(written), "#"):
		found.fault = fmt.Errorf("%.40q may start a comment or be a cell; put a space after the # of a comment, or quotes around a cell", r.cells[0])
	case !hasAddress && slices.Contains([]string{"total", "totals", "subtotal", "sum", "count"}, strings.ToLower(name)):
		found.fault = fmt.Errorf("%q looks like a row of sums; remove the row, or if it is a host, give it an address", name)
	}
	return found, nil
}
