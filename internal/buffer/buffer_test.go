package buffer

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTail(t *testing.T) {
	for text, want := range map[string]string{
		" a\nb\n":         "a\nb",
		"first\nsecond\n": "second",
		"one long line":   "ong line",
	} {
		tail := NewTail(8)
		_, _ = io.WriteString(tail, text)
		assert.Equal(t, want, tail.String())
	}
}

func TestHeadOverflowsOnceAndOnlyBeyondItsSize(t *testing.T) {
	overflows := 0
	head := &Head{Size: 3, OnOverflow: func() { overflows++ }}
	_, _ = io.WriteString(head, "abc")
	assert.False(t, head.Overflowed())
	_, _ = io.WriteString(head, "d")
	_, _ = io.WriteString(head, "e")
	assert.True(t, head.Overflowed())
	assert.Equal(t, 1, overflows)
	assert.Equal(t, "abc", string(head.Bytes()))
}
