package remote

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const testMarker = "ABABC"

// chunked reads at most size bytes at a time.
type chunked struct {
	io.Reader
	size int
}

func (c chunked) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(len(p), c.size)]) }

func FuzzFrames(f *testing.F) {
	for _, body := range []string{"", "no newline", "AB", "ABAB", "ABAB\n", "\x00\xff\n", strings.Repeat("AB\n", frameBuffer)} {
		f.Add(body, uint16(0))
		f.Add(body, uint16(frameBuffer))
	}
	f.Fuzz(func(t *testing.T, body string, size uint16) {
		if strings.Contains(body, testMarker) {
			return
		}
		sent := strings.Repeat(body+testMarker+" exited 3\n", 2) + body
		stream := frames{source: chunked{strings.NewReader(sent), int(size) + 1}, marker: []byte(testMarker)}
		for _, want := range []Reply{{"exited", "3"}, {"exited", "3"}, nil} {
			var got bytes.Buffer
			reply, err := stream.next(&got)
			require.Equal(t, want, reply)
			require.Equal(t, want == nil, err != nil, err)
			require.Equal(t, body, got.String())
		}
	})
}

func TestAReplyMustBeWhole(t *testing.T) {
	for rest, want := range map[string]error{"exited 1": io.EOF, strings.Repeat("x", frameBuffer): errEndlessReply} {
		stream := frames{source: strings.NewReader(testMarker + rest), marker: []byte(testMarker)}
		_, err := stream.next(io.Discard)
		assert.ErrorIs(t, err, want)
	}
}
