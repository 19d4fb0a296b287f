package fleet_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
)

func TestSudosPasswordIsNeitherInheritedNorPrinted(t *testing.T) {
	t.Setenv("SUB_SUDO_PASSWORD", "open-sesame")
	path := lab.Write(t, filepath.Join(t.TempDir(), "sub.toml"), `collect = [{ type = "gen/bash", cmd = 'echo "[$SUB_SUDO_PASSWORD] open-sesame" >&2; false' }]`)
	file, err := fleet.Load(path, fleet.LoadOptions{})
	require.NoError(t, err)
	_, err = file.Open(t.Context(), fleet.Options{})
	assert.ErrorContains(t, err, "[] ***")
}
