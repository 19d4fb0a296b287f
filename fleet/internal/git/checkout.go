package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/sub/sub/fleet/internal/config"
)

// Commit is one that a checkout is at.
type Commit struct {
	Hash string
	Time time.Time
}

// Checkout is the working tree that a file was loaded from.
type Checkout struct {
	// Head is nil if the file is in no working tree, if nothing has been committed, if
	// git is not installed, and if Err is set.
	Head *Commit
	// Err is why git could not tell. It says what to type.
	Err error

	file *config.File
	// options load an earlier version of the file as this one was.
	options config.Options
	// path is where the working tree has the file, and top its top, or "". Both are real.
	path, top string
}

// Open reads the commit now, so that a later one cannot vouch for the file's text.
func Open(file *config.File, overrides []config.Override) *Checkout {
	c := &Checkout{file: file, options: config.Options{Overrides: overrides, Supplied: file.Supplied}}
	if file.Provision == nil || file.FS != nil { // which a confined file has too
		return c
	}
	ctx := context.Background()
	c.path = pathInTree(ctx, file)
	if c.top = topOf(c.dir()); c.top == "" || !installed() {
		return c
	}
	if c.Head, c.Err = readHead(ctx, c.dir()); c.Err != nil && c.dir() != c.top {
		// git does not look beyond a mount point or GIT_CEILING_DIRECTORIES.
		if _, err := readHead(ctx, c.top); err == nil {
			c.top, c.Err = "", nil
		}
	}
	c.Err = c.explain(c.Err)
	return c
}

// pathInTree follows a file that is a link, unless git tracks the link itself.
func pathInTree(ctx context.Context, file *config.File) string {
	dir, name := realPath(file.Dir), filepath.Base(file.Path)
	given := filepath.Join(dir, name)
	target := realPath(given)
	if target == given || topOf(filepath.Dir(target)) == "" {
		return given
	} else if topOf(dir) != "" {
		// After an error, it is this repository's failure that Open reports.
		if listed, err := run(ctx, dir, nil, "ls-files", "--", ":(literal)"+name); listed != "" || err != nil {
			return given
		}
	}
	return target
}

// readHead returns nil if nothing has been committed.
func readHead(ctx context.Context, dir string) (*Commit, error) {
	head, err := readCommit(ctx, dir, "HEAD")
	if err != nil && isUnborn(ctx, dir) {
		err = nil
	}
	return head, err
}

func readCommit(ctx context.Context, dir, revision string) (*Commit, error) {
	line, err := run(ctx, dir, nil, "log", "-1", "--no-show-signature", "--format=%H %ct", revision, "--")
	if err != nil {
		return nil, err
	}
	var hash string
	var seconds int64
	if _, err := fmt.Sscan(line, &hash, &seconds); err != nil {
		return nil, fmt.Errorf("git log printed %.80q", line)
	}
	return &Commit{Hash: hash, Time: time.Unix(seconds, 0)}, nil
}

// isUnborn tells a branch without a commit from one whose ref or commit is damaged.
func isUnborn(ctx context.Context, dir string) bool {
	if _, err := run(ctx, dir, nil, "symbolic-ref", "HEAD"); err != nil {
		return false
	}
	_, err := run(ctx, dir, nil, "rev-parse", "--quiet", "--verify", "HEAD")
	return saysNo(err)
}

// dir is the file's folder in the working tree.
func (c *Checkout) dir() string { return filepath.Dir(c.path) }

// explain adds to a failure of git why it matters, and what to type.
func (c *Checkout) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	cure := (&repository{top: c.top}).cureFor(err)
	return fmt.Errorf("git cannot read the checkout in %s, so sub cannot tell whether it is stale: %w\n%s", c.top, err, cure)
}

// LacksGit reports whether the file is in a working tree that there is no git to read.
func (c *Checkout) LacksGit() bool { return c.top != "" && !installed() }

// Dirty reports whether there are uncommitted changes, or nil if that cannot be told.
// git may take long, so ask only once there is something to record.
func (c *Checkout) Dirty(ctx context.Context, warn func(string)) *bool {
	if c.Err != nil || c.LacksGit() {
		return nil
	} else if c.top == "" {
		return new(false)
	}
	status, err := run(ctx, c.dir(), []string{"GIT_OPTIONAL_LOCKS=0"}, "status", "--porcelain=v2", "--branch", "--untracked-files=normal")
	if err != nil {
		if ctx.Err() == nil {
			warn("whether the checkout has uncommitted changes is not recorded: " + err.Error())
		}
		return nil
	}
	if c.Head != nil && !strings.Contains(status, "# branch.oid "+c.Head.Hash) {
		return nil // a commit that was made since Load must not vouch for what was loaded
	}
	for line := range strings.Lines(status) {
		if !strings.HasPrefix(line, "#") {
			return new(true)
		}
	}
	return new(false)
}
