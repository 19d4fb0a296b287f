package git

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/inventory"
)

// snapshot is the files that git tracks, in the working tree or at one commit. It finds them
// by the paths that lead to them on this machine, through links and from outside too.
type snapshot struct {
	// top is the working tree's, and root is where this version's files are. Both are real.
	top, root string
	// tracked is for the working tree, which holds other files too. It has folders as well.
	tracked map[string]bool
}

// locate returns the real path at which this version has a file or a folder, if it does.
func (s snapshot) locate(path string) (string, bool) {
	if name, inside := below(s.top, path); inside && s.root != s.top { // the commit's own links go first
		if found := realPath(filepath.Join(s.root, name)); s.holds(found) {
			return found, true
		}
	}
	name, inside := below(s.top, realPath(path))
	found := realPath(filepath.Join(s.root, name))
	return found, inside && s.holds(found)
}

func (s snapshot) holds(path string) bool {
	name, inside := below(s.root, path)
	return inside && exists(path, "") && (s.root != s.top || s.tracked[name])
}

// reaches reports whether a path below root leads to a file or a folder of this version, and would
// in any clone: each link on the way is tracked and relative.
func (s snapshot) reaches(path string) bool {
	for range mostLinks {
		link := firstLink(s.root, path)
		if link == "" {
			return s.holds(path)
		}
		target, err := os.Readlink(link)
		if err != nil || filepath.IsAbs(target) || !s.holds(link) {
			return false
		}
		path = filepath.Join(filepath.Dir(link), target, strings.TrimPrefix(path, link))
	}
	return false
}

// mostLinks ends a loop of links.
const mostLinks = 40

// firstLink returns the first link on the way from a folder to a path in it, or "".
func firstLink(dir, path string) (link string) {
	for ; len(path) > len(dir); path = filepath.Dir(path) {
		if isLink(path) {
			link = path
		}
	}
	return link
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == fs.ModeSymlink
}

// removeDeadLinks is for a commit's files. A folder cannot be summed while it has a link to what git lacks.
func (s snapshot) removeDeadLinks() {
	_ = filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error { // it returns no error
		if err == nil && entry.Type() == fs.ModeSymlink {
			if _, err := os.Stat(path); err != nil {
				_ = os.Remove(path)
			}
		}
		return nil
	})
}

// filesFrom finds the files that are named from a folder.
func (s snapshot) filesFrom(dir string) inventory.Files {
	return func(name string) map[string]string {
		files := map[string]string{}
		s.walk(pathFrom(dir, name), ".", nil, files)
		return files
	}
}

// walk is given the folders above, to notice a link that leads back up.
func (s snapshot) walk(start, name string, above []string, files map[string]string) {
	path, found := s.locate(filepath.Join(start, name))
	if !found || slices.Contains(above, path) {
		return
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		files[name] = path
		return
	}
	entries, _ := os.ReadDir(path) // whoever needs the files reports it
	for _, entry := range entries {
		s.walk(start, filepath.Join(name, entry.Name()), append(above, path), files)
	}
}
