package config

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Reach is how much of the operator's machine a key can touch. Its zero value
// does not say, and counts as the worst.
type Reach int

// The reaches.
const (
	HostsOnly Reach = iota + 1 // nothing of it
	OwnFolder                  // a file, which confinement keeps within the file's folder
	Machine                    // its commands, environment, keys or ssh config
)

func (c *checker) permits(reach Reach, at Position, what string) bool {
	if !c.confined || reach == HostsOnly || reach == OwnFolder {
		return true
	}
	c.mistakes.add(at, "%s cannot be used in a confined file, since it reaches the machine that sub runs on", what)
	return false
}

// tree returns what holds the files that a file names, or nil if the whole disk does.
func (o Options) tree(file string) (fs.FS, error) {
	switch {
	case o.FS != nil && o.Confined:
		return fs.Sub(linklessFS{o.FS}, path.Dir(file))
	case o.FS != nil:
		return fs.Sub(o.FS, path.Dir(file))
	case o.Confined && o.Values != nil: // values have no folder of their own
		return emptyFS{}, nil
	case o.Confined:
		dir, err := filepath.Abs(filepath.Dir(file))
		return rootFS(dir), err
	}
	return nil, nil //nolint:nilnil // the whole disk
}

type emptyFS struct{}

func (emptyFS) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// rootFS is a folder that no link leads out of. Unlike an os.Root, it needs no closing.
type rootFS string

func (dir rootFS) Open(name string) (fs.File, error) { return os.OpenInRoot(string(dir), name) }

func (dir rootFS) Stat(name string) (fs.FileInfo, error) {
	root, err := os.OpenRoot(string(dir))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(name)
}

var errLink = errors.New("it is reached through a link, which a confined file may not follow")

// linklessFS follows no links, since an FS such as os.DirFS lets them lead anywhere.
type linklessFS struct{ files fs.FS }

func (l linklessFS) Open(name string) (fs.File, error) {
	for part := name; part != "." && fs.ValidPath(part); part = path.Dir(part) {
		if info, err := fs.Lstat(l.files, part); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, &fs.PathError{Op: "open", Path: name, Err: errLink}
		}
	}
	return l.files.Open(name)
}
