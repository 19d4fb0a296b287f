package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// Folder holds an operator's or a host's files. Every name is taken to be
// under Dir, also one that starts with a slash.
type Folder struct {
	Dir string
	t   testing.TB
}

// FolderAt returns the folder at a path.
func FolderAt(t testing.TB, dir string) Folder { return Folder{Dir: dir, t: t} }

// Path returns where a file is on this machine.
func (f Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// Write makes a file, and the folders above it, and returns its path.
func (f Folder) Write(name, text string) string {
	f.t.Helper()
	return lab.Write(f.t, f.Path(name), text)
}

// Touch makes or empties files.
func (f Folder) Touch(names ...string) {
	f.t.Helper()
	for _, name := range names {
		f.Write(name, "")
	}
}

// Edit replaces the first occurrence of a text, which must be there.
func (f Folder) Edit(name, from, to string) {
	f.t.Helper()
	text := f.Read(name)
	require.Contains(f.t, text, from)
	f.Write(name, strings.Replace(text, from, to, 1))
}

// Remove removes a file or a whole folder, which must be there.
func (f Folder) Remove(name string) {
	f.t.Helper()
	require.True(f.t, f.Has(name), "there is no %s to remove", name)
	require.NoError(f.t, os.RemoveAll(f.Path(name)))
}

// Has reports whether there is a file, folder or link of that name.
func (f Folder) Has(name string) bool {
	_, err := os.Lstat(f.Path(name))
	return err == nil
}

// Read returns a file's text, or "" if it is not there.
func (f Folder) Read(name string) string {
	f.t.Helper()
	text, err := os.ReadFile(f.Path(name))
	f.requireReadOrMissing(err)
	return string(text)
}

// Words returns a file's words, with one space between them.
func (f Folder) Words(name string) string {
	f.t.Helper()
	return strings.Join(strings.Fields(f.Read(name)), " ")
}

// List returns the sorted names in a folder, or none if it is not there.
func (f Folder) List(name string) (names []string) {
	f.t.Helper()
	entries, err := os.ReadDir(f.Path(name))
	f.requireReadOrMissing(err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (f Folder) requireReadOrMissing(err error) {
	f.t.Helper()
	if !os.IsNotExist(err) {
		require.NoError(f.t, err)
	}
}

// AwaitFile waits until a file is there.
func (f Folder) AwaitFile(name string) {
	f.t.Helper()
	Await(f.t, "the file "+name, func() bool { return f.Has(name) })
}

// AwaitText waits until a file contains a text.
func (f Folder) AwaitText(name, text string) {
	f.t.Helper()
	if !eventually(func() bool { return strings.Contains(f.Read(name), text) }) {
		require.Contains(f.t, f.Read(name), text, "still waiting for %s", name)
	}
}
