// Package debian makes Debian roots for throwaway hosts. It needs root, debootstrap
// and a mirror: debootstrap's own, or $SUB_E2E_MIRROR.
package debian

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

const suite = "bookworm"

// making keeps parallel tests from making one root together.
var making sync.Mutex

// Root returns a minimal Debian with the packages. It is kept between runs under
// its name, and must not be written to.
func Root(t *testing.T, name string, packages ...string) string {
	t.Helper()
	lab.NeedNamespaces(t)
	making.Lock()
	defer making.Unlock()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	root := filepath.Join(cache, "sub", name+"-"+suite)
	if _, err := os.Stat(root); err == nil {
		return root
	}
	t.Logf("making %s; delete it to start afresh", root)
	partial := root + ".new"
	require.NoError(t, os.RemoveAll(partial))
	require.NoError(t, os.MkdirAll(partial, 0o755))
	args := []string{
		"--mount", "--pid", "--kill-child", lab.Need(t, "debootstrap"),
		"--variant=minbase", "--include=" + strings.Join(packages, ","), suite, partial,
	}
	if mirror := os.Getenv("SUB_E2E_MIRROR"); mirror != "" {
		args = append(args, mirror)
	}
	output, err := exec.CommandContext(t.Context(), "unshare", args...).CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.NoError(t, os.Rename(partial, root))
	return root
}
