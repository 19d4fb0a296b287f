package notes

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var sample = Note{
	Kind: Begun, Step: "migrate", Attempt: "1-abc", Generation: "g", Checksum: "00ff",
	Machine: "me@[::1]:22 \n=", Operator: "a b", Time: time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC), Boot: "b-1", Turn: 7,
}

func TestANoteIsOneLineThatReadsBack(t *testing.T) {
	line := sample.String()
	assert.NotContains(t, line, "\n")
	read, err := Parse(line + " later=key\n")
	require.NoError(t, err)
	assert.Equal(t, sample, read)
	for end := range strings.LastIndex(line, "=") + 2 {
		_, err := Parse(line[:end])
		assert.Error(t, err, line[:end])
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample.String())
	f.Fuzz(func(t *testing.T, line string) {
		note, err := Parse(line)
		if err != nil {
			return
		}
		assert.NotContains(t, note.File(), "/")
		again, err := Parse(note.String())
		require.NoError(t, err)
		assert.Equal(t, note.File(), again.File())
	})
}
