package shortsum

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnIDIsTheStartOfTheSum(t *testing.T) {
	for digits, want := range map[int]string{12: "ba7816bf8f01", 16: "ba7816bf8f01cfea", 32: "ba7816bf8f01cfea414140de5dae2223"} {
		assert.Equal(t, want, Of("abc", digits))
		assert.Equal(t, want, Of([]byte("abc"), digits))
	}
}
