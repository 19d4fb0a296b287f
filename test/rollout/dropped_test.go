package rollout

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

const noteRun = `{ name = "a", cmd = "echo a >>ran" }`

func filtered(op *harness.Operator, keys, filter string) {
	op.Steps(keys + "\n[[collect]]\n" + filter)
}

func TestAKnownHostThatAFilterCannotReachStopsARollout(t *testing.T) {
	for _, filter := range []string{"fil/port", "fil/ssh"} {
		t.Run(filter, func(t *testing.T) {
			op := harness.NewOperator(t)
			hosts := op.InProcess(3)
			op.Hosts = append(op.Hosts, fmt.Sprint("127.0.0.1:", lab.FreePort(t))) // as in a sweep
			hosts[0].Stop()
			filtered(op, "rollout = {}\ncmds = ["+noteRun+"]", "type = '"+filter+"'")
			assert.Equal(t, "pending pending", op.Statuses(0, "status"))
			assert.Equal(t, "pending pending unreachable", op.Statuses(1, "plan"))
			assert.Equal(t, "not-started not-started unreachable", op.Statuses(1, "provision"))
			assert.Contains(t, op.Sub(1, "provision"), "sub provision --limit '!"+hosts[0].Address+"'")
			assert.Contains(t, op.Sub(1, "provision", "--limit", hosts[0].Address+","+hosts[1].Address), "no host matches")
			assert.Equal(t, "changed", op.Statuses(0, "provision", "--where", "host.vars.id == 2"))
			assert.Equal(t, "ok changed", op.Statuses(0, "provision", "--limit", "!"+hosts[0].Address))
			assert.Equal(t, "ok ok", op.Statuses(0, "provision", "--allow", "dropped"))
		})
	}
}

func TestAHostThatALaterMatchWouldDropStopsNothing(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(2)[0].Stop()
	filtered(op, "rollout = {}\ncmds = ["+noteRun+"]", "type = 'fil/port'\n[[collect]]\ntype = 'fil/match'\nexpr = 'host.vars.id == 2'")
	assert.Equal(t, "changed", op.Statuses(0, "provision"))
}

func TestAHostThatFailsAFiltersCommandCountsOnlyIfItIsMarked(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(3)
	hosts[0].Touch("unwell")
	filtered(op, `rollout = {}`+"\n"+`cmds = [{ name = "a", cmd = "touch unwell; false" }]`, "type = 'fil/ssh'\ncmd = '! test -e unwell'")
	assert.Equal(t, "failed not-started", op.Statuses(1, "provision"))
	assert.Equal(t, "not-started unreachable", op.Statuses(1, "provision"))
	assert.False(t, hosts[2].Has("unwell"))
}

func TestAFleetStepWaitsForAKnownHostThatAFilterHasDropped(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	hosts[0].Stop()
	filtered(op, `cmds = [{ name = "a", scope = "fleet", cmd = "echo a >>ran" }]`, "type = 'fil/port'")
	assert.Equal(t, "failed:blocked", op.Statuses(1, "provision", "--limit", "!"+hosts[0].Address))
	assert.Contains(t, op.Sub(1, "provision"), "sub provision --allow dropped")
	assert.False(t, hosts[1].Has("ran"))
	assert.Equal(t, "changed", op.Statuses(0, "provision", "--allow", "dropped"))
	assert.Equal(t, "ok", op.Statuses(0, "provision"))
}

func TestAParallelStepWaitsForAHostThatItMayHaveBroken(t *testing.T) {
	const steps = `cmds = [{ name = "a", parallel = 1, cmd = "echo a >>ran" }]`
	for name, describe := range map[string]func(*harness.Operator){
		"unreachable": func(op *harness.Operator) { op.Steps(steps) },
		"dropped":     func(op *harness.Operator) { filtered(op, steps, "type = 'fil/port'") },
	} {
		t.Run(name, func(t *testing.T) {
			op := harness.NewOperator(t)
			hosts := op.InProcess(2)
			hosts[0].Stop()
			describe(op)
			said := op.Sub(1, "provision")
			assert.Contains(t, said, "step a takes 1 at a time, and "+hosts[0].Address+" cannot be read")
			assert.Regexp(t, `sub provision (--allow dropped|--limit '!)`, said)
			assert.False(t, hosts[1].Has("ran"))
			assert.Equal(t, "changed", op.Statuses(0, "provision", "--limit", "!"+hosts[0].Address))
		})
	}
}

func TestAParallelStepStaysShutThoughAFilterDropsTheHostThatItBroke(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	filtered(op, `cmds = [{ name = "a", parallel = 1, cmd = "touch down; false" }]`, "type = 'fil/ssh'\ncmd = '! test -e down'")
	op.Sub(1, "provision", "--limit", hosts[0].Address)
	assert.Contains(t, op.Sub(1, "provision"), hosts[0].Address+" did not get through it")
	assert.False(t, hosts[1].Has("down"))
}

func TestAParallelStepStaysShutForADroppedHostThatOwesItsReboot(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	filtered(op, `reboot_command = "false"
		reboot_timeout = "1s"
		cmds = [{ name = "a", parallel = 1, reboot = true, cmd = "touch down" }]`, "type = 'fil/ssh'\ncmd = '! test -e down'")
	op.Sub(1, "provision", "--limit", hosts[0].Address)
	assert.Contains(t, op.Sub(1, "provision"), hosts[0].Address+" did not get through it")
	assert.False(t, hosts[1].Has("down"))
}
