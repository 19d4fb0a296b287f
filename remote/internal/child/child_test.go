package child

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func requireEnds(t *testing.T, process *Process) {
	t.Helper()
	require.Eventually(t, func() bool { return !process.Alive() }, time.Minute, 10*time.Millisecond)
}

func TestHowAProcessEnds(t *testing.T) {
	for script, want := range map[string]struct {
		status  int
		printed string
	}{
		"echo oops >&2; exit 3":           {3, "oops"},
		"kill -INT $$; echo survived >&2": {0, "survived"},
		"kill -KILL $$":                   {-1, ""},
	} {
		process := New(t.TempDir(), "sh", "-c", script)
		require.NoError(t, process.Start())
		requireEnds(t, process)
		assert.Equal(t, want.status, process.Status(), script)
		assert.Equal(t, want.printed, process.Printed(), script)
	}
}

func TestHangUpEndsEvenAProcessThatIgnoresIt(t *testing.T) {
	process := New(t.TempDir(), "sh", "-c", "trap '' HUP TERM; echo ready >&2; exec sleep 1000")
	require.NoError(t, process.EndWithParent())
	require.NoError(t, process.Start())
	assert.Eventually(t, func() bool { return process.Printed() == "ready" }, time.Minute, 10*time.Millisecond)
	assert.True(t, process.Alive())
	process.HangUp()
	requireEnds(t, process)
}
