package hosts

import (
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestALoginThatIgnoresTermChangesNoVerdict(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		op.Isolated(shell).Write("root/.bashrc", `trap "" HUP INT QUIT TERM`)
		op.Steps(`cmds = [{ name = "a", cmd = "sleep 0.3", timeout = "1h" }, { name = "b", cmd = "sleep 1000", timeout = "200ms" }]`)
		assert.Contains(t, op.Sub(1, "provision", "-v"), "step b timed out")
	})
}

func TestAStepOutlivesTheSessionsFirstProcess(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.SSHD(lab.Options{Config: `ForceCommand echo $$ >"$HOME/first"; exec $SSH_ORIGINAL_COMMAND`})
	op.Steps(`cmds = [{ name = "a", cmd = "echo a >>ran; until [ -e go ]; do sleep 0.02; done" }]`)
	run := op.Start("provision")
	host.AwaitFile("ran")
	first, err := strconv.Atoi(host.Words("first"))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(first, syscall.SIGKILL))
	run.Kill()
	host.Touch("go")
	op.Sub(0, "provision")
	assert.Equal(t, "a", host.Words("ran"))
}

func TestTheNextStepSeesWhatALoginSets(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		op.Steps(`cmds = [
			{ name = "set", cmd = "echo export SEEN=yes >.bashrc" }, { name = "use", cmd = "echo $SEEN >>ran" },
			{ name = "shut", cmd = "echo exit 1 >.bashrc" }, { name = "last", cmd = "echo last >>ran" },
		]`)
		assert.Contains(t, op.Sub(0, "provision"), "the run went on in the old one")
		assert.Equal(t, "yes last", host.Words("root/ran"))
	})
}

func TestAStepThatMovesTheHomeFromItsLedgerGetsAWarning(t *testing.T) {
	op := harness.NewOperator(t)
	op.Isolated(harness.Dash)
	op.Steps("state_dir = '~/.sub'\n" + `cmds = [{ name = "move", cmd = "echo export HOME=/srv >.bashrc" }, { name = "last", cmd = "true" }]`)
	assert.Contains(t, op.Sub(0, "provision"), "a new login does not find the ledger")
	assert.Equal(t, "refused:moved", op.Statuses(1, "provision"))
}
