package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Past is the files of a commit, written out in a temporary folder. Close it.
type Past struct {
	*Commit
	tree    tree
	scratch string
}

// OpenPast writes out a ref of the repository that dir is in, with its submodules. What git ignores is borrowed from the working tree.
func OpenPast(ctx context.Context, dir, ref string) (_ *Past, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	} else if topOf(realPath(dir)) == "" {
		return nil, fmt.Errorf("%s is in no git checkout", dir)
	}
	hash, err := run(ctx, dir, nil, "rev-parse", "--quiet", "--verify", "--end-of-options", ref+"^{commit}")
	if saysNo(err) {
		return nil, errors.New("git knows no such commit here; a shallow clone needs: git fetch --unshallow")
	} else if err != nil {
		return nil, err
	}
	p := new(Past)
	if p.Commit, err = readCommit(ctx, dir, hash); err != nil {
		return nil, err
	} else if p.scratch, err = os.MkdirTemp("", "sub"); err != nil {
		return nil, err
	}
	p.scratch = realPath(p.scratch)
	if p.tree, err = writeWhole(ctx, dir, p.Hash, p.scratch); err == nil {
		err = filepath.WalkDir(p.tree.root, openToAll)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func writeWhole(ctx context.Context, dir, commit, scratch string) (tree, error) {
	written, err := writeTree(ctx, dir, commit, scratch)
	if err != nil {
		return written, err
	}
	entries, err := written.paths(ctx, "ls-tree", "-rz", written.hash)
	if err != nil {
		return written, err
	}
	for _, entry := range entries {
		switch about, name, _ := strings.Cut(entry, "\t"); {
		case strings.HasPrefix(about, "160000 commit "):
			err = written.addSubmodule(ctx, name, strings.Fields(about)[2], scratch)
		case strings.HasPrefix(about, "120000 blob "):
			err = written.keepWithin(filepath.Join(written.root, name))
		}
		if err != nil {
			return written, err
		}
	}
	return written, written.borrowIgnored(ctx)
}

// keepWithin has a link that names the working tree lead to the commit's file, and not to today's.
func (c tree) keepWithin(link string) error {
	target, _ := os.Readlink(link) // git may be set to write links as plain files
	name, inside := below(realPath(c.top), filepath.Join(realPath(filepath.Dir(target)), filepath.Base(target)))
	if !filepath.IsAbs(target) || !inside {
		return nil
	}
	relative, err := filepath.Rel(filepath.Dir(link), filepath.Join(c.root, name))
	return errors.Join(err, os.Remove(link), os.Symlink(relative, link))
}

// addSubmodule removes the folder of one that is not checked out, so that a step which needs it fails, and sends no empty folder.
func (c tree) addSubmodule(ctx context.Context, name, commit, scratch string) error {
	if err := os.Remove(filepath.Join(c.root, name)); err != nil || !isTop(filepath.Join(c.top, name)) {
		return err
	}
	scratch, err := os.MkdirTemp(scratch, "submodule")
	if err != nil {
		return err
	}
	module, err := writeWhole(ctx, filepath.Join(c.top, name), commit, scratch)
	if err != nil {
		return fmt.Errorf("the submodule %s: %w\nto get its commit %.12s, run: %s fetch", name, err, commit, (&repository{top: filepath.Join(c.top, name)}).command())
	}
	return os.Rename(module.root, filepath.Join(c.root, name))
}

// openToAll undoes the umask. A file that git tracks is never a private source, and there is no git here to say so.
func openToAll(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.Type() == fs.ModeSymlink {
		return err
	}
	info, err := entry.Info()
	if err != nil {
		return err
	} else if info.Mode()&0o100 != 0 {
		return os.Chmod(path, 0o755)
	}
	return os.Chmod(path, 0o644)
}

// then returns where the commit has a file of the working tree, if it does.
func (p *Past) then(path string) (string, bool) {
	absolute, _ := filepath.Abs(path) // the file has been read by that path
	name, inside := below(realPath(p.tree.top), filepath.Join(realPath(filepath.Dir(absolute)), filepath.Base(path)))
	return filepath.Join(p.tree.root, name), inside && exists(p.tree.root, name)
}

// Now returns the path in the working tree for a real one among the commit's files. It leaves any other alone.
func (p *Past) Now(path string) string {
	if name, inside := below(p.tree.root, path); inside {
		return filepath.Join(realPath(p.tree.top), name)
	}
	return path
}

// Respell has a message name the commit's files as git does, such as main:roles/web.toml.
func (p *Past) Respell(text, ref string) string {
	return strings.ReplaceAll(text, p.tree.root+"/", ref+":")
}

// Close removes the files.
func (p *Past) Close() { _ = os.RemoveAll(p.scratch) }

// Existing returns where the commit has files of the working tree, and leaves out those that it lacks.
func (p *Past) Existing(paths []string) (found []string) {
	for _, path := range paths {
		if then, exists := p.then(path); exists {
			found = append(found, then)
		}
	}
	return found
}
