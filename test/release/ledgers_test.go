package release

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/release/releases"
)

// handover is one host, whose ledger one build writes and another goes on from.
type handover struct {
	t              *testing.T
	writer, reader *harness.Operator // in the same folder
	host           *harness.InProcessHost
}

// bothWays runs a test as an upgrade, and again for a colleague who has not upgraded.
func bothWays(t *testing.T, test func(*testing.T, handover)) {
	eachRelease(t, func(t *testing.T, old releases.Release) {
		for name, binaries := range map[string][2]string{"released then today": {old.Binary, ""}, "today then released": {"", old.Binary}} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				op := harness.NewOperator(t).With("TEST_TOKEN=it's a secret")
				host := op.InProcess(1)[0]
				test(t, handover{t, op.Using(binaries[0]), op.Using(binaries[1]), host})
			})
		}
	})
}

// steps describes once-steps. Each adds its name to ~/ran, waits while there is
// a ~/hold-NAME, and then is killed if there is a ~/kill-NAME, or fails if there is a ~/fail-NAME.
func steps(names ...string) (text string) {
	for _, name := range names {
		text += fmt.Sprintf(`[[provision.cmds]]
name = %q
cmd = '''
echo %[1]s >>ran
while [ -e hold-%[1]s ] && [ -e ran ]; do sleep 0.02; done
[ ! -e kill-%[1]s ] || kill -KILL $$
[ ! -e fail-%[1]s ]
'''
`, name)
	}
	return text
}

func summary(op *harness.Operator, code int, args ...string) string {
	return op.Report(code, args...).Hosts[0].Summary()
}

// requireNothingToDo shows that neither build runs a step, warns or takes a turn.
func (h handover) requireNothingToDo(ran string) {
	h.t.Helper()
	turns := h.host.List(".sub/turns")
	for _, op := range []*harness.Operator{h.reader, h.writer} {
		op.Sub(0, "plan", "--exit-code")
		run := op.StartJSON("provision")
		require.Equal(h.t, "ok", run.Statuses(0))
		require.Empty(h.t, run.Report().Hosts[0].Warnings)
		require.NotContains(h.t, run.Stderr(), "warning")
	}
	require.Equal(h.t, ran, h.host.Words("ran"))
	require.Equal(h.t, turns, h.host.List(".sub/turns"))
}

// everyInput uses each part of a checksum and of an input digest.
const everyInput = `
[[provision.cmds]]
name = "once"
secrets = ["TOKEN"]
files = [{ src = "app.tmpl", dest = "~/once.conf", template = true }]
cmd = '  echo once >>ran; : "$workers $ratio $debug $label $sourced $id $TOKEN"  '
[[provision.cmds]]
name = "script"
script = "windows.sh"
shell = "sh -e"
[[provision.cmds]]
name = "tree"
repeatable = true
files = [{ src = "tree", dest = "~/tree", mode = "0640", owner = %d, group = %d }, { src = "windows.sh", dest = "~/bin/" }]
cmd = "echo tree >>ran"
probe = "test -d tree"
[[provision.cmds]]
name = "config"
repeatable = true
secrets = ["TOKEN"]
files = [{ src = "app.tmpl", dest = "~/app.conf", template = true, validate = 'test -s "$SUB_FILE"' }]
cmd = 'echo config >>ran; : "$workers $ratio $debug $label $sourced $id $SUB_HOST"'
[vars]
workers = 4
ratio = 0.5
debug = true
label = "日本語 'quoted'"
sourced = { cmd = "echo from a command" }
[secrets]
TOKEN = { env = "TEST_TOKEN" }
`

func TestABuiltHostHasNothingToDo(t *testing.T) {
	bothWays(t, func(t *testing.T, h handover) {
		h.writer.Write("windows.sh", "echo script >>ran\r\n")
		h.writer.Write("tree/a", "\x00\xff")
		h.writer.Write("tree/deep/it's b", "")
		h.writer.Write("app.tmpl", `{{ .host.name }} {{ .host.address }} {{ .secrets.TOKEN | b64enc }} {{ .vars.label | shellquote }}
{{ add .vars.workers 1 }} {{ .vars.ratio }} {{ .vars.debug }} {{ toJson .vars }} {{ range .hosts }}{{ .name }}{{ end }}`)
		h.writer.Steps(fmt.Sprintf(everyInput, os.Getuid(), os.Getgid()))
		h.writer.Commit("First")
		require.Equal(t, "changed", h.writer.Statuses(0, "provision"))
		h.requireNothingToDo("once script tree config")

		h.writer.Write("tree/a", "new")
		h.writer.Commit("Second")
		assert.Equal(t, "changed once=done script=done tree=ran config=done", summary(h.reader, 0, "provision"))
		assert.Empty(t, h.host.List(".sub/originals"), "the file is known as sub's own")
		h.requireNothingToDo("once script tree config tree")

		rotated := h.reader.With("TEST_TOKEN=another secret").Report(0, "provision").Hosts[0]
		assert.Equal(t, []string{"config"}, rotated.StepsThat("ran"))
		assert.NotEmpty(t, rotated.Warnings, "the once-step's inputs are compared too")
	})
}

func TestAnEditedOrRemovedStepIsRefused(t *testing.T) {
	bothWays(t, func(t *testing.T, h handover) {
		h.writer.Steps(steps("a", "b"))
		h.writer.Sub(0, "provision")
		h.writer.Edit("sub.toml", "echo a", "echo edited")
		assert.Equal(t, "refused:edited", h.reader.Statuses(1, "provision"))
		h.writer.Steps(steps("a"))
		assert.Equal(t, "refused:ahead", h.reader.Statuses(1, "provision"))
		assert.Equal(t, "a b", h.host.Words("ran"))
	})
}

func TestAPlanGuessesNothingOfWhatAReleaseRan(t *testing.T) {
	old := releases.Built(t, releases.Commits[0]) // which wrote no manifests
	op := harness.NewOperator(t)
	op.InProcess(1)
	op.Write("tree/a", "1")
	op.Steps(`[[provision.cmds]]
name = "tree"
files = [{ src = "tree", dest = "tree" }]
[[provision.cmds]]
name = "app"
repeatable = true
cmd = "echo $version"
`)
	op.Using(old.Binary).Sub(0, "provision", "--var", "version=first")
	op.Sub(0, "provision", "--var", "version=second")
	op.Using(old.Binary).Sub(0, "provision", "--var", "version=third") // which leaves the manifest of the second
	plan := op.Sub(0, "plan", "--var", "version=fourth")
	assert.Contains(t, plan, "not recorded")
	assert.NotContains(t, plan, "second")

	op.Write("tree/a", "2")
	op.Write("tree/b", "")
	assert.Contains(t, op.Report(1, "plan").Hosts[0].Error, "./tree/a: changed (content)\n./tree/b: added")
}

func TestAFailedStepIsTriedAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, h handover) {
		h.writer.Steps(steps("a", "b", "c"))
		h.host.Touch("fail-b")
		h.writer.Sub(1, "provision")
		assert.Equal(t, "pending a=done b=failed c=pending", summary(h.reader, 0, "status"))
		h.host.Remove("fail-b")
		assert.Equal(t, "changed a=done b=ran c=ran", summary(h.reader, 0, "provision"))
		h.requireNothingToDo("a b b c")
	})
}

func TestAFailureThatWasReleasedReadsAsPending(t *testing.T) {
	bothWays(t, func(t *testing.T, h handover) {
		h.writer.Steps(steps("a"))
		h.host.Touch("fail-a")
		h.writer.Sub(1, "provision")
		turn := h.host.Read(".sub/turns/1")
		failed, err := lockfile.ReadLatest(turn)
		require.NoError(t, err)
		failed.Lock.Settings, failed.Lock.Failures = "0123456789abcdef", 1
		holder, _, _ := strings.Cut(turn, "\n")
		h.host.Write(".sub/turns/2", holder+"\n"+failed.Release()+"\nclosed\n")
		assert.Equal(t, "pending a=pending", summary(h.reader, 0, "status"))
		h.reader.Sub(0, "logs")
		h.host.Remove("fail-a")
		assert.Equal(t, "changed a=ran", summary(h.reader, 0, "provision"))
		h.requireNothingToDo("a a")
	})
}

func TestAnInterruptedStepWaitsForResolve(t *testing.T) {
	for flag, ran := range map[string]string{"--done": "a b c", "--retry": "a b b c"} {
		for _, resolver := range []string{"writer", "reader"} {
			t.Run(flag+" by the "+resolver, func(t *testing.T) {
				bothWays(t, func(t *testing.T, h handover) {
					h.writer.Steps(steps("a", "b", "c"))
					h.host.Touch("kill-b")
					h.writer.Sub(1, "provision")
					h.host.Remove("kill-b")
					assert.Equal(t, "refused:interrupted a=done b=interrupted c=pending", summary(h.reader, 1, "provision"))
					map[string]*harness.Operator{"writer": h.writer, "reader": h.reader}[resolver].Sub(0, "resolve", flag)
					assert.Equal(t, "changed", h.reader.Statuses(0, "provision"))
					h.requireNothingToDo(ran)
				})
			})
		}
	}
}

func TestARunningStepIsWaitedFor(t *testing.T) {
	bothWays(t, func(t *testing.T, h handover) {
		h.writer.Steps(steps("a", "b"))
		h.host.Touch("hold-a")
		killed := h.writer.Start("provision")
		h.host.AwaitText("ran", "a")
		killed.Kill()
		next := h.reader.StartJSON("provision")
		next.AwaitStderr("waiting")
		h.host.Remove("hold-a")
		assert.Equal(t, "changed a=done b=ran", next.Report().Hosts[0].Summary())
		h.requireNothingToDo("a b")
	})
}

func TestAdoptedStepsDoNotRun(t *testing.T) {
	bothWays(t, func(t *testing.T, h handover) {
		h.writer.Steps(steps("a", "b"))
		h.writer.Sub(0, "adopt", "--force", "--through", "a")
		assert.Equal(t, "changed a=done b=ran", summary(h.reader, 0, "provision"))
		h.requireNothingToDo("b")

		h.writer.Edit("sub.toml", "gen = 'g'", "gen = 'next'")
		h.writer.Sub(0, "adopt", "--force", "--from-gen", "g")
		h.requireNothingToDo("b")
	})
}

func TestARolloutsMarkIsHonoured(t *testing.T) {
	bothWays(t, func(t *testing.T, h handover) {
		h.writer.Steps("rollout = { before = 'echo out >>hooks', after = 'echo in >>hooks; test -e healthy' }\n" + steps("a"))
		h.host.Touch("hold-a")
		first := h.writer.StartJSON("provision")
		h.host.AwaitText("ran", "a")
		assert.Equal(t, "refused:busy", h.reader.Statuses(1, "provision"))
		h.host.Remove("hold-a")
		assert.Equal(t, "failed", first.Statuses(1))

		harness.Await(t, "the mark's runner to end", func() bool { return h.reader.StartJSON("plan").Report().Statuses() == "pending" })
		h.writer.Touch("healthy")
		assert.Equal(t, "changed", h.reader.Statuses(0, "provision"))
		assert.Equal(t, "out in out in", h.writer.Words("hooks"))
		assert.False(t, h.host.Has(".sub/rolling"))
		h.requireNothingToDo("a")
	})
}

func TestExportedScriptsShareTheLedger(t *testing.T) {
	bothWays(t, func(t *testing.T, h handover) {
		runExport := func(op *harness.Operator, flags ...string) {
			export := op.Start(append([]string{"export"}, flags...)...)
			export.Exits(0)
			h.host.Write("built.sh", export.Stdout())
			op.Sub(0, "exec", "--", "sh built.sh")
		}
		h.writer.Write("app.tmpl", "workers {{ .vars.workers }}")
		h.writer.Steps(`[[provision.cmds]]
name = "config"
repeatable = true
files = [{ src = "app.tmpl", dest = "~/app.conf", template = true }]
cmd = 'echo config-$workers >>ran'
` + steps("a", "b", "c") + "[vars]\nworkers = 4")
		runExport(h.writer, "--through", "a")
		assert.Equal(t, []string{"b"}, h.reader.Report(0, "provision", "--through", "b").Hosts[0].StepsThat("ran"))
		runExport(h.writer)
		runExport(h.reader)
		h.requireNothingToDo("config-4 a b c")
	})
}

func TestRacingBuildsRunEachStepOnce(t *testing.T) {
	bothWays(t, func(_ *testing.T, h handover) {
		const names = "a b c d e f g h"
		h.writer.Steps(steps(strings.Fields(names)...))
		var racers []*harness.Run
		for range 3 {
			racers = append(racers, h.writer.Start("provision"), h.reader.Start("provision"))
		}
		for _, racer := range racers {
			racer.Exits(0)
		}
		h.requireNothingToDo(names)
	})
}

func TestTasksLeaveALedgerThatEveryReleaseReads(t *testing.T) {
	eachRelease(t, func(t *testing.T, old releases.Release) {
		t.Parallel()
		op := harness.NewOperator(t)
		h := handover{t, op.Using(old.Binary), op, op.InProcess(1)[0]}
		op.Steps(steps("a"))
		h.writer.Sub(0, "provision")
		op.Steps(steps("a") + "[[task.t.cmds]]\nname = 'a'\ncmd = 'echo task >>ran'")
		op.Sub(0, "run", "t")
		op.Steps(steps("a"))
		h.requireNothingToDo("a task")
	})
}
