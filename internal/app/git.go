package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sub/sub/internal/local"
)

type gitCommit struct {
	hash    string
	date    time.Time
	warning string
}

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	output, err := local.Command{Args: append([]string{"git"}, args...), Dir: dir, Env: env, Timeout: 5 * time.Minute}.Output(ctx)
	if err != nil {
		return "", fmt.Errorf("git %s %w", args[0], err)
	}
	return strings.TrimSuffix(string(output.Stdout), "\n"), nil
}

// headCommit returns the commit that dir is checked out at, if it is in git.
func headCommit(ctx context.Context, dir string) gitCommit {
	for above := dir; ; above = filepath.Dir(above) { // saves starting git where there is none
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			break
		} else if above == filepath.Dir(above) {
			return gitCommit{}
		}
	}
	line, err := git(ctx, dir, nil, "log", "-1", "--no-show-signature", "--ignore-missing", "--format=%H %ct", "HEAD", "--")
	if err != nil {
		return gitCommit{warning: "the checkout's commit is unknown, so an old checkout would go unnoticed: " + err.Error()}
	}
	var commit gitCommit
	var seconds int64
	if _, err := fmt.Sscan(line, &commit.hash, &seconds); err != nil {
		return gitCommit{} // nothing has been committed yet
	}
	commit.date = time.Unix(seconds, 0)
	return commit
}

// checkOut writes the tree of a ref into scratch, and returns where dir is in
// it. The repository, its index and its working tree are left alone.
func checkOut(ctx context.Context, dir, ref, scratch string) (string, error) {
	tree, err := git(ctx, dir, nil, "rev-parse", "--verify", "--end-of-options", ref+"^{tree}")
	if err != nil {
		return "", err
	}
	places, err := git(ctx, dir, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return "", err
	}
	top, prefix, _ := strings.Cut(places, "\n")
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	if _, err := git(ctx, top, index, "read-tree", tree); err != nil {
		return "", err
	}
	_, err = git(ctx, top, index, "checkout-index", "--all", "--prefix="+scratch+"/tree/")
	return filepath.Join(scratch, "tree", prefix), err
}
