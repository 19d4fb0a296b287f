package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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
	// An integration's module lacks what only the command line needs.
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/sub/sub").Output()
	if err != nil {
		return fmt.Errorf("find sub's module: %w", err)
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-C", strings.TrimSpace(string(root)), "-trimpath", "-o", path, "./cmd/sub")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}
