package plaintext

import (
	"fmt"
	"strings"

	"github.com/clipperhouse/displaywidth"
)

const widestExcerpt = 300

// lastLines keeps the end of a safe text, and of each line that is very long.
func lastLines(text string, count int) []string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	lines = lines[max(len(lines)-count, 0):]
	for i, line := range lines {
		if runes := []rune(line); len(runes) > widestExcerpt {
			lines[i] = "…" + string(runes[len(runes)-widestExcerpt:])
		}
	}
	return lines
}

// FirstLines keeps the start of a safe text, and says how much it left out.
func FirstLines(text string, count int) []string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if len(lines) > count {
		lines = append(lines[:count], fmt.Sprintf("… and %s more", Counted(len(lines)-count, "line")))
	}
	for i, line := range lines {
		lines[i] = Shorten(line)
	}
	return lines
}

// Shorten cuts a line that is very long.
func Shorten(line string) string { return Truncate(line, widestExcerpt) }

// Truncate cuts text to a width on the screen.
func Truncate(text string, columns int) string {
	return displaywidth.Options{ControlSequences: true}.TruncateString(text, columns, "…")
}

const (
	logLines  = 15
	diffLines = 60
)

// Split returns an error's first line, and an excerpt of the rest: the end of a
// log, or the start of a diff.
func Split(err error, isDiff bool) (message string, excerpt []string) {
	message, detail, _ := strings.Cut(Clean(err.Error()), "\n")
	switch {
	case strings.TrimSpace(detail) == "":
		return message, nil
	case isDiff:
		return message, FirstLines(detail, diffLines)
	}
	return message, lastLines(detail, logLines)
}

// Describe is Split as one bounded text. It is empty for no error.
func Describe(err error, isDiff bool) string {
	if err == nil {
		return ""
	}
	message, excerpt := Split(err, isDiff)
	return strings.Join(append([]string{Shorten(message)}, excerpt...), "\n")
}
