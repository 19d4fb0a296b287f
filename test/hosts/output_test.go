package hosts

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

func TestOpeningTheOutputAnewErasesNothing(t *testing.T) {
	const steps = `cmds = [{ name = "a", files = [{ content = "", dest = "f", validate = "cat $SUB_FILE; echo 1; echo 2 >/dev/stderr" }], cmd = """
		echo 3 >/dev/stdout; echo 4 >&2; echo 5 >/dev/fd/2; sh -c 'echo 6 >/proc/self/fd/1'
		echo 7 | tee /dev/stderr >/dev/null; echo 8""" }]`
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		op.Steps(steps)
		assert.Regexp(t, `(?s) 1\n.* 2\n.* 8\n`, op.Sub(0, "provision", "-v"))
		assert.Equal(t, "1 2 3 4 5 6 7 8", host.Words("var/lib/sub/logs/a.log"))

		op.Steps("state_dir = '/srv/exported'\n" + steps)
		host.Write("root/script", op.Sub(0, "export"))
		op.Sub(0, "exec", "SUB_ALLOW=moved sh script")
		assert.Equal(t, "1 2 3 4 5 6 7 8", host.Words("srv/exported/logs/a.log"))
	})
}

func TestAProgramThatDropsRootCanOpenTheOutput(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.Isolated(harness.Dash)
	op.Steps(`cmds = [{ name = "a", cmd = "echo 1; setpriv --reuid 65534 sh -c 'echo 2 >/dev/stderr'" }]`)
	op.Sub(0, "provision")
	assert.Equal(t, "1 2", host.Words("var/lib/sub/logs/a.log"))
}

func TestADaemonOutlivesAFullDiskAndAKillall(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell, "mount -t tmpfs -o size=256k small /srv")
		op.Steps("state_dir = '/srv/sub'\n" + `cmds = [
			{ name = "a", cmd = "(until [ -e go ]; do sleep 0.02; done; seq 200000 && touch survived) &" },
			{ name = "b", cmd = "for p in /proc/[0-9]*; do ! grep -qx tee $p/comm || kill ${p#/proc/}; done; echo heard" },
		]`)
		op.Sub(0, "provision")
		assert.Contains(t, op.Sub(0, "logs", "b"), "heard")
		host.Touch("root/go")
		host.AwaitFile("root/survived")
	})
}

func TestWhatACommandCostsInForks(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		var steps []string
		for i := range 20 {
			steps = append(steps, `{ name = "s`+strconv.Itoa(i)+`", cmd = "echo $$ >>pids" }`)
		}
		op.Steps("cmds = [" + strings.Join(steps, ", ") + "]")
		op.Sub(0, "provision")
		// The host has its own process ids. A timer or a new start command only ever adds to a gap.
		least, last := 1<<30, -1<<30
		for word := range strings.FieldsSeq(host.Read("root/pids")) {
			pid, err := strconv.Atoi(word)
			require.NoError(t, err)
			least, last = min(least, pid-last), pid
		}
		if shell == harness.BusyBox {
			least -= 4 // tee and cmp, for want of bash; sync and rm, for the file that each disk must take
		}
		assert.Equal(t, 3, least, "the step, and two of sync")
	})
}

func TestEachLogHasItsOwnBytesAmongSilentSteps(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.Isolated(harness.Dash)
	outputs := []string{"", "\x00a", "", "", "\x01", "\n", "", "\\", "é", "\x7f\xff", "", "%s"}
	var steps []string
	for i, output := range outputs {
		host.Write("root/s"+strconv.Itoa(i), output)
		steps = append(steps, `{ name = "s`+strconv.Itoa(i)+`", cmd = "cat $SUB_STEP" }`)
	}
	op.Steps(`cmds = [{ name = "daemon", cmd = "(until [ -e go ]; do sleep 0.02; done; echo late) &" }, ` + strings.Join(steps, ", ") + "]")
	op.Sub(0, "provision")
	host.Touch("root/go")
	host.AwaitText("var/lib/sub/logs/daemon.log", "late")
	for i, output := range outputs {
		assert.Equal(t, output, host.Read("var/lib/sub/logs/s"+strconv.Itoa(i)+".log"))
	}
}

func TestADiskThatAStepMountsIsFlushedBeforeItsLock(t *testing.T) {
	for name, said := range map[string]string{"silently": "", "aloud": "; echo mounted"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op := harness.NewOperator(t)
			op.Isolated(harness.Dash, `mkdir /srv/disk; printf '#!/bin/sh\ncase $* in */srv/disk*) echo lost >&2; exit 1; esac\n' >/run/sync
				chmod +x /run/sync; mount --bind /run/sync /usr/bin/sync`)
			op.Steps(`cmds = [{ name = "a", cmd = "true" }, { name = "b", cmd = "mount -t tmpfs /dev/disk /srv/disk` + said + `" }]`)
			report := op.Report(1, "provision").Hosts[0]
			assert.Equal(t, []string{"b"}, report.StepsThat("interrupted"))
			assert.Contains(t, report.Error, "has reached the disk")
		})
	}
}
