package mask

import (
	"slices"
	"strings"
)

// shortestRemnant is the least of a cut secret that can be told from other text.
const shortestRemnant = 8

// Message masks an error or a warning, but for the names in it that are sub's own. Its author may have
// cut what it quotes, so this also hides the start of a secret that ends a quotation or a line, and the end of
// one that starts a line.
func (m Masker) Message(text string) string {
	return m.show(text, func(part string) string {
		if len(m.automata()) == 0 {
			return part
		}
		var safe strings.Builder
		done := 0
		for _, name := range m.namesWithSecrets(part) {
			safe.WriteString(m.hideWithRemnants(part[done:name.start]) + part[name.start:name.end])
			done = name.end
		}
		return safe.String() + m.hideWithRemnants(part[done:])
	})
}

func (m Masker) hideWithRemnants(text string) string {
	finders := m.automata()
	if len(finders) == 0 {
		return text
	}
	text = m.hide(text)
	for _, finder := range finders {
		text = hideStarts(text, finder)
	}
	return m.hideEnds(text)
}

func hideStarts(text string, a *automaton) string {
	var spans []span
	state := int32(0)
	for i := range len(text) {
		state = a.step(state, text[i])
		if rest := text[i+1:]; a.depth[state] >= shortestRemnant && (rest == "" || strings.IndexByte("\"\n)", rest[0]) >= 0 || strings.HasPrefix(rest, "…")) {
			spans = addSpan(spans, span{i + 1 - int(a.depth[state]), i + 1})
		}
	}
	if spans == nil {
		return text
	}
	var safe strings.Builder
	done := 0
	for _, found := range spans {
		safe.WriteString(text[done:found.start] + Masked)
		done = found.end
	}
	return safe.String() + text[done:]
}

func (m Masker) hideEnds(text string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var safe strings.Builder
	for line := range strings.Lines(text) {
		for n := min(len(line), longestPattern); n >= shortestRemnant; n-- {
			if slices.ContainsFunc(m.byEnd[line[n-shortestRemnant:n]], func(pattern string) bool { return strings.HasSuffix(pattern, line[:n]) }) {
				line = Masked + line[n:]
				break
			}
		}
		safe.WriteString(line)
	}
	return safe.String()
}
