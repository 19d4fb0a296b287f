// Package git knows the checkout that a file is in: its commit, its history, and what it lacks or ignores.
package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sub/sub/internal/local"
)

func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	program := []string{"git"}
	// A hook gets GIT_DIR, which by itself makes git take dir for the top of the tree.
	if os.Getenv("GIT_DIR") != "" && os.Getenv("GIT_WORK_TREE") == "" && inWorkingTree(dir) {
		program = []string{"env", "-u", "GIT_DIR", "git"}
	}
	output, err := local.Command{Args: append(program, args...), Dir: dir, Env: env, Timeout: 5 * time.Minute}.Output(ctx)
	if err != nil {
		return "", fmt.Errorf("git %s %w", args[0], err)
	}
	return strings.TrimSuffix(string(output.Stdout), "\n"), nil
}

func inWorkingTree(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil || dir != filepath.Dir(dir) && inWorkingTree(filepath.Dir(dir))
}
