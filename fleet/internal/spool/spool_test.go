package spool

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lists"
)

func TestTextsComeBackWholeAndEqualOnesShareAVariant(t *testing.T) {
	var store Spool
	defer store.Close()
	long := strings.Repeat("x", pieceSize+1)
	wanted := []string{long + "a", long + "b", long + "a"}
	texts := lists.Map(wanted, func(string) *Text { return store.NewText() })
	for _, part := range []func(string) string{func(s string) string { return s[:pieceSize] }, func(s string) string { return s[pieceSize:] }} {
		for i, text := range texts {
			_, err := io.WriteString(text, part(wanted[i]))
			require.NoError(t, err)
		}
	}
	var variants []int
	for i, text := range texts {
		variant, open, err := text.Finish()
		require.NoError(t, err)
		read, err := io.ReadAll(open())
		require.NoError(t, err)
		assert.Equal(t, wanted[i], string(read))
		variants = append(variants, variant)
	}
	assert.Equal(t, []int{1, 2, 1}, variants)
}
