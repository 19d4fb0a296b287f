package shellword

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWordsThatNeedItAreQuoted(t *testing.T) {
	for want, words := range map[string][]string{
		``:                 nil,
		`''`:               {""},
		`-p me@db:/a.b,c+`: {"-p", "me@db:/a.b,c+"},
		`'a b' '$c' 'd=e'`: {"a b", "$c", "d=e"},
		`'it'\''s'`:        {"it's"},
	} {
		assert.Equal(t, want, Quote(words...))
	}
}

func TestIsName(t *testing.T) {
	for text, want := range map[string]bool{"A": true, "_b2": true, "": false, "1a": false, "a-b": false, "é": false} {
		assert.Equal(t, want, IsName(text), text)
	}
}
