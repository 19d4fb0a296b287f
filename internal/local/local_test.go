package local

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestAFailureKeepsStatusAndStderr(t *testing.T) {
	for _, await := range []bool{false, true} {
		command := Command{Args: StrictShell(`echo "$why" >&2; (exit 3); true`), Env: []string{"why=no key"}, AwaitOutput: await, Timeout: time.Minute}
		_, err := command.Output(t.Context())
		var failure *Error
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, 3, failure.Status)
		assert.EqualError(t, err, "exited with status 3\nno key")
	}
}

func TestADaemonHoldsNothingUp(t *testing.T) {
	dir := t.TempDir()
	daemon := `(while [ -d "$PWD" ]; do sleep 1; done)` // ends with the test
	for await, script := range map[bool]string{false: daemon + " & echo a", true: daemon + " >/dev/null & echo a"} {
		output, err := Command{Args: Shell(script), Dir: dir, AwaitOutput: await, Timeout: time.Minute}.Output(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "a", strings.TrimSpace(string(output.Stdout)))
	}
}

func TestASourcesOutputIsWholeOrItFails(t *testing.T) {
	lab.Need(t, "bash")
	for script, whole := range map[string]string{
		"cat missing; echo b":                        "",
		"cat missing\necho b":                        "",
		"cat missing | sort; echo b":                 "",
		"both() { cat missing; echo b; }; both":      "",
		`list=$(cat missing; echo b); echo "$list"`:  "",
		"cat missing || true; echo b":                "b\n",
		"test -e missing && echo a; echo b":          "b\n",
		"if cat missing; then echo a; fi; echo b":    "b\n",
		"yes a | head -1":                            "a\n",
		"yes a | head -1; echo b":                    "a\nb\n",
		"set -e; yes a | head -1; echo b":            "a\nb\n",
		"set -e; yes a | head -1; false; echo b":     "",
		`first=$(yes a | head -1); echo "$first" b;`: "a b\n",
	} {
		output, err := Command{Args: SourceShell(script), Dir: t.TempDir()}.Output(t.Context())
		if whole == "" {
			assert.Error(t, err, script)
		} else if assert.NoError(t, err, script) {
			assert.Equal(t, whole, string(output.Stdout), script)
		}
	}
}
