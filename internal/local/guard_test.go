package local

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// linger holds the named pipe open, and ends with the test.
const linger = `sh -c 'exec >fifo 2>&1; echo; while [ -p fifo ]; do sleep 0.1; done; echo survived'`

// TestMain lets this program stand for one that is killed.
func TestMain(m *testing.M) {
	if script := os.Getenv("GUARDED_SCRIPT"); script != "" {
		_, _ = Command{Args: Shell(os.Getenv("FINISHED_SCRIPT"))}.Output(context.Background())
		_, _ = Command{Args: Shell(script), Interactive: os.Getenv("INTERACTIVE") != ""}.Output(context.Background())
		return
	}
	m.Run()
}

func newFifo(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o600))
	return dir
}

// survives reports whether linger goes on after end.
func survives(t *testing.T, dir string, patience time.Duration, end func()) bool {
	t.Helper()
	path := filepath.Join(dir, "fifo")
	fifo, err := os.Open(path)
	require.NoError(t, err)
	defer fifo.Close()
	_, err = fifo.Read(make([]byte, 1))
	require.NoError(t, err)
	end()
	defer time.AfterFunc(patience, func() { _ = os.Remove(path) }).Stop()
	said, err := io.ReadAll(fifo)
	require.NoError(t, err)
	return len(said) > 0
}

func TestCommandsDieWithThisProcess(t *testing.T) {
	for name, tc := range map[string]struct {
		env      []string
		survives bool
	}{
		"a child":                     {env: []string{"GUARDED_SCRIPT=" + linger + "; :"}},
		"an orphan":                   {env: []string{"GUARDED_SCRIPT=(" + linger + " &); sleep 30"}},
		"a child in another group":    {env: []string{"GUARDED_SCRIPT=set -m; " + linger + " & wait"}},
		"an interactive one's child":  {env: []string{"GUARDED_SCRIPT=" + linger + "; :", "INTERACTIVE=1"}},
		"a finished command's daemon": {env: []string{"FINISHED_SCRIPT=" + linger + " &", "GUARDED_SCRIPT=sleep 30"}, survives: true},
	} {
		t.Run(name, func(t *testing.T) {
			self, err := os.Executable()
			require.NoError(t, err)
			program := exec.CommandContext(t.Context(), self)
			program.Dir, program.Env = newFifo(t), append(os.Environ(), tc.env...)
			require.NoError(t, program.Start())
			patience := 20 * time.Second
			if tc.survives {
				patience = time.Second / 2
			}
			assert.Equal(t, tc.survives, survives(t, program.Dir, patience, func() {
				time.Sleep(time.Second / 2) // for the guard to be told
				require.NoError(t, program.Process.Kill())
				require.Error(t, program.Wait())
			}))
		})
	}
}

func TestCancellingEndsAChildInAnotherGroup(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	command := Command{Args: Shell("set -m; " + linger + " & wait"), Dir: newFifo(t)}
	go func() { _, _ = command.Output(ctx) }()
	assert.False(t, survives(t, command.Dir, 20*time.Second, cancel))
}
