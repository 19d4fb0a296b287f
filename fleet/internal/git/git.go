// Package git knows the checkout that a file is in: its commit, its history, and what it lacks or ignores.
package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/local"
)

// run is for the repository that holds the file.
func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	var unset []string
	// A hook gets GIT_DIR, which by itself makes git take dir for the top of the tree.
	if os.Getenv("GIT_DIR") != "" && os.Getenv("GIT_WORK_TREE") == "" && topOf(realPath(dir)) != "" {
		unset = []string{"-u", "GIT_DIR"}
	}
	return runWithout(ctx, dir, unset, env, args)
}

// runWithout is given the flags of env that unset variables.
func runWithout(ctx context.Context, dir string, unset, env, args []string) (string, error) {
	program := []string{"git", "-c", "core.fsmonitor="} // which would be a command of the repository's choice
	if len(unset) > 0 {
		program = slices.Concat([]string{"env"}, unset, program)
	}
	output, err := local.Command{Args: append(program, args...), Dir: dir, Env: env, Timeout: 5 * time.Minute}.Output(ctx)
	if err != nil {
		return "", fmt.Errorf("git %s %w", args[0], err)
	}
	return strings.TrimSuffix(string(output.Stdout), "\n"), nil
}

// saysNo reports whether err is the status with which git answers a question with no.
func saysNo(err error) bool {
	exit, ok := errors.AsType[*local.Error](err)
	return ok && exit.Status == 1
}

// topOf returns the top of the working tree that a real path is in, or "". A .git that is
// damaged or cannot be read counts. One that is empty does not, nor that of a copied submodule or worktree.
func topOf(dir string) string {
	data := filepath.Join(dir, ".git")
	if info, err := os.Stat(data); err == nil && !info.IsDir() {
		if _, err := os.Stat(dataOf(dir)); errors.Is(err, os.ErrNotExist) {
			return ""
		}
		return dir
	} else if err == nil {
		if entries, err := os.ReadDir(data); err != nil || len(entries) > 0 {
			return dir
		}
	}
	if dir == filepath.Dir(dir) {
		return ""
	}
	return topOf(filepath.Dir(dir))
}

// dataOf returns a folder's .git or, if that is a file, where it leads.
func dataOf(dir string) string {
	data := filepath.Join(dir, ".git")
	if link, err := os.ReadFile(data); err == nil {
		if data = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")); !filepath.IsAbs(data) {
			data = filepath.Join(dir, data)
		}
	}
	return data
}
