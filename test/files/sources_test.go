package files

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

// withSubmodules returns a checkout whose site/theme is a submodule, as is site/theme/icons.
func withSubmodules(t *testing.T) *harness.Operator {
	t.Helper()
	repository := func(files ...string) *harness.Operator {
		op := harness.NewOperator(t).With("GIT_ALLOW_PROTOCOL=file")
		op.Touch(files...)
		op.Commit("first")
		return op
	}
	icons, theme, op := repository("a.svg"), repository("css/a.css", "run.sh", "hosts"), repository("site/a", "linked/a")
	theme.Git("submodule", "add", icons.Dir, "icons")
	theme.Write("run.sh", "true")
	theme.Commit("icons")
	op.Git("submodule", "add", theme.Dir, "site/theme")
	op.Git("submodule", "update", "--init", "--recursive")
	require.NoError(t, os.Symlink("../site/theme", op.Path("linked/theme")))
	op.Commit("theme")
	return op
}

func sending(source, keys string) string {
	return `cmds = [{ name = "s", files = [{ src = "` + source + `", dest = "d"` + keys + ` }] }]`
}

// cure has check fail with these words, runs the command that it prints, and has it pass.
func cure(t *testing.T, op *harness.Operator, words string) {
	t.Helper()
	said := op.Sub(2, "check")
	assert.Contains(t, said, words)
	assert.NotContains(t, said, "accepts")
	op.StartProgram("sh", "-c", printed(t, said, "git -C")).Exits(0)
	op.Sub(0, "check")
}

func TestASubmoduleMustBeThereAtItsCommit(t *testing.T) {
	origin := withSubmodules(t)
	for name, steps := range map[string]string{
		"it":         sending("site/theme", `, exclude = [".git"]`),
		"around it":  sending("site", ", send_ignored = true"),
		"in it":      sending("site/theme/css", ""),
		"a file":     sending("site/theme/css/a.css", ""),
		"nested":     sending("site/theme/icons/a.svg", ""),
		"via a link": sending("linked", `, exclude = [".git"]`),
	} {
		t.Run(name, func(t *testing.T) {
			op := origin.Clone()
			op.Steps(steps)
			cure(t, op, "the submodule site/theme is not checked out")
			op.Git("-C", "site/theme", "commit", "--allow-empty", "--message", "other")
			cure(t, op, "the submodule site/theme is at commit")
		})
	}
}

func TestOtherWaysToLackASubmodule(t *testing.T) {
	op := withSubmodules(t)
	op.Steps(sending("site", `, exclude = [".git"]`))
	op.Git("-C", "site/theme", "submodule", "deinit", "icons")
	cure(t, op, "the submodule icons is not checked out")
	op.Remove("site/theme/icons/a.svg")
	cure(t, op, "has none of its files")
	require.NoError(t, os.RemoveAll(op.Path("site/theme")))
	cure(t, op, "not checked out")

	op.Git("-C", "site/theme", "commit", "--allow-empty", "--message", "other")
	op.Steps(`cmds = [{ name = "s", script = "site/theme/run.sh" }]` + "\n[vars]\nv = { file = 'site/theme/hosts' }")
	said := op.Sub(2, "check")
	assert.Contains(t, said, "script site/theme/run.sh: the submodule")
	assert.Contains(t, said, "file site/theme/hosts: the submodule")
	require.NoError(t, os.CopyFS(op.Path("files"), fstest.MapFS{"run": {Mode: fs.ModeSymlink, Data: []byte("../site/theme/run.sh")}}))
	op.Steps(sending("files", ""))
	assert.Contains(t, op.Sub(2, "check"), "src files: the submodule site/theme is at commit")
	op.Write("site/theme/own.toml", "[provision]\ngen = 'g'\n"+sending("css", ""))
	op.Sub(0, "check", "-f", "site/theme/own.toml")
	op.StartProgram("sh", "-c", printed(t, said, "git -C "+op.Dir+" add")).Exits(0)
	op.Sub(0, "check")

	bare := op.Clone()
	for _, pattern := range []string{"theme", "theme/", "theme/*", "/theme/**"} {
		bare.Steps(sending("site", `, exclude = ["`+pattern+`"]`))
		bare.Sub(0, "check")
	}
	bare.Steps(sending("site", ""))
	assert.Contains(t, bare.With("PATH=/nowhere").Sub(2, "check"), "the submodule site/theme is empty", "without git")
	require.NoError(t, os.RemoveAll(bare.Path(".git")))
	assert.Contains(t, bare.Sub(2, "check"), "the submodule site/theme is empty", "in an archive")
}

func TestASparseCheckoutPrunesNothing(t *testing.T) {
	op := harness.NewOperator(t)
	op.Touch("site/en/a", "site/fr/a", "other/a")
	op.Steps(sending("site", ", prune = true"))
	op.Commit("first")
	op.Git("sparse-checkout", "set", "site")
	op.Sub(0, "check")
	op.Git("sparse-checkout", "set", "site/en")
	cure(t, op, "has left out site/fr/a")
}

func TestGitsFailureIsNoAnswer(t *testing.T) {
	op := harness.NewOperator(t)
	op.Touch("site/a")
	op.Steps(sendsSite)
	op.Commit("first")
	op.Write(".git/index", "damaged")
	assert.Contains(t, op.Sub(2, "check"), "git ls-files")
}

func TestAnLFSPointerIsNotTheFile(t *testing.T) {
	op := harness.NewOperator(t).With("PATH=/nowhere")
	op.Write("site/d/big", "version https://git-lfs.github.com/spec/v1\noid sha256:"+strings.Repeat("a", 64)+"\nsize 5\n")
	for _, steps := range []string{
		sending("site/d/big", ""), sending("site/d/big", ", template = true"), sending("site", ", send_ignored = true"),
		`cmds = [{ name = "s", script = "site/d/big" }]`, "[vars]\nv = { file = 'site/d/big' }",
	} {
		op.Steps(steps)
		assert.Contains(t, op.Sub(2, "export"), "it is a Git LFS pointer", steps)
	}
	op.Steps(sending("site", `, exclude = ["big"]`))
	op.Sub(0, "export")
}
