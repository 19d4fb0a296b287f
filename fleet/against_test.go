package fleet_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
)

func TestAgainstComparesWithACommit(t *testing.T) {
	const step = header + "cmds = [{ name = 's', repeatable = true, files = [{ src = 'page', dest = 'page' }] }]"
	for name, committed := range map[string]string{
		"with a step of only files":    step,
		"with mistakes that are cured": "vars = { py = 3.10, PWD = 'x', a = { evn = 'A' } }\n" + step,
	} {
		git, dir := lab.Need(t, "git"), t.TempDir()
		lab.Write(t, filepath.Join(dir, "page"), "not in git")
		lab.Write(t, filepath.Join(dir, "sub.toml"), committed)
		for _, args := range [][]string{{"init"}, {"add", "sub.toml"}, {"-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "one"}} {
			output, err := exec.CommandContext(t.Context(), git, append([]string{"-C", dir}, args...)...).CombinedOutput()
			require.NoError(t, err, "%s", output)
		}
		file, err := fleet.Load(lab.Write(t, filepath.Join(dir, "sub.toml"), step), fleet.LoadOptions{})
		require.NoError(t, err)
		report, err := file.Check(t.Context(), fleet.CheckOptions{Against: "HEAD"})
		assert.NoError(t, err, name)
		assert.Empty(t, report.Notes, name)
	}
}
