// Package release guards two promises: what was written against a release keeps
// working, and a ledger that a release wrote reruns nothing.
package release

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// releasedCommits lists every release. Add each new one here.
var releasedCommits = []string{
	"d21466e336cdc9631e8c3f0d175cf61351d5c194",
	"4daa37f5bdeb83d252487950f134ec255b1f338c",
}

const repository = "../.."

func TestMain(m *testing.M) { harness.Main(m) }

// release is the source and the binary of a released commit.
type release struct{ source, binary string }

func eachRelease(t *testing.T, test func(*testing.T, release)) {
	t.Helper()
	for _, commit := range releasedCommits {
		t.Run(commit[:7], func(t *testing.T) { test(t, cachedRelease(t, commit)) })
	}
}

// toolsAt runs programs that may have to compile the whole module.
func toolsAt(t *testing.T, dir string) *harness.Operator {
	tools := harness.OperatorAt(t, dir).With("GOWORK=off", "CGO_ENABLED=0")
	tools.Timeout = 15 * time.Minute
	return tools
}

// cachedRelease builds a commit once, and keeps it in the user's cache folder.
func cachedRelease(t *testing.T, commit string) release {
	t.Helper()
	checkout := toolsAt(t, repository)
	// A checkout that belongs to another account may be read too.
	checkout.Env = append(checkout.Env, "GIT_CONFIG_GLOBAL="+lab.Write(t, filepath.Join(t.TempDir(), "config"), "[safe]\ndirectory = *\n"))
	if !checkout.StartProgram(lab.Need(t, "git"), "cat-file", "-e", commit+"^{commit}").Wait().Success() {
		lab.Skip(t, "the history of this checkout lacks the released commit "+commit)
	}
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	dir := filepath.Join(cache, "sub", "release-"+commit)
	built := release{source: dir, binary: filepath.Join(dir, "bin", "sub")}
	if _, err := os.Stat(built.binary); err == nil {
		return built
	}

	require.NoError(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	partial, err := os.MkdirTemp(filepath.Dir(dir), "partial") //nolint:usetesting // it is renamed into the cache
	require.NoError(t, err)
	defer os.RemoveAll(partial)
	archive, builder := filepath.Join(t.TempDir(), "source.tar"), toolsAt(t, partial)
	checkout.Git("archive", "--output", archive, commit)
	builder.StartProgram(lab.Need(t, "tar"), "-xf", archive).Exits(0)
	builder.StartProgram("go", "build", "-trimpath", "-buildvcs=false", "-o", "bin/sub", "./cmd/sub").Exits(0)
	if err := os.Rename(partial, dir); err != nil {
		require.FileExists(t, built.binary, "%v; delete that folder", err) // unless another test run got there first
	}
	return built
}
