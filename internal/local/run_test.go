package local_test

import (
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/local"
)

// starvedWriter stands for a goroutine on a machine that is too busy to run it.
type starvedWriter struct{ text strings.Builder }

func (w *starvedWriter) Write(p []byte) (int, error) {
	if w.text.Len() == 0 {
		time.Sleep(2 * time.Second)
	}
	return w.text.Write(p)
}

func TestRunLosesNothingOnABusyMachineAndWaitsForNoDaemon(t *testing.T) {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", "echo first; sleep 0.2; echo second; while echo >&2; do sleep 0.2; done &")
	var stdout starvedWriter
	require.NoError(t, local.Run(cmd, &stdout, io.Discard))
	assert.Equal(t, "first\nsecond\n", stdout.text.String())
}
