package estate

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/test/internal/harness"
)

// newPatching has provisioned hosts, and the task patch, whose steps are one and two.
func newPatching(t *testing.T, count int, tables string) *site {
	t.Helper()
	s := newSite(t, count)
	s.role("sub", "cmds = [{ name = 'one', cmd = 'echo own' }]\n"+tables+"\n[task.patch]\ncmds = ["+records("one", "")+", "+records("two", "")+"]\n", []int{1, 2, 3, 4}[:count]...)
	s.Sub(0, "provision")
	s.Touch("hooks")
	return s
}

func patch(id string, more ...string) []string {
	return append([]string{"run", "patch", "--id", id}, more...)
}

func TestATasksStepsRunOnceForEachID(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		op.Steps(`cmds = [{ name = "a", cmd = "echo own >>/srv/ran" }]
[[task.patch.cmds]]
name = "a"
files = [{ content = "first", dest = "/srv/file" }]
cmd = 'echo "$SUB_TASK:$SUB_TASK_ID:$(cat /srv/file)" | tee -a /srv/ran'`)
		assert.Equal(t, "skipped:unclaimed", op.Statuses(1, patch("1")...))
		assert.Equal(t, "changed", op.Statuses(0, "provision"))
		assert.Equal(t, "changed", op.Statuses(0, patch("1")...))
		assert.Equal(t, "ok", op.Statuses(0, patch("1")...))
		op.Edit("sub.toml", "first", "second")
		assert.Equal(t, "refused:edited", op.Statuses(1, patch("1")...))
		assert.Equal(t, "changed", op.Statuses(0, patch("2")...))
		assert.Equal(t, "ok", op.Statuses(0, "provision"))
		assert.Equal(t, "own patch:1:first patch:2:second", host.Words("/srv/ran"))

		assert.Equal(t, "patch:2:second\n", op.Report(0, "logs", "a").Hosts[0].Output)
		assert.Equal(t, "patch:1:first\n", op.Report(0, "logs", "a", "--id", "1").Hosts[0].Output)
		assert.Regexp(t, `,a,ran,.*,,\n.*,a,ran,.*,patch,1\n.*,a,ran,.*,patch,2\n$`, op.Sub(0, "history", "--format", "csv"))
	})
}

func TestAnUnfinishedTaskHoldsItsHost(t *testing.T) {
	s := newPatching(t, 3, hooks+"[[task.other.cmds]]\nname = 'x'\ncmd = 'echo x >>ran'")
	s.role("layer", "layer = 'l'\ncmds = ["+records("layer", "")+"]", 2)
	s.hosts[1].Touch("break-two")
	assert.Equal(t, "changed failed not-started", s.Statuses(1, patch("a")...))

	for _, command := range [][]string{{"provision"}, {"plan"}, {"status"}, patch("b"), {"run", "other"}, {"provision", "-f", "layer.toml"}} {
		hosts := s.Report(1, command...).Hosts
		held := hosts[slices.IndexFunc(hosts, func(host harness.HostReport) bool { return host.Name == "h2" })]
		assert.Equal(t, "unfinished", held.Reason, command)
		assert.Contains(t, held.Error, "its step two failed", command)
		assert.Contains(t, strings.Join(held.Hints, "\n"), "sub run patch --id a", command)
	}
	script := s.With("HOME="+s.hosts[1].Dir).StartProgram("sh", "-c", s.Sub(0, "export"))
	assert.Contains(t, script.Exits(1), "has not finished a task")
	require.Equal(t, "one two | one two | ", s.ran())

	s.hosts[1].Remove("break-two")
	assert.Equal(t, "ok changed changed", s.Statuses(0, patch("a")...))
	assert.Equal(t, "one two | one two two | one two", s.ran())
	assert.Equal(t, "out1a in1 out2a out2a in2 out3a in3", s.Words("hooks"))
	assert.Equal(t, "ok ok ok", s.Statuses(0, "provision"))
}

func TestATaskLeavesAHostThatProvisionHasMarked(t *testing.T) {
	s := newPatching(t, 1, hooks)
	s.Edit("sub.toml", "'echo own' }", "'echo own' }, { name = 'fails', cmd = 'false' }")
	s.Sub(1, "provision")
	assert.Equal(t, "refused:unfinished", s.Statuses(1, patch("a")...))
	assert.Empty(t, s.ran())
}

func TestATaskIsGivenUpByRemovingItsStep(t *testing.T) {
	s := newPatching(t, 3, hooks)
	s.hosts[1].Touch("break-two")
	s.Sub(1, patch("a")...)
	s.Edit("sub.toml", "task.patch", "task.renamed")
	assert.Contains(t, s.Sub(1, "status"), "put the task patch back")
	s.Edit("sub.toml", "task.renamed", "task.patch")
	s.Write("next.toml", strings.Replace(s.Read("sub.toml"), `gen = "sub"`, `gen = "next"`, 1))
	assert.Contains(t, s.Sub(1, "adopt", "-f", "next.toml", "--from-gen", "sub", "--force", "--limit", "h2"), `put gen = "sub" back`)
	s.Edit("sub.toml", ", "+records("two", ""), "")
	assert.Equal(t, "ok changed changed", s.Statuses(0, patch("a")...))
	assert.Equal(t, "out1a in1 out2a out2a in2 out3a in3", s.Words("hooks"))
	assert.Equal(t, "ok ok ok", s.Statuses(0, "provision"))
}

func TestAnIDThatIsMadeIsInTheHints(t *testing.T) {
	s := newPatching(t, 2, "")
	s.hosts[0].Touch("break-two")
	report := s.Report(1, "run", "patch")
	assert.Equal(t, "failed not-started", report.Statuses(), "without a rollout, one host at a time")
	assert.Contains(t, strings.Join(report.Hosts[0].Hints, "\n"), "sub run patch --id "+report.ID)
	s.hosts[0].Remove("break-two")
	s.Sub(0, patch(report.ID)...)
	assert.Equal(t, "one two two | one two", s.ran())
	assert.NotEqual(t, report.ID, s.Report(0, "run", "patch").ID)
}

func TestAnIDIsSpeltAsAName(t *testing.T) {
	s := newPatching(t, 1, "")
	for _, id := range []string{"", "../x", ".files", "a b", "a/b", "-x", "$(id)", strings.Repeat("x", 101)} {
		assert.Contains(t, s.Sub(2, "run", "patch", "--id="+id), "--id", id)
	}
	assert.Contains(t, s.Sub(2, "run", "pach"), `did you mean "patch"`)
	assert.Regexp(t, `patch +.*one, two`, s.Sub(0, "run"))
	assert.False(t, s.hosts[0].Has(".sub/tasks"))
}

func TestAnInterruptedStepOfATaskWaitsForResolve(t *testing.T) {
	s := newPatching(t, 1, "")
	s.Edit("sub.toml", "test ! -e break-one", "kill -9 $$")
	assert.Equal(t, "refused:interrupted", s.Statuses(1, patch("a")...))
	assert.Equal(t, "refused:interrupted", s.Statuses(1, patch("a")...))
	assert.Contains(t, s.Sub(1, "status"), "sub resolve --done --limit h1")
	s.Sub(0, "resolve", "--done")
	s.Sub(0, patch("a")...)
	assert.Equal(t, "one two", s.ran())
	assert.Regexp(t, `one,interrupted,.*,patch,a\n.*one,resolved,.*,patch,a\n.*two,ran,`, s.Sub(0, "history", "--format", "csv", "--task", "patch"))
}

func TestATaskOutlivesItsOperatorAndExcludesOthers(t *testing.T) {
	s := newPatching(t, 1, "")
	s.Edit("sub.toml", "test ! -e break-one", "until test -e go; do sleep 0.05; done")
	first := s.Start(patch("a")...)
	s.hosts[0].AwaitFile("ran")
	for _, command := range [][]string{patch("a"), patch("b"), {"provision"}} {
		assert.Equal(t, "refused:busy", s.Statuses(1, command...), command)
	}
	first.Kill()
	harness.Await(t, "the mark to die", func() bool { return s.Statuses(1, "provision") == "refused:unfinished" })
	second := s.Start(patch("a")...)
	s.hosts[0].Touch("go")
	second.Exits(0)
	assert.Equal(t, "one two", s.ran())
}

func TestHostsGoByTheTasksOrder(t *testing.T) {
	s := newPatching(t, 4, hooks+"batches = ['100%']\n[query]\nrank = { cmd = 'cat rank', type = 'int' }")
	s.Edit("sub.toml", "[task.patch]", "[task.patch]\norder = 'host.rank'")
	for i, rank := range []string{"10", "9", "10"} {
		s.hosts[i].Write("rank", rank)
	}
	assert.Equal(t, "not-started not-started not-started refused:blocked", s.Statuses(1, patch("a")...))
	s.hosts[3].Write("rank", "11")
	plan := s.Report(0, patch("a", "--dry-run")...)
	assert.Equal(t, []int{2, 1, 2, 3}, lists.Map(plan.Hosts, func(host harness.HostReport) int { return host.Batch }))
	assert.False(t, s.hosts[0].Has(".sub/tasks"))

	s.Sub(0, patch("a")...)
	assert.Regexp(t, `^out2a in2 out[13]a out[13]a in[13] in[13] out4a in4$`, s.Words("hooks"))
}

func TestAFleetStepOfATaskRunsOnceForEachID(t *testing.T) {
	s := newPatching(t, 3, "")
	s.Edit("sub.toml", records("one", ""), records("one", ", scope = 'fleet'"))
	for _, id := range []string{"a", "a", "b"} {
		s.Sub(0, patch(id)...)
	}
	assert.Equal(t, 2, strings.Count(s.ran(), "one"))
	assert.Equal(t, 6, strings.Count(s.ran(), "two"))
}

func TestATasksSecretsAreItsOwnAndMasked(t *testing.T) {
	s := newPatching(t, 1, "[secrets]\nKEY.env = 'TASK_KEY'\n[[task.leak.cmds]]\nname = 'a'\nsecrets = ['KEY']\ncmd = 'echo \"is $KEY\"; false'")
	assert.Contains(t, s.Sub(2, "run", "leak"), "TASK_KEY")
	knows := s.With("TASK_KEY=hunter2")
	assert.Contains(t, knows.Sub(1, "run", "leak"), "is ***")
	assert.Contains(t, knows.Sub(0, "logs"), "is ***")
	without := s.Start("logs")
	without.Wait()
	assert.NotContains(t, without.Stdout()+without.Stderr(), "hunter2")
}

func TestATaskRebootsOnceWhereItMust(t *testing.T) {
	t.Parallel()
	op := harness.NewOperator(t)
	host := op.Isolated(harness.Dash)
	op.Steps(`reboot_command = "echo >>/srv/asked"
[query]
needs = { cmd = "test -e /run/needs", type = "ok" }
[task.patch]
cmds = [{ name = "reboot", when = "host.needs", cmd = "true", reboot = true }, { name = "after", cmd = "echo after >>/srv/ran" }]`)
	op.Sub(0, "provision")
	op.Sub(0, "exec", "touch /run/needs")
	run := op.Start(patch("a")...)
	host.AwaitFile("/srv/asked")
	run.Kill()
	host.Restart()
	assert.Equal(t, "refused:unfinished", op.Statuses(1, "provision"))
	op.Sub(0, patch("a")...)
	op.Sub(0, "exec", "rm -f /run/needs")
	op.Sub(0, patch("b")...)
	assert.Equal(t, "\n", host.Read("/srv/asked"))
	assert.Equal(t, "after after", host.Words("/srv/ran"))
}

func TestADamagedIDStopsOnlyItself(t *testing.T) {
	s := newPatching(t, 1, "")
	s.Sub(0, patch("a")...)
	require.NoError(t, os.Truncate(s.hosts[0].Path(".sub/tasks/patch/a/locks/one"), 5))
	assert.Equal(t, "refused:damaged", s.Statuses(1, patch("a")...))
	assert.Contains(t, s.Sub(1, "history"), "tasks/patch/a")
	s.Sub(0, "provision")
	s.Sub(0, patch("b")...)
	assert.Equal(t, "one two one two", s.ran())
}

func TestAnIDIsNotRepeatedAfterItsLedgerIsLeftBehind(t *testing.T) {
	s := newPatching(t, 1, "")
	s.Sub(0, patch("a")...)
	s.Edit("sub.toml", "'~/.sub'", "'~/elsewhere'")
	s.Sub(0, "adopt", "--force")
	assert.Equal(t, "refused:moved", s.Statuses(1, patch("a")...))
	require.NoError(t, os.Rename(s.hosts[0].Path(".sub/tasks"), s.hosts[0].Path("elsewhere/tasks")))
	assert.Equal(t, "ok", s.Statuses(0, patch("a")...))
	assert.Equal(t, "changed", s.Statuses(0, patch("b")...))

	s.Write("other.toml", strings.NewReplacer("'~/elsewhere'", "'~/.sub'\nlayer = 'l'", "'one', cmd = 'echo own'", "'other', cmd = 'true'").Replace(s.Read("sub.toml")))
	s.Sub(0, "provision", "-f", "other.toml")
	assert.Equal(t, "changed", s.Statuses(0, patch("b", "-f", "other.toml")...), "another file's task of that name is not this one")
}

func TestAnOrderReadsCellsAsWhenDoes(t *testing.T) {
	s := newPatching(t, 3, "")
	s.Edit("sub.toml", "[task.patch]", "[task.patch]\norder = 'host.vars.id'")
	table := s.Read("sub.csv")
	for cells, want := range map[[3]string][]int{{"TRUE", "0", "no"}: {3, 1, 2}, {"10", "1", "9"}: {3, 1, 2}} {
		s.Write("sub.csv", strings.NewReplacer(",1\n", ","+cells[0]+"\n", ",2\n", ","+cells[1]+"\n", ",3\n", ","+cells[2]+"\n").Replace(table))
		assert.Equal(t, want, lists.Map(s.Report(0, patch("a", "--dry-run")...).Hosts, func(host harness.HostReport) int { return host.Batch }), cells)
	}
	s.Edit("sub.toml", "'host.vars.id'", "'1 % (int(host.vars.id) * 0)'")
	assert.Contains(t, s.Sub(1, patch("a", "--limit", "h1")...), "sub query --limit h1")
}

func TestAnotherLayersHintKeepsTheVars(t *testing.T) {
	s := newEstate(t)
	s.append("db.toml", "[vars]\nv = 1\n[[task.t.cmds]]\nname = 't'\ncmd = 'test $v = 1'")
	s.Sub(0, "provision")
	s.Sub(1, "run", "t", "--id", "a", "-f", "db.toml", "--var", "v=2")
	assert.Contains(t, s.Report(1, "provision", "--var", "v=2").Files[0].Hosts[2].Hints[0], "sub run t --id a -f db.toml --var 'v=2' --limit h3")
}

func TestAResumedRunForgetsNeitherAHostNorAVar(t *testing.T) {
	s := newPatching(t, 2, "[vars]\nto = 1\n[query]\nold = { cmd = 'test ! -e ran', type = 'ok' }")
	s.hosts[0].Touch("break-two")
	command := patch("a", "--where", "host.old", "--var", "to=2")
	s.Sub(1, command...)
	assert.Contains(t, s.Sub(1, command...), "sub run patch --id a --var 'to=2' --limit h1")
	assert.Equal(t, "one two | ", s.ran())
	assert.Contains(t, s.Sub(1, "status"), `sub run patch --id a --var "to=${to:?}" --limit h1`)
	s.Sub(0, append(command, "--limit", "!h1")...)
}

func TestADryRunNamesTheHostOfAFleetStep(t *testing.T) {
	s := newPatching(t, 3, "")
	s.Edit("sub.toml", records("one", ""), records("one", ", scope = 'fleet'"))
	s.Edit("sub.toml", "[task.patch]", "[task.patch]\norder = 'host.name == \"h1\"'")
	assert.Contains(t, s.Sub(0, patch("a", "--dry-run")...), "it runs once, on h2")
	s.Sub(0, patch("a")...)
	assert.Equal(t, "two | one two | two", s.ran())
}

func TestATaskThatRemovesTheLedgerLeavesNoBlankHost(t *testing.T) {
	s := newPatching(t, 1, "")
	s.Edit("sub.toml", "test ! -e break-one", "rm -r .sub")
	s.Sub(1, patch("a")...)
	assert.Equal(t, "refused:damaged", s.Statuses(1, "provision"))
	assert.Equal(t, "refused:damaged", s.Statuses(1, patch("a")...))
	assert.Equal(t, "one", s.ran())
}
