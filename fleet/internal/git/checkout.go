package git

import (
	"context"
	"fmt"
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
	// Head is nil if the file is in no working tree, if nothing has been committed, and if Err is set.
	Head *Commit
	// Err is why git could not tell.
	Err error

	file *config.File
	// options load an earlier version of the file as this one was.
	options config.Options
}

// Open reads the commit now, so that a later one cannot vouch for the file's text.
func Open(file *config.File, overrides []config.Override) *Checkout {
	c := &Checkout{file: file, options: config.Options{Overrides: overrides, Supplied: file.Supplied}}
	if file.Provision == nil || !c.exists() {
		return c
	}
	var line string
	line, c.Err = run(context.Background(), file.Dir, nil, "log", "-1", "--no-show-signature", "--ignore-missing", "--format=%H %ct", "HEAD", "--")
	var hash string
	var seconds int64
	if fields, _ := fmt.Sscan(line, &hash, &seconds); fields == 2 {
		c.Head = &Commit{Hash: hash, Time: time.Unix(seconds, 0)}
	}
	return c
}

// exists is false for a confined file too, since that has an FS.
func (c *Checkout) exists() bool { return c.file.FS == nil && inWorkingTree(c.file.Dir) }

// Dirty reports whether there are uncommitted changes, or nil if that cannot be told.
// git may take long, so ask only once there is something to record.
func (c *Checkout) Dirty(ctx context.Context, warn func(string)) *bool {
	if c.Err != nil {
		return nil
	} else if !c.exists() {
		return new(false)
	}
	status, err := run(ctx, c.file.Dir, []string{"GIT_OPTIONAL_LOCKS=0"}, "status", "--porcelain=v2", "--branch", "--untracked-files=normal")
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
