package git

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet/internal/config"
	"github.com/sub/sub/internal/lab"
)

func TestACommitEmbedsItsOwnFiles(t *testing.T) {
	dir := realPath(t.TempDir())
	lab.Write(t, filepath.Join(dir, "cue.mod/module.cue"), "module: \"example.org/site\"\nlanguage: version: \"v0.12.0\"\n")
	path := lab.Write(t, filepath.Join(dir, "live/sub.cue"), `@extern(embed)
package live
_scripts: _ @embed(glob=*.sh, type=text)
provision: {gen: "g", cmds: [{name: "once", cmd: _scripts["once.sh"]}, {name: "again", cmd: _scripts["again.sh"], repeatable: true}]}`)
	write := func(name, text string) { lab.Write(t, filepath.Join(dir, "live", name), text) }
	write("once.sh", "echo old")
	write("again.sh", "echo old")
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m", "one"}} {
		output, err := exec.CommandContext(t.Context(), lab.Need(t, "git"), append([]string{"-C", dir}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	compare := func() (sameDefinition bool, against error) {
		file, err := config.Load(path, config.Options{})
		require.NoError(t, err)
		program, err := file.Compile()
		require.NoError(t, err)
		checkout := Open(file, nil)
		lineage, err := checkout.Lineage(t.Context(), Steps{Program: program})
		require.NoError(t, err)
		committed := lineage.Definition(checkout.Head.Hash, "again")
		require.NotEmpty(t, committed)
		return committed == lineage.Definitions()["again"], checkout.CheckAgainst(t.Context(), program, "HEAD", false, new(Findings))
	}
	same, err := compare()
	assert.True(t, same)
	assert.NoError(t, err)

	write("once.sh", "echo new")
	write("again.sh", "echo new")
	same, err = compare()
	assert.False(t, same)
	assert.ErrorContains(t, err, "step once")

	past, err := OpenPast(t.Context(), dir, "HEAD")
	require.NoError(t, err)
	defer past.Close()
	then, _ := past.then(path)
	earlier, err := config.Load(then, config.Options{})
	require.NoError(t, err)
	assert.Equal(t, "echo old", earlier.Provision.Steps[0].Script)
}
