package runner

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARebootThatWasSaidToBeAskedOutlivesItsRunner(t *testing.T) {
	ledger := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(ledger, "logs"), 0o700))
	// The command holds descriptor 3, so the output ends only when it has run.
	runner := exec.CommandContext(t.Context(), "sh", "-c", recordsLibrary.text()+`
		exec 3>&1
		ledger=$1 setsid=env
		say() { echo "$1" && kill -KILL $$; }
		ask_reboot 'echo rebooted >&3'`, "sh", ledger)
	said, err := runner.Output()
	require.ErrorContains(t, err, "killed")
	assert.Equal(t, "asked\nrebooted\n", string(said))
}
