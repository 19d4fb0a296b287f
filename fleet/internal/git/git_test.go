package git

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestGitRunsNoMonitorOfTheRepositorysChoice(t *testing.T) {
	lab.Need(t, "git")
	dir := realPath(t.TempDir())
	lab.Write(t, filepath.Join(dir, "a"), "")
	for _, args := range [][]string{{"init"}, {"add", "a"}, {"config", "core.fsmonitor", "touch ran; false"}, {"ls-files", "-z"}, {"status"}} {
		_, err := run(t.Context(), dir, nil, args...)
		require.NoError(t, err)
	}
	assert.NoFileExists(t, filepath.Join(dir, "ran"))
}
