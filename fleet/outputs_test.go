package fleet

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/internal/plaintext"
)

func TestOutputSurvivesJSONHoweverItIsRead(t *testing.T) {
	const text = "日本語 \"quoted\" \x1b[2J\u009b secret-word\n"
	open := func() io.Reader {
		return mask.New([]string{"secret-word"}).Reader(iotest.OneByteReader(strings.NewReader(text)))
	}
	var out strings.Builder
	require.NoError(t, (&OutputReport{Hosts: []Output{{Host: "a", Open: open}, {Host: "b", Err: errors.New("down")}}}).WriteJSON(&out))
	var document struct {
		Hosts []struct{ Output, Error string }
	}
	require.NoError(t, json.Unmarshal([]byte(out.String()), &document))
	assert.Equal(t, strings.Replace(text, "secret-word", "***", 1), document.Hosts[0].Output)
	assert.Equal(t, "down", document.Hosts[1].Error)
	assert.False(t, strings.ContainsFunc(out.String(), plaintext.Steers))
}
