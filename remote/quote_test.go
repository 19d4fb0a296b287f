package remote

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"", "plain", "it's", "''", `\`, "a\nb\n", "$HOME `true` $(true)", "*", "~", "#", "a=b", "{a,b}", "!", "\x01\x81\xff", "日本語"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, word string) {
		if strings.Contains(word, "\x00") {
			return
		}
		// Without a PATH, and in a folder of its own, in case the quoting is wrong.
		sh := exec.CommandContext(t.Context(), "/bin/sh")
		sh.Dir, sh.Env = t.TempDir(), []string{"PATH=/dev/null"}
		sh.Stdin = strings.NewReader(Env{"WORD": word}.Export() + "\nprintf '[%s]' \"$WORD\" " + Quote(word, word))
		output, err := sh.Output()
		require.NoError(t, err)
		assert.Equal(t, strings.Repeat("["+word+"]", 3), string(output))
	})
}

func TestEnvLeavesOutNamesThatAShellCannotHold(t *testing.T) {
	assert.Equal(t, []string{"A=1", "_b2=2"}, Env{"_b2": "2", "A": "1", "": "", "1a": "", "a-b": "", "é": ""}.List())
	assert.Equal(t, ":", Env{"a b": ""}.Export())
}
