package hosts

import (
	"fmt"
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

func TestAStepThatMovesTheHomeFromItsLedgerGetsAWarning(t *testing.T) {
	op := harness.NewOperator(t)
	op.Isolated(harness.Dash)
	op.Steps("state_dir = '~/.sub'\n" + `cmds = [{ name = "move", cmd = "echo export HOME=/srv >.bashrc" }, { name = "last", cmd = "true" }]`)
	assert.Contains(t, op.Sub(0, "provision"), "a new login does not find the ledger")
	assert.Equal(t, "refused:moved", op.Statuses(1, "provision"))
}

func TestAStartUpFileChangesNoVerdict(t *testing.T) {
	const functions = "cd() { echo no; }; printf() { :; }; mv() { false; }; [() { false; }"
	for name, startUp := range map[string]string{
		"a job that prints": "(while echo tick && echo tock >&2; do :; done) &",
		"options":           "export SHELLOPTS BASHOPTS; shopt -s nullglob; set -aefuvxC",
		"functions":         functions + "; export -f cd printf mv [; export CDPATH=/",
		"BASH_ENV":          "export BASH_ENV=/srv/env",
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
				op := harness.NewOperator(t)
				host := op.Isolated(shell)
				host.Write("srv/env", "set -C; echo hello; "+functions)
				host.Write("root/.bashrc", "export SEEN=yes; "+startUp)
				op.Write("conf", "text\n")
				op.Steps(`cmds = [
					{ name = "a", cmd = "mkdir srv; cd srv; echo no >ran; echo $SEEN >ran" },
					{ name = "b", files = [{ src = "conf", dest = "/srv/conf" }], probe = "cd srv && test -s ran", repeatable = true },
				]
				[query]
				fact = "sleep 0.05; cd srv; cat ran"
				[test]
				clean = "host.fact == 'yes'"`)
				assert.Equal(t, "changed", op.Statuses(0, "provision"))
				assert.Equal(t, "ok", op.Statuses(0, "plan"))
				op.Sub(0, "test")
				assert.Equal(t, "text\n", host.Read("srv/conf"))
			})
		})
	}
}

func TestStepsThatReadFactsShareALoginAndSeeItsStartUpFilesAnew(t *testing.T) {
	t.Parallel()
	op := harness.NewOperator(t)
	host := op.Isolated(harness.Dash, `echo '[ ! -e ~/happy ] || export MOOD=new' >/root/.bashrc`)
	step := func(name, cmd string) string {
		return fmt.Sprintf(`{ name = %q, let = { seen = "host.login" }, cmd = 'echo $seen >>seen; %s' }`, name, cmd)
	}
	op.Steps("cmds = [" + step("a", "") + "," + step("b", "touch happy") + "," + step("c", "touch -d 2001-01-01 .pam_environment") + "," + step("d", "") + `]
		[query]
		login = 'set -- $SSH_CONNECTION; echo $2 ${MOOD-old}'`)
	op.Sub(0, "provision")
	seen := strings.Fields(host.Read("root/seen"))
	require.Len(t, seen, 8)
	port := seen[0]
	assert.Equal(t, []string{port, "old", port, "old", port, "new"}, seen[:6])
	assert.NotEqual(t, port, seen[6], "only a new login reads that file")
}
