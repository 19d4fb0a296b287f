package hosts

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func release(op *harness.Operator, version string) {
	op.Steps(`cmds = [{ name = "app", cmd = "echo ` + version + ` >>ran", repeatable = true }]`)
}

// released returns a checkout from which a host has had v1 and v2.
func released(t *testing.T) (*harness.Operator, *harness.SSHDHost) {
	lab.Need(t, "git")
	op := harness.NewOperator(t)
	host := op.SSHD(lab.Options{})
	for _, version := range []string{"v1", "v2"} {
		release(op, version)
		op.Commit(version)
		op.Sub(0, "provision")
	}
	return op, host
}

func TestAGitErrorStopsAllButAnEmergency(t *testing.T) {
	for name, damage := range map[string]string{
		"its config":  "echo [ >>.git/config",
		"HEAD":        "echo junk >.git/HEAD",
		"no HEAD":     "rm .git/HEAD",
		"the branch":  ": >.git/$(git symbolic-ref HEAD)",
		"the objects": "rm -rf .git/objects/??",
		"the index":   "echo junk >.git/index",
	} {
		t.Run(name, func(t *testing.T) {
			op, host := released(t)
			release(op, "v3")
			op.StartProgram("sh", "-c", damage).Exits(0)
			for _, command := range []string{"provision", "plan", "export"} {
				assert.Contains(t, op.Sub(2, command), " fsck", command)
			}
			op.Sub(0, "logs", "app")
			op.Sub(0, "exec", "true")
			assert.Equal(t, "v1 v2", host.Words("ran"))
		})
	}
}

func TestTheCureForACheckoutOfAnotherOwner(t *testing.T) {
	op, host := released(t)
	release(op, "v3")
	op = op.With("GIT_TEST_ASSUME_DIFFERENT_OWNER=1", "GIT_CONFIG_GLOBAL="+filepath.Join(t.TempDir(), "config"))
	cure := regexp.MustCompile(`run: (git config .*)`).FindStringSubmatch(op.Sub(2, "provision"))
	require.NotNil(t, cure)
	op.StartProgram("sh", "-c", cure[1]).Exits(0)
	op.Sub(0, "provision")
	assert.Equal(t, "v1 v2 v3", host.Words("ran"))
}

func TestAGitErrorAboutThePastRefusesTheHost(t *testing.T) {
	op, host := released(t)
	op.Git("checkout", "-qb", "topic", "HEAD~")
	release(op, "v3")
	op.Commit("v3")
	op.StartProgram("sh", "-c", `rm .git/objects/$(git rev-parse HEAD~:sub.toml | sed 's|..|&/|')`).Exits(0)
	assert.Contains(t, op.Sub(1, "provision"), " fsck")
	assert.Equal(t, "v1 v2", host.Words("ran"))
}

func TestWithoutGitACheckoutHasNoHistory(t *testing.T) {
	op, host := released(t)
	bin := t.TempDir()
	require.NoError(t, os.Symlink(lab.Need(t, "sh"), filepath.Join(bin, "sh")))
	op = op.With("PATH=" + bin)
	release(op, "v1")
	assert.Contains(t, op.Sub(1, "provision"), "without git's history")
	op.Sub(0, "provision", "--allow", "ahead")
	assert.Equal(t, "v1 v2 v1", host.Words("ran"))
}

func TestARepositoryThatGitDoesNotLookForIsNoError(t *testing.T) {
	op, _ := released(t)
	op.Write("below/sub.toml", op.Read("sub.toml"))
	op.With("GIT_CEILING_DIRECTORIES="+op.Dir).Sub(0, "plan", "-f", "below/sub.toml")
}

func TestAnOldCheckoutOfARecipeIsRefused(t *testing.T) {
	lab.Need(t, "git")
	for file, edit := range map[string][2]string{"r/run.sh": {"v1", "v2"}, "r/recipe.toml": {"d1", "d2"}, "sub.toml": {"s1", "s2"}} {
		t.Run(file, func(t *testing.T) {
			op := harness.NewOperator(t)
			op.InProcess(1)
			op.Write("r/run.sh", "echo v1")
			op.Write("r/recipe.toml", `script = "run.sh"
repeatable = true
params.word = { doc = "Any.", default = "d1" }
files = [{ each = "host.vars.sites", template = true, dest = "{{ .item }}", content = "" }]`)
			op.Steps("cmds = [{ name = 'a', use = 'r' }]\n[vars]\nsites = ['s1']")
			old := op.Commit("one")
			op.Edit(file, edit[0], edit[1])
			op.Commit("two")
			op.Sub(0, "provision")
			op.Git("checkout", "-b", "side", old)
			op.With("GIT_COMMITTER_DATE=2099-01-01T00:00:00Z").Commit("a later one, that lacks the edit")
			assert.Equal(t, "refused:ahead", op.Statuses(1, "provision"))
		})
	}
}
