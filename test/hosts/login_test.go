package hosts

import (
	"strconv"
	"strings"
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

func TestLiveOutputGoesOnAfterTheLogIsEmptied(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		host.Write("root/emptier", "echo $1 >/dev/stderr")
		op.Steps(`cmds = [{ name = "a", cmd = """
			await() { until [ -e $1 ]; do sleep 0.02; done; }
			seq 1000 1050; await one; sh emptier shorter; await two; sh emptier as_long; await three
			sh emptier and_then_a_much_longer_one; await four; sh emptier last_of_all_and_longer_than_any_before""" }]`)
		run := op.Start("provision", "-v")
		for _, stage := range [][2]string{{"1050", "one"}, {"shorter", "two"}, {"as_long", "three"}, {"and_then_a_much_longer_one", "four"}} {
			run.AwaitStderr(stage[0])
			host.Touch("root/" + stage[1])
		}
		said := run.Exits(0)
		assert.Equal(t, 1, strings.Count(said, "last_of_all"), said)
	})
}

func TestAStepThatMovesTheHomeFromItsLedgerGetsAWarning(t *testing.T) {
	op := harness.NewOperator(t)
	op.Isolated(harness.Dash)
	op.Steps("state_dir = '~/.sub'\n" + `cmds = [{ name = "move", cmd = "echo export HOME=/srv >.bashrc" }, { name = "last", cmd = "true" }]`)
	assert.Contains(t, op.Sub(0, "provision"), "the host will now read as blank")
}
