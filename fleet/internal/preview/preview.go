// Package preview writes the files that a host would get into a folder on this machine.
package preview

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/download"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision"
)

// Host is one host's folder, and its files.
type Host struct {
	Name   string `json:"name"`
	Folder string `json:"folder"`
	Files  []File `json:"files"`
	// Others are the files in the folder that were not written this time.
	Others []string `json:"others,omitempty"`
}

// File is one that a host would get.
type File struct {
	Dest string `json:"dest"`
	Step string `json:"step"`
	Mode string `json:"mode"`
	// Local is where it was written. It is empty if its step has a let that reads a fact.
	Local string `json:"local"`
	// Uncertain is whether only the host can tell if its step runs there.
	Uncertain bool `json:"uncertain,omitempty"`
	// Otherwise names the earlier steps whose file it may then have instead.
	Otherwise []string `json:"otherwise,omitempty"`
}

// Write puts what is left after the last step into the host's folder within dir. What templates
// have made goes through hide. It follows no link out of that folder.
func Write(dir, host string, steps []provision.Preview, hide func(string) string) (Host, error) {
	written := Host{Name: host, Folder: filepath.Join(dir, download.FolderName(host)), Files: []File{}}
	root, err := openFolder(dir, download.FolderName(host))
	if err != nil {
		return written, err
	}
	defer root.Close()
	names := map[string]bool{}
	for _, each := range outcomes(steps) {
		file := File{Dest: hide(each.Dest), Step: each.Step, Mode: fmt.Sprintf("%04o", each.Mode), Uncertain: each.Doubtful, Otherwise: each.otherwise}
		if each.Open != nil {
			name := localName(file.Dest)
			if err := write(root, name, each.Preview, hide); err != nil {
				return written, err
			}
			file.Local, names[name] = filepath.Join(written.Folder, name), true
		}
		written.Files = append(written.Files, file)
	}
	return written, fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !names[name] {
			written.Others = append(written.Others, filepath.Join(written.Folder, name))
		}
		return err
	})
}

func openFolder(dir, name string) (*os.Root, error) {
	if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
		return nil, err
	}
	outer, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer outer.Close()
	return outer.OpenRoot(name)
}

// outcome is what is at a path after the steps.
type outcome struct {
	provision.Preview
	// otherwise names the earlier steps whose file may be there instead.
	otherwise []string
}

func outcomes(steps []provision.Preview) (all []outcome) {
	for _, same := range lists.GroupBy(steps, func(each provision.Preview) string { return localName(each.Dest) }) {
		var last *outcome
		for _, each := range same.Items {
			next := &outcome{Preview: each}
			switch {
			case each.Absent && each.Doubtful:
				continue
			case each.Absent:
				next = nil
			case last != nil && each.Doubtful:
				next.otherwise = append(slices.Clip(last.otherwise), last.Step)
			}
			if last != nil && each.KeepsMode && !last.Doubtful {
				next.Mode = last.Mode | each.Mode&0o111&(last.Mode>>2)
			}
			last = next
		}
		if last != nil {
			all = append(all, *last)
		}
	}
	return all
}

// localName has the account's home as the folder ~.
func localName(dest string) string {
	if path.IsAbs(dest) {
		return path.Clean(dest)[1:]
	}
	name := path.Clean(strings.TrimPrefix(dest, "~/"))
	inHome := name
	for strings.HasPrefix(inHome, "../") {
		inHome = inHome[len("../"):]
	}
	return "~/" + strings.Repeat("%2E%2E/", (len(name)-len(inHome))/len("../")) + inHome
}

func write(root *os.Root, name string, file provision.Preview, hide func(string) string) error {
	source, err := file.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	var content io.Reader = source
	if file.Template {
		text, _ := io.ReadAll(source) // it is in memory
		content = strings.NewReader(hide(string(text)))
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	} else if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, content)
	return errors.Join(err, target.Chmod(fs.FileMode(file.Mode).Perm()|0o400), target.Close())
}
