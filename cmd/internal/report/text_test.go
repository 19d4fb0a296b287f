package report

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/plaintext"
)

func linesOf(secrets []string, pieces ...string) (lines []string) {
	writer := &lineWriter{emit: func(more []string) { lines = append(lines, more...) }}
	stream := mask.Stream{Masker: mask.New(secrets)}
	for i, piece := range pieces {
		_, _ = writer.Write(stream.Feed([]byte(piece), i == len(pieces)-1))
	}
	_ = writer.Close()
	return lines
}

func TestASecretIsNotSplitByTheCuttingOfALongLine(t *testing.T) {
	lines := linesOf([]string{"hunter2"}, strings.Repeat("x", longestLine-3)+"hun", "ter2 and on")
	assert.Equal(t, strings.Repeat("x", longestLine-3)+"*** and on", strings.Join(lines, ""))
	assert.Len(t, lines, 2)
}

func FuzzLinesAreOnlyText(f *testing.F) {
	f.Add("plain\r\nbar\rbar", "\x1b]0;title\a")
	f.Add("\xe6\x97", "\xa5 \xff\x00\u202e\u009b")
	f.Add(strings.Repeat("日", longestLine), "hunter2")
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, line := range linesOf([]string{"hunter2"}, first, second) {
			require.True(t, utf8.ValidString(line))
			require.False(t, strings.ContainsFunc(line, plaintext.Steers) || strings.Contains(line, "\n"), "%q", line)
			require.NotContains(t, line, "hunter2")
		}
	})
}

func TestTheRestOfASecretIsMaskedAfterItsStartWasShown(t *testing.T) {
	assert.Equal(t, []string{"hun", "***"}, linesOf([]string{"hunter2-hunter2"}, "hun\n", "ter2-hunter2\n"))
}
