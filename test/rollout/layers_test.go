package rollout

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

// Hooks and steps write to one journal, by the hosts' ids.
const journalHooks = `rollout = { before = 'echo out$id >>journal', after = 'echo in$id >>journal' }` + "\n"

func journalled(op *harness.Operator, name, then string) string {
	return fmt.Sprintf(`{ name = %q, cmd = 'echo %[1]s$id >>%s; %s' }`, name, op.Path("journal"), then)
}

// describeAs is Steps for another file than sub.toml.
func describeAs(op *harness.Operator, file, text string) {
	op.Steps(text)
	op.Write(file, op.Read("sub.toml"))
}

func TestAHostThatOneLayerLeftOutIsPutBackOnlyByThatLayer(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	describeAs(op, "patch.toml", journalHooks+"layer = 'patch'\ncmds = ["+journalled(op, "patch", "test -e mended")+"]")
	op.Steps(journalHooks + "cmds = [" + journalled(op, "app", "true") + "]")
	op.Sub(1, "provision", "-f", "patch.toml")
	assert.Contains(t, op.Sub(1, "provision"), "/.sub/layers/patch has yet to finish here")
	assert.Equal(t, "out1 patch1 out1 app1", op.Words("journal"))

	op.Remove("journal")
	host.Touch("mended")
	op.Sub(0, "provision", "-f", "patch.toml")
	assert.Equal(t, "out1 patch1 in1", op.Words("journal"))
	op.Sub(0, "provision")
	assert.Equal(t, "ok", op.Statuses(0, "status"))
	assert.False(t, host.Has(".sub/ready"))
}

func TestARequiredFileWithoutARolloutRunsWithinItsRolesBatches(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(3)
	base := func(steps string) { describeAs(op, "base.toml", "layer = 'base'\ncmds = ["+steps+"]") }
	role := func() {
		op.Steps(journalHooks + "requires = ['base.toml']\ncmds = [" + journalled(op, "app", "true") + "]")
	}
	base(journalled(op, "base", "true"))
	role()
	op.Sub(0, "provision", "--with-required")
	assert.Equal(t, "out1 base1 app1 in1 out2 base2 app2 in2 out3 base3 app3 in3", op.Words("journal"))

	op.Remove("journal")
	hosts[1].Touch("unfit")
	base(journalled(op, "base", "true") + ", " + journalled(op, "more", "test ! -e unfit"))
	role()
	said := op.Sub(1, "provision", "--with-required")
	assert.Contains(t, said, "step more exited with status 1")
	assert.Contains(t, said, "3 hosts: 1 changed, 1 failed, 1 not-started")
	hosts[1].Remove("unfit")
	op.Sub(0, "provision", "--with-required")
	op.Sub(0, "provision", "--with-required")
	assert.Equal(t, "out1 more1 in1 out2 more2 out2 more2 in2 out3 more3 in3", op.Words("journal"))
}

func TestTheHostOfARequiredFilesFleetStepGoesFirst(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(2)
	describeAs(op, "base.toml", fmt.Sprintf(`layer = 'base'`+"\n"+`cmds = [{ name = "init", scope = "fleet", when = "host.vars.id == 2", cmd = 'echo init$id >>%s' }]`, op.Path("journal")))
	op.Steps(journalHooks + "requires = ['base.toml']\ncmds = [" + journalled(op, "app", "true") + "]")
	op.Sub(0, "provision", "--with-required")
	assert.Equal(t, "out2 init2 app2 in2 out1 app1 in1", op.Words("journal"))
}

func TestRolloutsMeetOnTheFirstHostByNameThoughItHasNothingToDo(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		op.Isolated(shell)
		op.Isolated(shell)
		op.Isolated(shell)
		byName := slices.Sorted(slices.Values(op.Hosts))
		op.Steps(`rollout = { before = 'touch began; until [ -e go ]; do sleep 0.05; done' }` + "\n" + `cmds = [{ name = "a", cmd = "true" }]`)
		op.Touch("go")
		op.Sub(0, "provision", "--limit", byName[0])
		op.Remove("go")
		op.Remove("began")
		first := op.Start("provision", "--limit", byName[0]+","+byName[1])
		op.AwaitFile("began")
		assert.Contains(t, op.Sub(1, "provision", "--limit", byName[0]+","+byName[2]), "has been rolling out since")
		op.Touch("go")
		first.Exits(0)
		op.Sub(0, "provision")
	})
}

func TestTheHintOfAStoppedRerunNamesEveryHostWithWorkLeft(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(3)
	op.Steps(`rollout = {}` + "\n" + `cmds = [{ name = "restart", repeatable = true, cmd = "test ! -e unfit" }]`)
	op.Sub(0, "provision")
	hosts[1].Touch("unfit")
	assert.Contains(t, op.Sub(1, "provision", "--rerun", "restart"), "then: sub provision --rerun restart --limit "+hosts[1].Address+","+hosts[2].Address+"\n")
}

func TestTheHintOfARefusalGoesOnWithTheHostsThatItHeldUp(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	op.Steps(`rollout = {}` + "\n" + `cmds = [{ name = "old", cmd = "true" }]`)
	op.Sub(0, "provision", "--limit", hosts[0].Address)
	op.Edit("sub.toml", `"old"`, `"new"`)
	assert.Contains(t, op.Sub(1, "provision"), "for the hosts that the run did not get through: sub provision\n")
}

const hardening = `{ name = "harden", repeatable = true, cmd = "test ! -e unfit", files = [{ content = "ours", dest = "conf" }] }`

func TestWhatARoleUndoesOfItsBaselineIsRepaired(t *testing.T) {
	for _, rollout := range []string{"", "rollout = { after = 'grep -q ours $conf' }\n"} {
		op := harness.NewOperator(t)
		host := op.InProcess(1)[0]
		op = op.With("conf=" + host.Path("conf"))
		describeAs(op, "base.toml", "layer = 'base'\ncmds = ["+hardening+"]")
		op.Steps(rollout + `requires = ['base.toml']` + "\n" + `cmds = [{ name = "upgrade", cmd = "echo stock >conf" }]`)
		op.Sub(0, "provision", "--with-required")
		op.Sub(0, "plan", "--with-required", "--exit-code")
	}
}

func TestTwoFilesThatUndoEachOtherFailTheRun(t *testing.T) {
	wants := func(word string) string {
		return fmt.Sprintf(`cmds = [{ name = %q, repeatable = true, cmd = "echo %[1]s >conf", probe = "grep -q %[1]s conf" }]`, word)
	}
	const idle = `cmds = [{ name = "idle", cmd = "true" }]`
	for name, c := range map[string]struct {
		middle, role string
		args         []string
	}{
		"a role":       {idle, wants("blue"), []string{"--with-required"}},
		"a rollout":    {idle, "rollout = {}\n" + wants("blue"), []string{"--with-required"}},
		"an estate":    {idle, wants("blue"), []string{"-f", "sub.toml", "-f", "base.toml"}},
		"two required": {wants("blue"), idle, []string{"--with-required"}},
	} {
		t.Run(name, func(t *testing.T) {
			op := harness.NewOperator(t)
			op.InProcess(1)
			describeAs(op, "base.toml", "layer = 'base'\n"+wants("red"))
			describeAs(op, "middle.toml", "layer = 'middle'\nrequires = ['base.toml']\n"+c.middle)
			op.Steps("requires = ['middle.toml']\n" + c.role)
			for range 2 {
				assert.Contains(t, op.Sub(1, append([]string{"provision"}, c.args...)...), "has been repaired: the two files undo each other")
			}
		})
	}
}

func TestAHostIsNotPutBackOnABaselineThatFailedInItsBatch(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	describeAs(op, "base.toml", "layer = 'base'\ncmds = ["+hardening+"]")
	op.Steps(journalHooks + `requires = ['base.toml']` + "\n" + `cmds = [{ name = "app", cmd = "true" }]`)
	op.Sub(0, "provision", "--with-required")
	host.Touch("unfit", "conf")
	op.Sub(1, "provision", "--with-required")
	assert.Equal(t, "refused:requires", op.Statuses(1, "provision"))
	assert.Equal(t, "out1 in1 out1", op.Words("journal"))
}

func TestTwoRolloutsThatWaitForEachOtherAreFinishedByRunningAgain(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	describe := func(base string) {
		describeAs(op, "base.toml", journalHooks+"layer = 'base'\ncmds = ["+base+"]")
		op.Steps(journalHooks + `requires = ['base.toml']` + "\n" + `cmds = [{ name = "app", cmd = "test ! -e unfit" }]`)
	}
	hosts[1].Touch("unfit")
	describe(`{ name = "a", cmd = "true" }`)
	op.Sub(1, "provision", "--with-required")
	hosts[1].Remove("unfit")
	op.Remove("journal")
	describe(`{ name = "a", cmd = "true" }, { name = "b", cmd = "true" }`)
	op.Sub(1, "provision", "--with-required")
	op.Sub(0, "provision", "--with-required")
	assert.Equal(t, "out2 out2 in2 out2 in2 out1 in1", op.Words("journal"))
}

func TestAHintKeepsTheMarkedHostsInTheRun(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	op.Steps(`cmds = [{ name = "old", cmd = "true" }]`)
	op.Sub(0, "provision", "--limit", hosts[0].Address)
	op.Steps(`rollout = {}` + "\n" + `cmds = [{ name = "new", cmd = "false" }]`)
	op.Sub(1, "provision", "--limit", hosts[1].Address)
	assert.Contains(t, op.Sub(1, "provision"), "sub provision --allow ahead --limit "+hosts[0].Address+","+hosts[1].Address)
}

func TestABaselineThatIsBoundToBlockTakesNoHostOut(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(2)
	describeAs(op, "base.toml", `layer = 'base'
cmds = [{ name = "keygen", cmd = "echo k >key" }, { name = "peers", let = { keys = "join(map(hosts, .key))" }, cmd = "echo $keys" }]
[query]
key = "cat key"`)
	op.Steps(journalHooks + `requires = ['base.toml']` + "\n" + `cmds = [{ name = "app", cmd = "true" }]`)
	assert.Contains(t, op.Sub(1, "provision", "--with-required"), "sub provision --through keygen -f base.toml --limit ")
	assert.False(t, op.Has("journal"))
	op.Sub(0, "provision", "--through", "keygen", "-f", "base.toml")
	op.Sub(0, "provision", "--with-required")
}

func TestARoleReadsNoHostWhoseBaselineHasYetToRun(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	describeAs(op, "base.toml", `layer = 'base'`+"\n"+`cmds = [{ name = "keygen", cmd = "echo k$id >key" }]`)
	op.Steps(`rollout = {}
requires = ['base.toml']
cmds = [{ name = "peers", let = { keys = "join(map(hosts, .key), ',')" }, cmd = "echo $keys >peers" }]
[query]
key = "cat key 2>/dev/null || true"`)
	assert.Contains(t, op.Sub(1, "provision", "--with-required"), "has yet to have base.toml")
	op.Sub(0, "provision", "--with-required", "--batches", "100%")
	assert.Equal(t, "k1,k2", hosts[0].Words("peers"))
}

func TestABaselinesParallelStepStaysShutInLaterBatches(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	describeAs(op, "base.toml", `layer = 'base'`+"\n"+`cmds = [{ name = "restart", parallel = 1, cmd = "touch down; false" }]`)
	op.Steps(`rollout = { max_failures = 5 }` + "\nrequires = ['base.toml']\n" + `cmds = [{ name = "app", cmd = "true" }]`)
	assert.Contains(t, op.Sub(1, "provision", "--with-required"), "admits no host after a failure")
	assert.False(t, hosts[1].Has("down"))
}

func TestABaselineRunsUndrainedOnlyOnAHostThatItHasYetToBuild(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.Isolated(harness.Dash, `cp /etc/passwd /run/passwd && mount --bind /run/passwd /etc/passwd`)
	const account = `{ name = "account", cmd = "echo 'app:*:0:0::/root:/bin/sh' >>/etc/passwd" }`
	describe := func(base, user string) {
		op.SSH = "user = 'root'"
		describeAs(op, "base.toml", "layer = 'base'\ncmds = ["+base+"]")
		op.SSH = "user = '" + user + "'"
		op.Steps(journalHooks + `requires = ['base.toml']` + "\n" + `cmds = [{ name = "app", cmd = "true" }]`)
	}
	describe(account, "app")
	assert.Equal(t, "pending", op.Statuses(0, "plan", "--with-required"))
	op.Sub(0, "provision", "--with-required")
	describe(account+`, { name = "restart", cmd = "touch /srv/down" }`, "misspelt")
	assert.Equal(t, "unreachable", op.Statuses(1, "provision", "--with-required"))
	assert.False(t, host.Has("srv/down"))
}

func TestTheMarkOfALedgerInAnotherFolderKeepsAHostOut(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)
	describeAs(op, "patch.toml", journalHooks+"cmds = ["+journalled(op, "patch", "false")+"]")
	op.Edit("patch.toml", "~/.sub", "~/patches")
	op.Steps(journalHooks + "cmds = [" + journalled(op, "app", "true") + "]")
	op.Sub(1, "provision", "-f", "patch.toml")
	op.Sub(1, "provision")
	assert.Equal(t, "out1 patch1 out1 app1", op.Words("journal"))
}

func TestAHostThatFailedInABaselinesParallelStepGoesFirst(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	describeAs(op, "base.toml", `layer = 'base'`+"\n"+`cmds = [{ name = "restart", parallel = 1, cmd = "touch down; false" }]`)
	op.Steps(`rollout = { max_failures = 5 }` + "\nrequires = ['base.toml']\n" + `cmds = [{ name = "app", cmd = "true" }]`)
	op.Sub(1, "provision", "-f", "base.toml", "--limit", hosts[1].Address)
	hosts[1].Remove("down")
	op.Sub(1, "provision", "--with-required")
	assert.Equal(t, []bool{false, true}, []bool{hosts[0].Has("down"), hosts[1].Has("down")})
}
