package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
)

// Empty is an FS without files.
type Empty struct{}

// Open always fails.
func (Empty) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// Root is a folder that no link leads out of. Unlike an os.Root, it needs no closing.
type Root string

// Open implements fs.FS.
func (dir Root) Open(name string) (fs.File, error) { return os.OpenInRoot(string(dir), name) }

// Stat implements fs.StatFS.
func (dir Root) Stat(name string) (fs.FileInfo, error) {
	root, err := os.OpenRoot(string(dir))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(name)
}

var errLink = errors.New("it is reached through a link, which a confined file may not follow")

// Linkless follows no links, since an FS such as os.DirFS lets them lead anywhere.
func Linkless(files fs.FS) fs.FS { return linklessFS{files} }

type linklessFS struct{ files fs.FS }

func (l linklessFS) Open(name string) (fs.File, error) {
	for part := name; part != "." && fs.ValidPath(part); part = path.Dir(part) {
		if info, err := fs.Lstat(l.files, part); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, &fs.PathError{Op: "open", Path: name, Err: errLink}
		}
	}
	return l.files.Open(name)
}
