package git

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestThePastHasItsSubmodulesAsTheyWere(t *testing.T) {
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-ec", `
		git() { command git -c user.name=Test -c user.email=test@example.org -c protocol.file.allow=always "$@"; }
		git init -q site; echo old >site/page; git -C site add .; git -C site commit -qm old
		git init -q top; cd top; git submodule -q add ../site roles/site; git submodule -q add ../site roles/unused
		echo old >roles/web.toml; echo built >roles/dist; echo dist >.gitignore; ln -s "$PWD/roles/web.toml" roles/link; git add .; git commit -qm old; git tag old
		echo new >roles/site/page; git -C roles/site commit -qam new; echo new >roles/web.toml; git commit -qam new
		git submodule -q deinit roles/unused`)
	build.Dir, build.Env = dir, []string{"PATH=" + filepath.Dir(lab.Need(t, "git")) + ":/usr/bin:/bin"}
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)

	roles := filepath.Join(realPath(dir), "top/roles")
	t.Chdir(roles)
	past, err := OpenPast(t.Context(), ".", "old")
	require.NoError(t, err)
	then, exists := past.then(roles + "/web.toml")
	require.True(t, exists)
	for name, wanted := range map[string]string{"web.toml": "old\n", "site/page": "old\n", "link": "old\n", "dist": "built\n"} {
		text, err := os.ReadFile(filepath.Join(filepath.Dir(then), name))
		require.NoError(t, err)
		assert.Equal(t, wanted, string(text), name)
	}
	assert.NoDirExists(t, filepath.Join(filepath.Dir(then), "unused"), "it must not pass for an empty folder")
	assert.Equal(t, roles+"/web.toml", past.Now(then))
	assert.Equal(t, "old:roles/web.toml", past.Respell(then, "old"))
	past.Close()
	assert.NoFileExists(t, then)
	assert.FileExists(t, roles+"/dist")
}
