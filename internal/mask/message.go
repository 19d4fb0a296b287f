package mask

import "strings"

// shortestRemnant is the least of a cut secret that can be told from other text.
const shortestRemnant = 8

// Message masks an error or a warning. Its author may have cut what it quotes, so
// this also hides the start of a secret that ends a quotation or a line, and the end of
// one that starts a line.
func (m Masker) Message(text string) string {
	text = m.Text(text)
	for _, pattern := range m.patterns() {
		if len(pattern) > shortestRemnant {
			text = hideEnds(hideStarts(text, string(pattern)), string(pattern))
		}
	}
	return text
}

func hideStarts(text, secret string) string {
	for from := 0; ; from++ {
		at := strings.Index(text[from:], secret[:shortestRemnant])
		if at < 0 {
			return text
		}
		from += at
		cut := 0
		for n := 1; n <= min(len(secret), len(text)-from) && text[from+n-1] == secret[n-1]; n++ {
			if rest := text[from+n:]; rest == "" || strings.IndexByte("\"\n)", rest[0]) >= 0 || strings.HasPrefix(rest, "…") {
				cut = n
			}
		}
		if cut >= shortestRemnant {
			text = text[:from] + Masked + text[from+cut:]
		}
	}
}

func hideEnds(text, secret string) string {
	end := secret[len(secret)-shortestRemnant:]
	if !strings.Contains(text, end) {
		return text
	}
	var safe strings.Builder
	for line := range strings.Lines(text) {
		for n := min(len(line), len(secret)); n >= shortestRemnant; n-- {
			if strings.HasSuffix(secret, line[:n]) {
				line = Masked + line[n:]
				break
			}
		}
		safe.WriteString(line)
	}
	return safe.String()
}
