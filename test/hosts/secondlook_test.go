package hosts

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

const dueFact = "\n[query]\ndue = { cmd = 'test -e due', type = 'ok' }"

func TestWhatARunUndoesItRepairsOnceOrNames(t *testing.T) {
	const conf = `{ name = "conf", repeatable = true, cmd = "echo conf >>ran", files = [{ content = "ours", dest = "conf" }] }, `
	for name, tc := range map[string]struct {
		steps, ran, says string
	}{
		"a later step overwrites a file": {conf + `{ name = "upgrade", cmd = "echo upgrade >>ran; echo stock >conf" }`, "conf upgrade conf", ""},
		"a later step makes a when true": {`{ name = "tidy", repeatable = true, when = "host.due", cmd = "echo tidy >>ran; rm due" }, { name = "mess", cmd = "touch due" }`, "tidy", ""},
		"a probe needs a moment":         {`{ name = "slow", repeatable = true, cmd = "echo slow >>ran", probe = "echo >>looks; test $(wc -l <looks) -gt 2" }`, "slow", ""},
		"a probe never passes": {
			`{ name = "vain", repeatable = true, cmd = "echo vain >>ran", probe = "false" }`,
			"vain", "step vain has drifted, though it has just run: its probe exited with status 1",
		},
		"two steps undo each other": {
			conf + `{ name = "stock", repeatable = true, cmd = "echo stock >>ran; echo stock >conf", probe = "grep -q stock conf" }`,
			"conf stock conf stock", "step conf has drifted again, though this run has repaired it: its files have been changed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op := harness.NewOperator(t)
			host := op.InProcess(1)[0]
			op.Steps("cmds = [" + tc.steps + "]" + dueFact)
			if tc.says == "" {
				op.Sub(0, "provision")
				op.Sub(0, "plan", "--exit-code")
			} else {
				assert.Contains(t, op.Sub(1, "provision"), tc.says)
			}
			assert.Equal(t, tc.ran, host.Words("ran"))
		})
	}
}

func TestDriftIsRepairedBeforeAHostIsPutBack(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps("rollout = { after = 'grep -q ours " + host.Path("conf") + "' }\n" +
		`cmds = [{ name = "conf", repeatable = true, files = [{ content = "ours", dest = "conf" }] }, { name = "upgrade", cmd = "echo stock >conf" }]`)
	assert.Equal(t, "changed", op.Statuses(0, "provision"))
}

func TestAStepThatMadeItsWhenFalseRunsWhenThatIsTrueAgain(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps(`cmds = [{ name = "stays", repeatable = true, when = "host.due", cmd = "echo stays >>ran" },
		{ name = "clears", repeatable = true, when = "host.due", cmd = "echo clears >>ran; rm due" }, { name = "fails", cmd = "test -e fit" }]` + dueFact)
	host.Touch("due")
	op.Sub(1, "provision")
	host.Touch("due", "fit")
	assert.Contains(t, op.Sub(0, "plan"), "its when was false after it ran, and is true again")
	op.Sub(0, "provision")
	assert.Equal(t, "ok", op.Statuses(0, "provision"))
	assert.Equal(t, "stays clears clears", host.Words("ran"))
	op.Sub(0, "history")
}

func TestAWhenThatItsStepHasBrokenFailsTheRun(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps(`cmds = [{ name = "drain", repeatable = true, when = "host.state == 'full'", cmd = "rm state" }]` + "\n[query]\nstate = 'cat state'")
	host.Write("state", "full")
	assert.Contains(t, op.Sub(1, "provision"), "step drain has run, but it is not known whether it has made its when false")
}
