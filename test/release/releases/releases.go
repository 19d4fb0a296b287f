// Package releases builds the released commits, for tests that compare them with today's.
package releases

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// Commits lists every release, oldest first. Add each new one here.
var Commits = []string{
	"d21466e336cdc9631e8c3f0d175cf61351d5c194",
	"4daa37f5bdeb83d252487950f134ec255b1f338c",
}

// Repository is the top of the checkout, as seen from a package in test/.
const Repository = "../.."

// Release is the source and the binary of a released commit. Neither may be written to.
type Release struct{ Source, Binary string }

// Latest returns the release that CHANGELOG.md says how to upgrade from.
func Latest(t *testing.T) Release {
	t.Helper()
	return Built(t, Commits[len(Commits)-1])
}

// ToolsAt runs programs that may have to compile the whole module.
func ToolsAt(t *testing.T, dir string) *harness.Operator {
	tools := harness.OperatorAt(t, dir).With("GOWORK=off", "CGO_ENABLED=0")
	tools.Timeout = 15 * time.Minute
	return tools
}

// Built returns a commit, which it builds once and keeps in the user's cache folder.
func Built(t *testing.T, commit string) Release {
	t.Helper()
	checkout := ToolsAt(t, Repository)
	// A checkout that belongs to another account may be read too.
	checkout.Env = append(checkout.Env, "GIT_CONFIG_GLOBAL="+lab.Write(t, filepath.Join(t.TempDir(), "config"), "[safe]\ndirectory = *\n"))
	if !checkout.StartProgram(lab.Need(t, "git"), "cat-file", "-e", commit+"^{commit}").Wait().Success() {
		lab.Skip(t, "the history of this checkout lacks the released commit "+commit)
	}
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	dir := filepath.Join(cache, "sub", "release-"+commit)
	built := Release{Source: dir, Binary: filepath.Join(dir, "bin", "sub")}
	if _, err := os.Stat(built.Binary); err == nil {
		return built
	}

	require.NoError(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial") //nolint:usetesting // it is renamed into the cache
	require.NoError(t, err)
	defer os.RemoveAll(partial)
	archive, builder := filepath.Join(t.TempDir(), "source.tar"), ToolsAt(t, partial)
	checkout.Git("archive", "--output", archive, commit)
	builder.StartProgram(lab.Need(t, "tar"), "-xf", archive).Exits(0)
	builder.StartProgram("go", "build", "-trimpath", "-buildvcs=false", "-o", "bin/sub", "./cmd/sub").Exits(0)
	if err := os.Rename(partial, dir); err != nil {
		require.FileExists(t, built.Binary, "%v; delete that folder", err) // unless another test run got there first
	}
	return built
}
