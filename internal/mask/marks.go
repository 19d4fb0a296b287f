package mask

import (
	"slices"

	"github.com/sub/sub/internal/shortsum"
)

// Mark stands for a secret in a ledger, so that a later run can tell whether it knows what a log may hold.
// It is too short to prove what the secret is.
type Mark string

// MarkOf returns a secret's mark.
func MarkOf(secret string) Mark {
	return Mark(shortsum.Of("sub secret v1\x00"+secret, 12))
}

// Vouch takes other marks as known: the digests of inputs whose secrets have all been added.
func (m Masker) Vouch(marks ...Mark) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, mark := range marks {
		m.marks[mark] = true
	}
}

// WhyWithheld says why a text that may hold the secrets with these marks cannot be masked, or gives "".
func (m Masker) WhyWithheld(needs []Mark) string {
	if m.Doubt == "" && !m.knows(needs) {
		return "its step may have had other secrets than today's, which cannot be masked"
	}
	return m.Doubt
}

func (m Masker) knows(marks []Mark) bool {
	if len(marks) == 0 || m.known == nil {
		return len(marks) == 0
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	return !slices.ContainsFunc(marks, func(mark Mark) bool { return !m.marks[mark] })
}

// Withholds reports whether a text has a quote that the Masker would not show.
func (m Masker) Withholds(text string) bool {
	for _, quote := range parts(text) {
		if !quote.Empty() && quote.kind != recorded && m.WhyWithheld(quote.needs) != "" {
			return true
		}
	}
	return false
}
