package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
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
		err = buildInto(filepath.Join(dir, "sub"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build sub:", err)
		return 1
	}
	return m.Run()
}

func buildInto(path string) error {
	build := exec.Command("go", "build", "-trimpath", "-o", path, "github.com/sub/sub/cmd/sub") //nolint:noctx // no test has begun
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	return os.Setenv("SUB_BINARY", path)
}
