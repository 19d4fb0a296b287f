package folder_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/folder"
)

func TestNoNameLeavesAnFS(t *testing.T) {
	tree := folder.Folder{Dir: "/", FS: fstest.MapFS{"site/a": {}, "~/a": {}}}
	for name, want := range map[string]error{
		"site/a": nil, "./site/../site/a": nil, "site/": nil, ".": nil, "etc": fs.ErrNotExist,
		"../a": folder.ErrOutside, "site/../../a": folder.ErrOutside, "/etc": folder.ErrOutside, "~/a": folder.ErrOutside,
	} {
		_, err := tree.Stat(name)
		assert.ErrorIs(t, err, want, name)
	}
}

func TestNamesOnDisk(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	require.NoError(t, os.WriteFile(filepath.Join(home, "a"), nil, 0o600))
	for _, name := range []string{"../a", "~/a", filepath.Join(home, "a")} {
		file, err := folder.Folder{Dir: filepath.Join(home, "site")}.Open(name)
		require.NoError(t, err, name)
		assert.NoError(t, file.Close())
	}
}
