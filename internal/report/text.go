package report

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// steers reports whether a terminal would obey a character, not show it.
func steers(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r) ||
		r == '\u2028' || r == '\u2029' || r == '\ufffe' || r == '\uffff'
}

// escape spells out whatever in text is not text.
func escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, steers) {
		return text
	}
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case size == 1 && (r == utf8.RuneError || steers(r)):
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case steers(r):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteString(text[:size])
		}
		text = text[size:]
	}
	return safe.String()
}

var colours = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)

// prose makes a program's output fit to read: its colours go, and each
// redrawing of a progress bar gets a line.
func (m masker) prose(text string) string {
	text = m.mask(text)
	if strings.Contains(text, "\x1b") {
		text = m.mask(colours.ReplaceAllString(text, "")) // a colour may have split a secret
	}
	return escape(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"))
}

const longestLine = 8 << 10

// lineWriter hands over a stream as safe, masked lines, in bounded memory.
type lineWriter struct {
	stream  maskStream
	partial []byte
	emit    func(lines []string)
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.take(w.stream.feed(p, false), false)
	return len(p), nil
}

func (w *lineWriter) Close() error {
	w.take(w.stream.feed(nil, true), true)
	return nil
}

func (w *lineWriter) take(text []byte, last bool) {
	w.partial = append(w.partial, text...)
	var lines []string
	rest := w.partial
	for len(rest) > 0 {
		end := bytes.IndexByte(rest[:min(len(rest), longestLine)], '\n')
		next := end + 1
		if end < 0 && len(rest) > longestLine {
			end = characterStart(rest, longestLine)
			next = end
		} else if end < 0 && last {
			end, next = len(rest), len(rest)
		} else if end < 0 {
			break
		}
		line := strings.TrimSuffix(string(rest[:end]), "\r")
		lines, rest = append(lines, strings.Split(w.stream.prose(line), "\n")...), rest[next:]
	}
	w.partial = append(w.partial[:0], rest...)
	if len(lines) > 0 {
		w.emit(lines)
	}
}

// characterStart backs up from at to where text can be cut without splitting a character.
func characterStart(text []byte, at int) int {
	for start := at; start >= 0 && start > at-utf8.UTFMax; start-- {
		if utf8.RuneStart(text[start]) {
			return start
		}
	}
	return max(at, 0)
}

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

// group is some items that have something in common.
type group[Item any] struct {
	key   string
	items []Item
}

// groupBy keeps the groups in the order in which they first appear.
func groupBy[Item any](items []Item, key func(Item) string) []group[Item] {
	var groups []group[Item]
	positions := map[string]int{}
	for _, item := range items {
		shared := key(item)
		if _, seen := positions[shared]; !seen {
			positions[shared], groups = len(groups), append(groups, group[Item]{key: shared})
		}
		groups[positions[shared]].items = append(groups[positions[shared]].items, item)
	}
	return groups
}
