package report

import (
	"fmt"
	"strings"
	"time"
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

// firstLines keeps the start of a safe text, and says how much it left out.
func firstLines(text string, count int) []string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if len(lines) > count {
		lines = append(lines[:count], fmt.Sprintf("… and %s more", counted(len(lines)-count, "line")))
	}
	return convert(lines, shorten)
}

func shorten(line string) string { return truncate(line, widestExcerpt) }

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

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// some lists the first few names, and counts the rest.
func some(names []string, count int) string {
	if len(names) > count+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:count], ", "), len(names)-count)
	}
	return strings.Join(names, ", ")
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
