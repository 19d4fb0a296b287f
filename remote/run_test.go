package remote

import (
	"bytes"
	"crypto/rand"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestRunGivesExactlyItsInput(t *testing.T) {
	inEachShell(t, func(t *testing.T, shell *Shell, _ string) {
		data := make([]byte, 1<<20+1)
		_, _ = rand.Read(data)
		for script, want := range map[string][]byte{"cat": data, "printf unread": []byte("unread")} {
			var output bytes.Buffer
			status, err := shell.Run(script, nil, Input{bytes.NewReader(data), int64(len(data))}, &output)
			require.NoError(t, err)
			assert.Zero(t, status)
			assert.True(t, bytes.Equal(want, output.Bytes()), script)
		}
		requireUsable(t, shell)
	})
}

func TestRunStartsNothingWithoutAllOfItsInput(t *testing.T) {
	text := strings.Repeat(": >ran\n", 100_000)
	for start, test := range map[string]struct {
		missing int
		want    string
	}{
		"exec sh":                            {1, "cannot read the input"},
		"TMPDIR=/no/such exec sh":            {0, "/no/such"},
		"trap '' XFSZ; ulimit -f 1; exec sh": {0, "cannot be kept"},
	} {
		dir := toolbox(t)
		_, err := localShell(t, dir, start, patience).Run(": >ran", nil, Input{strings.NewReader(text), int64(len(text) + test.missing)}, io.Discard)
		assert.ErrorContains(t, err, test.want)
		assert.NoFileExists(t, filepath.Join(dir, "ran"))
	}
}

func TestRunKeepsItsScriptOutOfTheProcessList(t *testing.T) {
	lab.NeedLinux(t)
	inEachShell(t, func(t *testing.T, shell *Shell, _ string) {
		var output strings.Builder
		_, err := shell.Run("cat /proc/$$/cmdline; : needle", nil, Input{}, &output)
		require.NoError(t, err)
		assert.Contains(t, output.String(), "sh")
		assert.NotContains(t, output.String(), "needle")
	})
}
