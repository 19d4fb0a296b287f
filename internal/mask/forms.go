package mask

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/plaintext"
)

// longestPattern bounds what a stream holds back. A longer secret is looked for in parts.
const longestPattern = 1 << 10

// patternsOf returns what to look for to hide a secret.
func patternsOf(secret string) (patterns []string) {
	for _, form := range formsOf(secret) {
		joined, _ := bare([]byte(form))
		if len(bytes.TrimSpace(joined)) == 0 {
			continue
		}
		for start := 0; start < len(joined); start += longestPattern {
			end := min(start+longestPattern, len(joined))
			patterns = append(patterns, string(joined[max(end-longestPattern, 0):end]))
		}
	}
	return patterns
}

// formsOf returns the ways in which a program may print a secret. Those of its lines do for a large one.
func formsOf(secret string) []string {
	forms := []string{secret, strings.TrimSpace(secret)}
	isLarge := len(secret) > 16*longestPattern && strings.Contains(secret, "\n")
	if !isLarge {
		forms = append(forms, escapedForms(secret)...)
	}
	for line := range strings.Lines(secret) { // a log's end may hold only some of them
		if line = strings.TrimSpace(line); len(line) >= Shortest {
			forms = append(forms, line)
			if isLarge {
				forms = append(forms, escapedForms(line)...)
			}
		}
	}
	return slices.Compact(forms)
}

// escapedForms returns a text as Go and JSON quote it, and as set -x does.
func escapedForms(text string) []string {
	inJSON, _ := json.Marshal(text) // a string always can be
	quoted := strconv.Quote(text)
	plainJSON := plaintext.CompactJSON(text)
	return []string{
		quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]), plainJSON[1 : len(plainJSON)-1],
		strings.ReplaceAll(text, "'", `'\''`), inBashEscapes(text),
	}
}

// inBashEscapes writes text as bash does within $'…', in the C locale.
func inBashEscapes(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if i := strings.IndexByte("\a\b\t\n\v\f\r\x1b\\'", b); i >= 0 {
			escaped.Write([]byte{'\\', `abtnvfrE\'`[i]})
		} else if b < ' ' || b > '~' {
			fmt.Fprintf(&escaped, `\%03o`, b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

func isBreak(b byte) bool { return b == '\n' || b == '\r' }

var (
	leadingColour    = regexp.MustCompile(`^(` + plaintext.Colour + `)`)
	unfinishedColour = regexp.MustCompile(`^(\x1b\(?|` + plaintext.ColourStart + `)$`)
)

// bare drops line breaks and colours. It also returns where each byte that is
// left came from.
func bare(text []byte) (joined []byte, origins []int) {
	joined, origins = make([]byte, 0, len(text)), make([]int, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\x1b' {
			if code := leadingColour.Find(text[i:]); code != nil {
				i += len(code) - 1
				continue
			}
		}
		if !isBreak(text[i]) {
			joined, origins = append(joined, text[i]), append(origins, i)
		}
	}
	return joined, origins
}
