package release

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/release/releases"
)

func TestAReleasesGoProgramRunsOnTodaysModule(t *testing.T) {
	old, op := releases.Latest(t), harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps(steps("a"))
	op.Using(old.Binary).Sub(0, "provision")
	op.Steps(steps("a", "b") + "[query]\nran = { cmd = 'cat ran', type = 'lines' }\n[test]\nboth = 'len(host.ran) == 2'")

	today, err := filepath.Abs(releases.Repository)
	require.NoError(t, err)
	program := releases.ToolsAt(t, t.TempDir())
	require.NoError(t, os.CopyFS(program.Dir, os.DirFS(filepath.Join(old.Source, "examples", "go"))))
	program.Edit("go.mod", "../..", today)
	assert.Contains(t, program.StartProgram("go", "run", "-trimpath", ".", op.Path("sub.toml")).Exits(0), `"test":"both","ok":true`)
	assert.Equal(t, "a b", host.Words("ran"))
}
