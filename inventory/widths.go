package inventory

import "fmt"

// widths finds a row in which an unquoted separator has shifted the cells. Such a row has
// more cells than it should, which shows only if all the rows have the same number. So a
// separator at the end of a row, or a last cell that is left out, is believed only of every row.
type widths struct {
	table
	padded   bool // whether the header is
	shortest row
	longest  row // of those that may have shifted
}

// check refuses a row that is longer than the header.
func (w *widths) check(r row, written string) error {
	if w.shortest.cells == nil || len(r.cells) < len(w.shortest.cells) {
		w.shortest = r
	}
	// Only two cells side by side can have been one, and a name holds no separator.
	mayHaveShifted := r.width() > 2 || r.width() == 2 && w.name != 0
	if mayHaveShifted && len(r.cells) > len(w.longest.cells) {
		w.longest = r
	}
	switch {
	case r.width() > len(w.columns), mayHaveShifted && len(r.cells) > len(w.columns) && !w.padded && w.isPadded(written):
		return w.tooLong(r)
	case len(w.longest.cells) > max(len(w.columns), len(w.shortest.cells)):
		return w.tooLong(w.longest)
	}
	return nil
}

func (w *widths) tooLong(r row) error {
	return &lineError{r.line, fmt.Errorf("the row has more cells than the header's %d; put quotes around a cell that holds %q, or remove a stray one", len(w.columns), w.separator)}
}

// checkShortest refuses, once all rows are read, a short one that would hide a shift in another.
func (w *widths) checkShortest() error {
	if len(w.shortest.cells) >= len(w.longest.cells) {
		return nil
	}
	return &lineError{w.shortest.line, fmt.Errorf(
		"the row has %d of the header's %d cells, so line %d, with %d, may have a %q within a cell; end each short row with a %[5]q for each cell that it lacks, and put quotes around a cell that holds one",
		len(w.shortest.cells), len(w.columns), w.longest.line, len(w.longest.cells), w.separator)}
}
