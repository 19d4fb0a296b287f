package mask

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unique"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
)

// Quote is text from a host, which may hold any secret. Nothing but a Masker can show it. Printed, it
// comes out sealed, so that it can lie in an error or a report like other text: Text and Message then put
// it in the seal's place, masked, or say why they do not. A way out that forgets them leaks nothing.
type Quote struct {
	text string
	// width, unless it is zero, makes it a part of a line, cut to so many characters once it is masked.
	width int
	kind  quoteKind
	// needs has the Marks of the secrets that a step had when it wrote its log.
	needs []Mark
}

type quoteKind int

const (
	said quoteKind = iota
	logged
	recorded
)

// Quoted returns a host's text as a Quote.
func Quoted(text string) Quote { return Quote{text: text} }

// InLine returns the quote as a part of a line: its own first line, and at most width characters of that.
func (q Quote) InLine(width int) Quote {
	q.width = width
	return q
}

// FromLog returns the quote as what a step printed when it had the secrets with these marks.
// It is shown only by a Masker that knows them all.
func (q Quote) FromLog(needs []Mark) Quote {
	q.kind, q.needs = logged, needs
	return q
}

// Recorded returns the quote as what sub itself once put on the host, and knew to hold no secret. It is masked, and never withheld.
func (q Quote) Recorded() Quote {
	q.kind = recorded
	return q
}

// Empty reports whether the host said nothing.
func (q Quote) Empty() bool { return q.text == "" }

// Is reports whether the host said exactly this.
func (q Quote) Is(text string) bool { return q.text == text }

// Matches reports whether a pattern is in the text.
func (q Quote) Matches(pattern *regexp.Regexp) bool { return pattern.MatchString(q.text) }

// CutSuffix returns the quote without an ending and the white space before that, if it has the ending.
func (q Quote) CutSuffix(ending string) (before Quote, found bool) {
	q.text, found = strings.CutSuffix(q.text, ending)
	q.text = strings.TrimSpace(q.text)
	return q, found
}

// Format prints it sealed, whatever the verb.
func (q Quote) Format(to fmt.State, _ rune) { fmt.Fprint(to, q.Sealed()) }

// Two characters for private use stand around a sealed quote.
const sealStart, sealEnd = "\U000f0000", "\U000f0001"

// sealKey lives as long as the process, and nowhere else.
var sealKey = []byte(rand.Text() + rand.Text())[:32]

var sealer = sync.OnceValue(func() cipher.AEAD {
	block, _ := aes.NewCipher(sealKey) // the key has the right size
	gcm, _ := cipher.NewGCM(block)
	return gcm
})

// Sealed returns the quote as one word, which is the same for the same quote. It is empty if the quote is.
func (q Quote) Sealed() string {
	if q.Empty() {
		return ""
	}
	header := fmt.Sprintln(q.width, q.kind, strings.Join(lists.Map(q.needs, func(mark Mark) string { return string(mark) }), " "))
	content, sum := []byte(header+q.text), hmac.New(sha256.New, sealKey)
	sum.Write(content)
	nonce := sum.Sum(nil)[:sealer().NonceSize()]
	return sealStart + base64.RawURLEncoding.EncodeToString(sealer().Seal(nonce, nonce, content, nil)) + sealEnd
}

func unseal(sealed string) (q Quote, ok bool) {
	raw, err := base64.RawURLEncoding.DecodeString(sealed)
	size := sealer().NonceSize()
	if err != nil || len(raw) < size {
		return q, false
	}
	content, err := sealer().Open(nil, raw[:size], raw[size:], nil)
	if err != nil {
		return q, false
	}
	header, text, _ := strings.Cut(string(content), "\n")
	words := strings.Fields(header)
	q.width, _ = strconv.Atoi(words[0]) // Sealed wrote it
	kind, _ := strconv.Atoi(words[1])
	q.text, q.kind, q.needs = text, quoteKind(kind), lists.Map(words[2:], func(word string) Mark { return Mark(word) })
	return q, true
}

// parts yields the pieces of a text, each with the quote that follows it. The last has an empty one.
func parts(text string) iter.Seq2[string, Quote] {
	return func(yield func(string, Quote) bool) {
		for from := 0; ; {
			length := strings.Index(text[from:], sealEnd)
			if length < 0 {
				yield(text, Quote{})
				return
			}
			end := from + length
			start := from + strings.LastIndex(text[from:end], sealStart)
			if start >= from {
				if quote, ok := unseal(text[start+len(sealStart) : end]); ok {
					if !yield(text[:start], quote) {
						return
					}
					text, from = text[end+len(sealEnd):], 0
					continue
				}
			}
			from = end + len(sealEnd)
		}
	}
}

// HasQuote reports whether a text may have a sealed quote in it.
func HasQuote(text string) bool { return strings.Contains(text, sealEnd) }

// show opens the quotes in a text, and has hide mask the rest.
func (m Masker) show(text string, hide func(string) string) string {
	if !HasQuote(text) {
		return hide(text)
	}
	var shown strings.Builder
	for own, quote := range parts(text) {
		shown.WriteString(hide(own))
		shown.WriteString(m.Show(quote))
	}
	return unique.Make(shown.String()).Value() // one copy for a fleet
}

// Show returns a quote masked or, if the Masker cannot vouch for it, a line that says why it is not shown.
func (m Masker) Show(q Quote) string {
	switch why := m.WhyWithheld(q.needs); {
	case q.Empty():
		return ""
	case why == "" || q.kind == recorded:
	case q.width > 0:
		return "(not shown)"
	case q.kind == logged:
		return fmt.Sprintf("(not shown: %s; the command logs shows it all the same, if given %s)", why, option.Reveal)
	default:
		return "(not shown: " + why + ")"
	}
	shown := m.show(q.text, m.hideWithRemnants)
	if q.width == 0 {
		return shown
	}
	line, _, more := strings.Cut(shown, "\n")
	if short := fmt.Sprintf("%.*s", q.width, line); more || short != line {
		return short + " ..."
	}
	return line
}
