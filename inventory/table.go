package inventory

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const rowsAboveHeader = 50 // at most

// table is one guess at how a text is laid out.
type table struct {
	separator byte
	line      int // of the header
	columns   []string
	named     int // how many of the columns have a heading
	name      int // the column that names the host, or -1
}

func newTable(separator byte, line int, headings []string) table {
	t := table{separator: separator, line: line, columns: make([]string, len(headings))}
	for i, heading := range headings {
		if t.columns[i] = varName(heading); t.columns[i] != "" {
			t.named++
		}
	}
	t.name = t.nameColumn()
	return t
}

func readTable(text string, add func(Host) error) error {
	if strings.Trim(text, " \t\n,;") == "" {
		return nil
	}
	best, err := findHeader(text)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, column := range best.columns {
		if column != "" && seen[column] {
			return &lineError{best.line, fmt.Errorf("two columns are called %.80q", column)}
		}
		seen[column] = true
	}
	return best.readRows(text, add)
}

// findHeader takes the widest row that has a name column, since a title may
// happen to be "Host", and the first of those, since a cell may too.
func findHeader(text string) (best table, err error) {
	for _, separator := range []byte(",;\t") {
		rows := rows{rest: text, separator: separator}
		for range rowsAboveHeader + 1 {
			cells, line, err := rows.next()
			if errors.Is(err, errLongRow) {
				return best, &lineError{line, err}
			}
			if best.named > 1 && best.separator == separator && best.isHost(cells) {
				break
			}
			if guess := newTable(separator, line, cells); guess.name >= 0 && guess.named > best.named {
				best = guess
			}
		}
	}
	if best.named == 0 {
		err = errors.New("no header row has a column called host, name or hostname, between commas, semicolons or tabs")
	}
	return best, err
}

// isHost reports whether a row names a host in a way that no heading would.
func (t table) isHost(cells []string) bool {
	if t.name >= len(cells) || !strings.ContainsAny(cells[t.name], "0123456789.") {
		return false
	}
	_, err := ParseHost(cells[t.name])
	return err == nil && strings.Trim(cells[t.name], "0123456789-") != ""
}

func (t table) nameColumn() int {
	for _, name := range nameColumns {
		if column := slices.Index(t.columns, name); column >= 0 {
			return column
		}
	}
	return -1
}

func (t table) readRows(text string, add func(Host) error) error {
	rows := rows{rest: text, separator: t.separator}
	for {
		cells, line, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if line <= t.line || err == nil && t.isFiller(cells) {
			continue
		}
		var host Host
		if err == nil {
			host, err = t.host(cells)
		}
		if err == nil {
			err = add(host)
		}
		if err != nil {
			return &lineError{line, err}
		}
	}
}

// isFiller is true of a blank row, a comment, and the header again.
func (t table) isFiller(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) ||
		t.name == 0 && strings.HasPrefix(cells[0], "#") ||
		slices.EqualFunc(cells, t.columns, func(cell, column string) bool { return varName(cell) == column })
}

func (t table) host(cells []string) (Host, error) {
	record := Vars{}
	for i, cell := range cells {
		switch {
		case cell == "": // leaves the var to its default
		case i >= len(t.columns):
			return Host{}, fmt.Errorf("the row has more cells than the header's %d; put quotes around a cell that holds %q", len(t.columns), t.separator)
		case t.columns[i] != "":
			record[t.columns[i]] = cell
		}
	}
	column := t.columns[t.name]
	name, named := record[column].(string)
	if !named {
		return Host{}, fmt.Errorf("the %s cell is empty", column)
	}
	if slices.Contains(nameColumns, strings.ToLower(name)) {
		return Host{}, fmt.Errorf("this row looks like a header, and so does line %d", t.line)
	}
	if record["address"] == nil && slices.Contains([]string{"total", "totals", "subtotal", "sum"}, strings.ToLower(name)) {
		return Host{}, fmt.Errorf("%q looks like a row of sums; remove the row, or if it is a host, give it an address", name)
	}
	return hostOf(record)
}
