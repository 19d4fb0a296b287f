package inventory

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	rowsAboveHeader = 50 // at most
	longestRow      = 1 << 20
)

// table is one guess at how a text is laid out.
type table struct {
	separator rune
	line      int // of the header
	columns   []string
	named     int // how many of the columns have a heading
}

func readTable(text string, add func(Host) error) error {
	if strings.Trim(text, " \t\n,;") == "" {
		return nil
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; len(line) > longestRow {
			return &lineError{number, errors.New("the row is longer than the limit of 1 MiB")}
		}
	}
	best, found := findHeader(text)
	if !found {
		return errors.New("no header row has a column called host, name or hostname, between commas, semicolons or tabs")
	}
	for i, column := range best.columns {
		if column != "" && slices.Index(best.columns, column) < i {
			return &lineError{best.line, fmt.Errorf("two columns are called %q", column)}
		}
	}
	return best.readRows(text, add)
}

// findHeader takes the widest row that has a name column, since a title may
// happen to be "Host", and the first of those, since a cell may too.
func findHeader(text string) (best table, found bool) {
	for _, separator := range ",;\t" {
		rows := newRows(text, separator)
		for range rowsAboveHeader + 1 {
			cells, line, err := rows.next()
			if errors.Is(err, io.EOF) {
				break
			}
			guess := table{separator: separator, line: line}
			for _, cell := range cells {
				if guess.columns = append(guess.columns, varName(cell)); varName(cell) != "" {
					guess.named++
				}
			}
			if guess.nameColumn() >= 0 && guess.named > best.named {
				best, found = guess, true
			}
		}
	}
	return best, found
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
	rows := newRows(text, t.separator)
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
	return strings.Join(cells, "") == "" || t.nameColumn() == 0 && strings.HasPrefix(cells[0], "#") ||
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
	column := t.columns[t.nameColumn()]
	name, named := record[column].(string)
	if !named {
		return Host{}, fmt.Errorf("the %s cell is empty", column)
	}
	if slices.Contains(nameColumns, strings.ToLower(name)) {
		return Host{}, fmt.Errorf("this row looks like a header, and so does line %d", t.line)
	}
	return hostOf(record)
}

type rows struct{ *csv.Reader }

// paddedCell matches a whole quoted cell and the spaces after it, which
// encoding/csv refuses.
var paddedCell = regexp.MustCompile(`(?m)((?:^|[,;\t]) *"(?:[^"]|"")*") *`)

func newRows(text string, separator rune) rows {
	if strings.Contains(text, `" `) {
		text = paddedCell.ReplaceAllString(text, "$1")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return rows{reader}
}

// next returns a row's trimmed cells, and the line on which it starts.
func (r rows) next() (cells []string, line int, err error) {
	cells, err = r.Read()
	if malformed, ok := errors.AsType[*csv.ParseError](err); ok {
		return nil, malformed.StartLine, fmt.Errorf("%w; put the cell in quotes, and double each quote in it", malformed.Err)
	} else if err != nil {
		return nil, 0, err
	}
	line, _ = r.FieldPos(0)
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells, line, nil
}
