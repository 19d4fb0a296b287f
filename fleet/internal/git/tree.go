package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// tree is that of a git ref, written out beside the working tree.
type tree struct {
	hash   string
	top    string // of the working tree
	root   string // where it was written
	prefix string // the file's folder, within both
}

// writeTree writes the tree of a ref into scratch. The repository, its index and
// its working tree are left alone.
func writeTree(ctx context.Context, dir, ref, scratch string) (c tree, err error) {
	if c.hash, err = run(ctx, dir, nil, "rev-parse", "--verify", "--end-of-options", ref+"^{tree}"); err != nil {
		return c, err
	}
	places, err := run(ctx, dir, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	if err != nil {
		return c, err
	}
	c.top, c.prefix, _ = strings.Cut(places, "\n")
	c.root = filepath.Join(scratch, "tree")
	if err := os.Mkdir(c.root, 0o700); err != nil {
		return c, err
	}
	index := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	if _, err := run(ctx, c.top, index, "read-tree", c.hash); err != nil {
		return c, err
	}
	_, err = run(ctx, c.top, index, "checkout-index", "--all", "--prefix="+c.root+"/")
	return c, err
}

func (c tree) paths(ctx context.Context, args ...string) ([]string, error) {
	list, err := run(ctx, c.top, nil, args...)
	return strings.FieldsFunc(list, func(r rune) bool { return r == 0 }), err
}

// borrowIgnored links to what git has no history of, such as built artefacts.
func (c tree) borrowIgnored(ctx context.Context) error {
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
func (c tree) changedSince(ctx context.Context) ([]string, error) {
	return c.paths(ctx, "diff", "-z", "--name-only", "--no-renames", "--diff-filter=DM", c.hash, "--")
}
