// Package shellword writes words for a POSIX shell.
package shellword

import "strings"

// Quote returns the words as a POSIX shell reads them back, whatever they
// hold. No shell word can hold a NUL byte.
func Quote(words ...string) string {
	var quoted strings.Builder
	for i, word := range words {
		if i > 0 {
			quoted.WriteByte(' ')
		}
		if word != "" && !strings.ContainsFunc(word, needsQuotes) {
			quoted.WriteString(word)
			continue
		}
		quoted.WriteByte('\'')
		quoted.WriteString(strings.ReplaceAll(word, "'", `'\''`))
		quoted.WriteByte('\'')
	}
	return quoted.String()
}

func needsQuotes(r rune) bool {
	return !isNameChar(r) && !strings.ContainsRune("./:@,+-", r)
}

func isNameChar(r rune) bool {
	return r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// IsName reports whether a shell takes text for the name of a variable.
func IsName(text string) bool {
	startsWithDigit := text != "" && '0' <= text[0] && text[0] <= '9'
	return text != "" && !startsWithDigit && !strings.ContainsFunc(text, func(r rune) bool { return !isNameChar(r) })
}
