package jsonvalue

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseLosesNoDigits(t *testing.T) {
	value, err := Parse([]byte(`{"a": [9007199254740993, 99999999999999999999, 1.5, 1e3]}`))
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"a": []any{9007199254740993, "99999999999999999999", 1.5, 1000.0}}, value)
}

func TestParseTakesExactlyOneValue(t *testing.T) {
	for _, text := range []string{"", "1 2", "{", "[1]]"} {
		_, err := Parse([]byte(text))
		assert.Error(t, err, text)
	}
}
