package fleet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sub/sub/internal/local"
)

func git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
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

// readCommit returns the one that the file's folder is checked out at, if there is one.
func (f *File) readCommit() (commit *Commit, err error) {
	if f.config.Provision == nil || f.config.FS != nil || !inWorkingTree(f.config.Dir) { // a confined file has an FS
		return nil, nil //nolint:nilnil // to have no commit is no error
	}
	line, err := git(context.Background(), f.config.Dir, nil, "log", "-1", "--no-show-signature", "--ignore-missing", "--format=%H %ct", "HEAD", "--")
	var hash string
	var seconds int64
	if fields, _ := fmt.Sscan(line, &hash, &seconds); fields == 2 { // else nothing has been committed yet
		commit = &Commit{Hash: hash, Time: time.Unix(seconds, 0)}
	}
	return commit, err
}

// checkout is the tree of a git ref, written out beside the working tree.
type checkout struct {
	tree   string // its hash
	top    string // of the working tree
	root   string // where it was written
	prefix string // the file's folder, within both
}

// checkOut writes the tree of a ref into scratch. The repository, its index and
// its working tree are left alone.
func checkOut(ctx context.Context, dir, ref, scratch string) (c checkout, err error) {
	if c.tree, err = git(ctx, dir, nil, "rev-parse", "--verify", "--end-of-options", ref+"^{tree}"); err != nil {
		return c, err
	}
	places, err := git(ctx, dir, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return c, err
	}
	c.top, c.prefix, _ = strings.Cut(places, "\n")
	c.root = filepath.Join(scratch, "tree")
	if err := os.Mkdir(c.root, 0o700); err != nil {
		return c, err
	}
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	if _, err := git(ctx, c.top, index, "read-tree", c.tree); err != nil {
		return c, err
	}
	_, err = git(ctx, c.top, index, "checkout-index", "--all", "--prefix="+c.root+"/")
	return c, err
}

func (c checkout) paths(ctx context.Context, args ...string) ([]string, error) {
	list, err := git(ctx, c.top, nil, args...)
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 }), err
}

// borrowIgnored links to what git has no history of, such as built artefacts.
func (c checkout) borrowIgnored(ctx context.Context) error {
	root, err := os.OpenRoot(c.root) // a link in the ref must not lead out of it
	if err != nil {
		return err
	}
	defer root.Close()
	ignored, err := c.paths(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for _, path := range ignored {
		_ = root.Symlink(filepath.Join(c.top, path), filepath.Clean(path)) // the ref may have its own, or no such folder
	}
	return err
}

// changedSince lists the files of the ref that have been edited or removed.
func (c checkout) changedSince(ctx context.Context) ([]string, error) {
	return c.paths(ctx, "diff", "-z", "--name-only", "--no-renames", "--diff-filter=DM", c.tree, "--")
}
