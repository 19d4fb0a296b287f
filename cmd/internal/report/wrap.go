package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/sub/sub/internal/plaintext"
)

// toType finds where something for the operator to type or paste begins. Its end
// cannot be told from prose, so it is taken to last to the end of the line.
var toType = regexp.MustCompile(`\b(sub (add|adopt|check|collect|demo|diff|exec|export|fetch|history|init|logs|man|plan|provision|query|rehearse|render|resolve|run|schema|status|test|watch|--help)\b` +
	`|(podman|docker) (pull|rm|run|info)\b|ssh(-keygen|-add)? -|git (fetch|pull|log|diff|show|rm|add) |[a-z_]+ = [\["{])`)

// fit breaks prose at spaces so that it fits a terminal, and leaves it alone
// anywhere else. What continues a line starts with that line's indentation, and then hang.
func (s Stream) fit(text, hang string) string {
	if s.Size == nil {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = wrap(line, hang, s.width())
	}
	return strings.Join(lines, "\n")
}

// wrap breaks no word and no command. One that is too long is left for the
// terminal to fold, so that it can still be copied as one line.
func wrap(line, hang string, width int) string {
	if columnsOf(line) <= width {
		return line
	}
	prose := strings.TrimLeft(line, " ")
	margin := line[:len(line)-len(prose)]
	words := strings.Split(prose, " ")
	if command := toType.FindStringIndex(prose); command != nil {
		whole := strings.Count(prose[:command[0]], " ")
		words = append(words[:whole], strings.Join(words[whole:], " "))
	}
	var text strings.Builder
	current := margin + words[0]
	for _, word := range words[1:] {
		// To break after a mere label would gain no room.
		if columnsOf(current)+1+columnsOf(word) <= width || columnsOf(current) < len(margin+hang) {
			current += " " + word
		} else if word != "" {
			text.WriteString(strings.TrimRight(current, " ") + "\n")
			current = margin + hang + word
		}
	}
	return text.String() + current
}

// abridge leaves out the middle of a name that is too wide, since hosts' names differ at either end.
func abridge(name string, width int) string {
	if columnsOf(name) <= width {
		return name
	}
	letters := []rune(name)
	for keep := min(len(letters), width) - 1; keep > 0; keep-- {
		if short := string(letters[:keep-keep/3]) + "…" + string(letters[len(letters)-keep/3:]); columnsOf(short) <= width {
			return short
		}
	}
	return "…"
}

// headed puts a message after a name, or under it where both do not fit a terminal's line.
func (s Stream) headed(name, message string) string {
	last := name[strings.LastIndexByte(name, '\n')+1:]
	if s.Size == nil || columnsOf(last+": "+message) <= s.width() || columnsOf(last) < s.width()/3 {
		return s.fit(s.bold(name)+": "+message, "  ")
	}
	return s.fit(s.bold(name)+":\n  "+message, "")
}

// nameLines is the most lines that a list of hosts takes on a terminal.
const nameLines = 4

// names lists hosts in lines that leave a margin free. Only on a terminal are some merely counted.
func (s Stream) names(names []string, margin int) string {
	all := fill(names, s.width()-margin)
	lines := strings.Split(all, "\n")
	if s.Size == nil || s.everyName || len(lines) <= nameLines {
		return all
	}
	shown := strings.Join(lines[:nameLines-1], "\n")
	return fmt.Sprintf("%s\nand %d more (-v lists them)", shown, len(names)-strings.Count(shown, ","))
}

// some is plaintext.Some, with fewer names if they would fill more than a terminal's line.
func (s Stream) some(names []string, count int) string {
	for s.Size != nil && count > 1 && columnsOf(plaintext.Some(names, count)) > s.width() {
		count--
	}
	return plaintext.Some(names, count)
}
