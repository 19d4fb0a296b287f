package local

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
