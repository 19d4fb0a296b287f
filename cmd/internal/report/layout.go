package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/sub/sub/internal/plaintext"
)

func pad(text string, width int) string {
	return text + strings.Repeat(" ", max(width-columnsOf(text), 0))
}

func widest(texts []string) int {
	width := 0
	for _, text := range texts {
		width = max(width, columnsOf(text))
	}
	return width
}

// fill lists all the names, in lines no wider than width. It breaks no name.
func fill(names []string, width int) string {
	var text strings.Builder
	column := 0
	for i, name := range names {
		if size := columnsOf(name); i > 0 && column+size+3 > width {
			text.WriteString(",\n")
			column = 0
		} else if i > 0 {
			text.WriteString(", ")
			column += 2
		}
		text.WriteString(name)
		column += columnsOf(name)
	}
	return text.String()
}

func indent(prefix string, lines ...string) string {
	var text strings.Builder
	for _, line := range strings.Split(strings.Join(lines, "\n"), "\n") {
		text.WriteString(strings.TrimRight(prefix+line, " ") + "\n")
	}
	return text.String()
}

func elapsed(d time.Duration) string {
	if d < time.Second/10 {
		return fmt.Sprintf("%dms", d.Milliseconds())
	} else if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}

// oneLine keeps a name from passing for another line of a list.
func oneLine(text string) string { return strings.ReplaceAll(plaintext.Escape(text), "\n", `\n`) }
