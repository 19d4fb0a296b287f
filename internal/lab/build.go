package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// BuildOnce runs a package's tests with one sub binary, which every call of Sub
// returns. It is for TestMain, and returns the status to exit with.
func BuildOnce(m *testing.M) int {
	if os.Getenv("SUB_BINARY") != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "sub")
	if err == nil {
		defer os.RemoveAll(dir)
		path := filepath.Join(dir, "sub")
		err = errors.Join(build(context.Background(), path), os.Setenv("SUB_BINARY", path))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build sub:", err)
		return 1
	}
	return m.Run()
}

// Sub builds the sub binary, and returns its path. $SUB_BINARY names one that
// is built already.
func Sub(t testing.TB) string {
	t.Helper()
	if built := os.Getenv("SUB_BINARY"); built != "" {
		return built
	}
	path := filepath.Join(Dir(t), "sub")
	require.NoError(t, build(t.Context(), path))
	return path
}

func build(ctx context.Context, path string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-o", path, "github.com/sub/sub/cmd/sub")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}
