package report

import (
	"fmt"
	"io"

	"github.com/clipperhouse/displaywidth"
)

// Stream is somewhere to print.
type Stream struct {
	io.Writer
	Colour bool
	// Size is set for a terminal that can be redrawn.
	Size func() (columns, rows int)

	everyName bool // no list of hosts is cut short
}

func (s Stream) width() int {
	if s.Size == nil {
		return 100
	}
	columns, _ := s.Size()
	return max(columns, 20)
}

// style is a colour or weight, as a terminal numbers it.
type style int

const (
	strong style = 1
	red    style = 31
	green  style = 32
	yellow style = 33
	cyan   style = 36

	eraseLine  = "\x1b[K"
	eraseBelow = "\x1b[J"
)

func cursorUp(lines int) string { return fmt.Sprintf("\x1b[%dA", lines) }

func (s Stream) paint(look style, text string) string {
	if !s.Colour || text == "" {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", look, text)
}

func (s Stream) bold(text string) string { return s.paint(strong, text) }

// columnsOf returns how wide a terminal shows text, colours and all.
func columnsOf(text string) int { return displaywidth.Options{ControlSequences: true}.String(text) }
