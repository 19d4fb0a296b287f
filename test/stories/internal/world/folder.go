package world

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is a host's home, or the operator's folder.
type Folder string

// Path returns where one of its files is on this machine.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Read returns a file's text, which is empty if it is missing.
func (f Folder) Read(name string) string {
	text, _ := os.ReadFile(f.Path(name))
	return string(text)
}

// Write fills a file. One that is new gets that mode, and its folders.
func (f Folder) Write(name, text string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(f.Path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(f.Path(name), []byte(text), mode)
}

// Remove removes a file, if it exists.
func (f Folder) Remove(name string) error {
	if err := os.Remove(f.Path(name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// File is a plain file, as it was at one moment.
type File struct {
	Text string
	Mode fs.FileMode
	// Public is whether every account that may enter the Folder may read it.
	Public bool
}

// Snapshot holds plain files by their paths within a Folder.
type Snapshot map[string]File

// Snapshot reads every plain file, and follows no link. It passes over what vanishes meanwhile.
func (f Folder) Snapshot() Snapshot {
	files := Snapshot{}
	f.scan("", true, files)
	return files
}

func (f Folder) scan(prefix string, public bool, into Snapshot) {
	entries, _ := os.ReadDir(f.Path(prefix))
	for _, entry := range entries {
		name := prefix + entry.Name()
		switch info, err := entry.Info(); {
		case err != nil:
		case info.IsDir():
			f.scan(name+"/", public && info.Mode()&0o001 != 0, into)
		case info.Mode().IsRegular():
			into[name] = File{Text: f.Read(name), Mode: info.Mode(), Public: public && info.Mode()&0o004 != 0}
		}
	}
}
