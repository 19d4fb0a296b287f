// Package folder opens the local files that a sub.toml names.
package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// ErrOutside is the cause of an error for a name that leads out of a Folder's FS.
var ErrOutside = errors.New("it leads outside of the file's own folder")

// Folder is where relative names start. Its errors are of type *fs.PathError.
type Folder struct {
	// Dir is a folder of this machine. Names may leave it, be absolute, or start with ~/.
	Dir string
	// FS, if set, is read in place of Dir, and no name may leave it.
	FS fs.FS
}

// Open opens a file for reading.
func (f Folder) Open(name string) (fs.File, error) {
	return either(f, name, func(path string) (fs.File, error) { return os.Open(path) }, fs.FS.Open)
}

// Stat describes a file, following links.
func (f Folder) Stat(name string) (fs.FileInfo, error) { return either(f, name, os.Stat, fs.Stat) }

// ReadDir lists a folder, sorted by name.
func (f Folder) ReadDir(name string) ([]fs.DirEntry, error) {
	return either(f, name, os.ReadDir, fs.ReadDir)
}

// Path returns where a name leads on this machine, for a program that is to open it.
func (f Folder) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.Dir, name)
}

// Join is path.Join that neither loses nor makes a leading ~/, which stands for the home folder.
func Join(dir, name string) string {
	if rest, inHome := strings.CutPrefix(dir, "~/"); inHome {
		return "~/" + path.Join(rest, name)
	} else if name = path.Join(dir, name); strings.HasPrefix(name, "~/") {
		return "./" + name
	}
	return name
}

func either[Result any](f Folder, name string, onDisk func(string) (Result, error), inFS func(fs.FS, string) (Result, error)) (Result, error) {
	if f.FS == nil {
		return onDisk(f.Path(name))
	}
	if clean := path.Clean(name); fs.ValidPath(clean) && !strings.HasPrefix(name, "~/") {
		return inFS(f.FS, clean)
	}
	var none Result
	return none, &fs.PathError{Op: "open", Path: name, Err: ErrOutside}
}
