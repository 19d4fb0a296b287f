package release

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/release/releases"
)

func TestAReleasesLogOfAnotherStepsSecretIsWithheldAfterARotation(t *testing.T) {
	eachRelease(t, func(t *testing.T, old releases.Release) {
		op := harness.NewOperator(t).With("TEST_TOKEN=first-value")
		op.InProcess(1)
		op.Steps(`cmds = [
  { name = "save", repeatable = true, secrets = ["T"], cmd = 'echo "$T" >token' },
  { name = "print", cmd = "echo token is; cat token" },
  { name = "cut-short", cmd = "cat token; sleep 0.2; kill -KILL $$" },
]
[secrets]
T = { env = "TEST_TOKEN" }`)
		op.Using(old.Binary).Sub(1, "provision")
		assert.Contains(t, op.Sub(0, "logs", "print"), "token is\n***")

		rotated := op.With("TEST_TOKEN=second-value")
		assert.Contains(t, rotated.Sub(0, "logs", "print"), "not shown")
		assert.NotContains(t, rotated.Sub(1, "provision"), "first-value")

		rotated.Sub(0, "resolve", "--done")
		assert.Contains(t, rotated.Sub(0, "provision"), "ran save")
		assert.Contains(t, rotated.Sub(0, "logs", "print"), "not shown")
	})
}

// byEitherBuild runs a test for logs that the latest release writes, and for those of today's build.
func byEitherBuild(t *testing.T, test func(t *testing.T, writer string)) {
	for name, writer := range map[string]string{"released": releases.Latest(t).Binary, "today": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, writer)
		})
	}
}

// requireWithheldOnceRotated provisions with one secret, which the step print prints, and goes on with another.
func requireWithheldOnceRotated(t *testing.T, op *harness.Operator, writer string, setSecret func(string)) {
	t.Helper()
	setSecret("first-value")
	op.Using(writer).Sub(0, "provision")
	require.Contains(t, op.Sub(0, "logs", "print", fmt.Sprint("--reveal=", writer != "")), "token is ***")

	setSecret("second-value")
	require.Contains(t, op.Sub(0, "logs", "print"), "not shown")
	op.Sub(0, "provision")
	require.Contains(t, op.Sub(0, "logs", "print"), "not shown")
}

const secretFact = "\n[query]\ntoken = { cmd = 'cat source', secret = true }"

const saveAndPrint = `
[[provision.cmds]]
name = "save"
repeatable = true
cmd = 'echo "$T" >token'
%s
[[provision.cmds]]
name = "print"
cmd = 'echo "token is $(cat token)"'
`

func TestALogOfAnotherStepsSecretLetIsWithheldAfterARotation(t *testing.T) {
	byEitherBuild(t, func(t *testing.T, writer string) {
		op := harness.NewOperator(t)
		host := op.InProcess(1)[0]
		op.Steps(fmt.Sprintf(saveAndPrint, `let = { T = "host.token" }`) + secretFact)
		requireWithheldOnceRotated(t, op, writer, func(secret string) { host.Write("source", secret) })
	})
}

func TestALogOfAVaultVarThatNoStepNamesIsWithheldAfterARotation(t *testing.T) {
	byEitherBuild(t, func(t *testing.T, writer string) {
		op := harness.NewOperator(t)
		op = op.With("PATH=" + op.Path("bin") + ":" + os.Getenv("PATH"))
		host := op.InProcess(1)[0]
		op.Write("sub.toml", op.SSHTable()+`[[collect]]
type = "gen/ansible"
path = "vault.yml"
[provision]
gen = "g"
state_dir = "~/.sub"
cmds = [{ name = "print", cmd = "env | sed -n 's/^vault.*=/token is /p'" }]`)
		op.Write("vault.yml", "$ANSIBLE_VAULT")
		requireWithheldOnceRotated(t, op, writer, func(secret string) {
			for program, says := range map[string]string{
				"ansible-vault": "vaulted: " + secret,
				"ansible-inventory": fmt.Sprintf("Trying to use vault secret=(x) to decrypt %s\n"+`{"all": {"hosts": ["a"]}, "_meta": {"hostvars": {"a": {"ansible_host": %q, "vaulted": %q}}}}`,
					op.Path("vault.yml"), host.Address, secret),
			} {
				require.NoError(t, os.Chmod(op.Write("bin/"+program, "#!/bin/sh\ncat <<'EOF'\n"+says+"\nEOF\n"), 0o700))
			}
		})
	})
}

func TestALogOfADeletedStepsSecretIsWithheld(t *testing.T) {
	byEitherBuild(t, func(t *testing.T, writer string) {
		op := harness.NewOperator(t).With("TEST_TOKEN=first-value")
		op.InProcess(1)
		op.Steps(fmt.Sprintf(saveAndPrint, `secrets = ["T"]`) + "[secrets]\nT = { env = 'TEST_TOKEN' }")
		op.Using(writer).Sub(0, "provision")
		op.Steps(`cmds = [{ name = "print", cmd = 'echo "token is $(cat token)"' }]`)
		assert.Contains(t, op.With("TEST_TOKEN=").Sub(0, "logs", "print"), "not shown")
	})
}

func TestALogIsShownIfAnEarlierRunGaveASecretLet(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)[0].Write("source", "first-value")
	op.Steps(`cmds = [{ name = "save", let = { T = "host.token" }, cmd = 'echo "$T" >token' }, { name = "print", cmd = 'echo "token is $(cat token)"' }]` + secretFact)
	op.Sub(0, "provision", "--through", "save")
	op.Sub(0, "provision")
	assert.Contains(t, op.Sub(0, "logs", "print"), "token is ***")
}

func TestAReleasesAwaitedFailureIsNotQuotedAfterARotation(t *testing.T) {
	eachRelease(t, func(t *testing.T, old releases.Release) {
		op := harness.NewOperator(t).With("TEST_TOKEN=first-value")
		host := op.InProcess(1)[0]
		op.Steps(fmt.Sprintf(saveAndPrint, `secrets = ["T"]`) + "[secrets]\nT = { env = 'TEST_TOKEN' }")
		op.Edit("sub.toml", `$(cat token)"`, `$(cat token)"; touch began; until [ -e go ]; do sleep 0.02; done; false`)
		first := op.Using(old.Binary).Start("provision")
		host.AwaitFile("began")
		first.Kill()
		next := op.With("TEST_TOKEN=second-value").Start("provision")
		next.AwaitStderr("waiting")
		host.Touch("go")
		assert.Contains(t, next.Exits(1), "not shown")
	})
}

func TestALogIsWithheldAfterARotationWhateverCameBetween(t *testing.T) {
	const sources = "\n[secrets]\nT = { env = 'TEST_TOKEN' }" + secretFact + "\nis_new = { cmd = 'test ! -e token', type = 'ok' }"
	for name, c := range map[string]struct {
		steps string
		first []string
		code  int
	}{
		"its step failed, and was then skipped": {`{ name = "print", when = "host.is_new", secrets = ["T"], cmd = 'echo "token is $T" | tee token; false' }`, []string{"provision"}, 1},
		"a step with a when ran earlier":        {`{ name = "save", when = "host.is_new", secrets = ["T"], cmd = 'echo "$T" >token' }, ` + printStep, []string{"provision", "--through", "save"}, 0},
		"its step waited for the fleet": {
			`{ name = "save", let = { T = "host.token" }, cmd = 'echo "$T" >token' }, { name = "print", scope = "fleet", cmd = "cat token" }`, []string{"plan"}, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op := harness.NewOperator(t).With("TEST_TOKEN=first-value")
			host := op.InProcess(1)[0]
			host.Write("source", "first-value")
			op.Steps("cmds = [" + c.steps + "]" + sources)
			op.Sub(c.code, c.first...)
			op.Sub(0, "provision")
			host.Write("source", "second-value")
			assert.Contains(t, op.With("TEST_TOKEN=second-value").Sub(0, "logs", "print"), "not shown")
		})
	}
}

const (
	saveStep        = `{ name = "save", secrets = ["T"], cmd = 'echo "$T" >token' }`
	printStep       = `{ name = "print", cmd = 'echo "token is $(cat token)"' }`
	repeatablePrint = `{ name = "print", repeatable = true, cmd = 'echo "token is $(cat token)"' }`
	idleStep        = `{ name = "nothing", cmd = "true" }`
	tokenFile       = "\n[secrets]\nT = { file = 'source' }"
)

func TestALogOfARequiredFilesSecretIsWithheldAfterARotation(t *testing.T) {
	byEitherBuild(t, func(t *testing.T, writer string) {
		op := harness.NewOperator(t)
		op.InProcess(1)
		op.Steps("requires = ['base.toml']\ncmds = [" + printStep + "]")
		op.Write("base.toml", `[provision]
gen = "b"
state_dir = "~/base"
cmds = [{ name = "save", repeatable = true, secrets = ["T"], cmd = 'echo "$T" >token' }]`+tokenFile)
		op.Write("source", "first-value")
		op.Using(writer).Sub(0, "provision", "--with-required")
		require.Contains(t, op.Sub(0, "logs", "print"), "token is ***")

		op.Write("source", "second-value")
		assert.Contains(t, op.Sub(0, "logs", "print"), "not shown")
		time.Sleep(time.Second) // a lock has its start in seconds
		assert.Contains(t, op.Sub(0, "provision", "--with-required"), "ran save")
		assert.Contains(t, op.Sub(0, "logs", "print"), "not shown")
	})
}

func TestALogOfASecretThatItsRunLeftUnreadIsWithheldAfterARotation(t *testing.T) {
	for name, c := range map[string]struct{ own, t, u, save, print string }{
		"a task's":             {printStep, saveStep, idleStep, "run t", "provision"},
		"the file's own":       {saveStep, printStep, idleStep, "provision", "run t"},
		"another task's":       {"", saveStep, printStep, "run t", "run u"},
		"beyond the last step": {repeatablePrint + ", " + saveStep, idleStep, idleStep, "provision", "provision --through print --rerun print"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op := harness.NewOperator(t)
			op.InProcess(1)
			op.Steps(fmt.Sprintf("cmds = [%s, %s]\n[task]\nt.cmds = [%s]\nu.cmds = [%s]", idleStep, c.own, c.t, c.u) + tokenFile)
			op.Sub(0, "provision", "--through", "nothing")
			op.Write("source", "first-value")
			op.Sub(0, strings.Fields(c.save)...)
			op.Sub(0, strings.Fields(c.print)...)
			require.Contains(t, op.Sub(0, "logs", "print"), "token is ***")

			op.Write("source", "second-value")
			assert.Contains(t, op.Sub(0, "logs", "print"), "not shown")
			op.Sub(0, strings.Fields(c.save)...)
			assert.Contains(t, op.Sub(0, "logs", "print"), "not shown")
		})
	}
}

func TestALogIsShownOnceATaskHasGivenTheNewSecret(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)
	op.Steps("cmds = [" + repeatablePrint + "]\n[task.t]\ncmds = [" + saveStep + "]" + tokenFile)
	op.Write("source", "first-value")
	op.Sub(0, "provision")
	op.Sub(0, "run", "t", "--id", "1")
	op.Write("source", "second-value")
	op.Sub(0, "run", "t", "--id", "2")
	op.Sub(0, "provision", "--rerun", "print")
	assert.Contains(t, op.Sub(0, "logs", "print"), "token is ***")
}

func TestARequiredFilesLoginThatFailsWithholdsALogAndStopsNoStep(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)
	op.Steps("requires = ['base.toml']\ncmds = [" + printStep + "]")
	op.Write("base.toml", "ssh = { opts = ['-F /dev/null', '-o ProxyCommand=false'] }\n[provision]\ngen = 'b'\nstate_dir = '~/base'\ncmds = ["+saveStep+"]"+tokenFile)
	op.Write("source", "first-value")
	assert.Contains(t, op.Sub(0, "provision", "--allow", "requires"), "ran print")
	assert.Contains(t, op.Sub(0, "logs", "print"), "not shown")
}
