package download

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	partialPrefix = ".sub-partial-"
	writeBuffer   = 128 << 10
	syncEvery     = 32 << 20
)

// BaseName returns the name that the copy of a path gets. It is empty if the path can only be a folder's.
func BaseName(path string) string {
	name := path[strings.LastIndexByte(path, '/')+1:]
	if name == "." || name == ".." || path == "~" {
		return ""
	}
	return name
}

// FolderName returns a host's name as one element of a path.
func FolderName(host string) string {
	if host == "." || host == ".." {
		return strings.Repeat("%2E", len(host))
	}
	return strings.ReplaceAll(host, "/", "%2F")
}

// Folder is where one host's files go. It is made when the first of them comes.
type Folder struct {
	path string
	root *os.Root
	made bool
}

// NewFolder returns a host's folder within dir, which must exist.
func NewFolder(dir, host string) *Folder { return &Folder{path: filepath.Join(dir, FolderName(host))} }

// Path returns where the copy of a host's path goes.
func (f *Folder) Path(path string) string { return filepath.Join(f.path, BaseName(path)) }

// Close removes the folder if it is new and nothing was kept in it.
func (f *Folder) Close() {
	if f.root != nil {
		_ = f.root.Close()
	}
	if f.made {
		_ = syscall.Rmdir(f.path) // which fails unless it is empty
	}
}

func (f *Folder) open() (err error) {
	if f.root != nil {
		return nil
	}
	if err = os.Mkdir(f.path, 0o700); err == nil {
		f.made = true
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	} else if info, err := os.Lstat(f.path); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a link or a file, not a folder", f.path)
	}
	if f.root, err = os.OpenRoot(f.path); err == nil {
		f.removeAbandoned()
	}
	return err
}

// removeAbandoned removes the partial files of processes that were killed. A live one holds a lock on its own.
func (f *Folder) removeAbandoned() {
	entries, _ := fs.ReadDir(f.root.FS(), ".") // what is missed now goes another time
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), partialPrefix) || !entry.Type().IsRegular() {
			continue
		}
		if file, err := f.root.OpenFile(entry.Name(), os.O_WRONLY, 0); err == nil {
			if tryLock(file) {
				_ = f.root.Remove(entry.Name())
			}
			_ = file.Close()
		}
	}
}

func tryLock(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}

// lacksRoom saves filling the disk with a file that cannot fit. Some file systems give no figures.
func (f *Folder) lacksRoom(size int64) bool {
	var disk syscall.Statfs_t
	return syscall.Statfs(f.path, &disk) == nil && disk.Blocks > 0 && float64(size) > float64(disk.Bfree)*float64(disk.Bsize)
}

// partial is a copy that does not have its name yet.
type partial struct {
	root   *os.Root
	name   string
	file   *os.File
	buffer *bufio.Writer
	// unsynced counts bytes since the last sync began, and synced, if not nil, gives its outcome.
	unsynced int
	synced   chan error
}

func (f *Folder) create(size int64) (*partial, error) {
	if err := f.open(); err != nil {
		return nil, localError(err)
	} else if f.lacksRoom(size) {
		return nil, ErrNoRoom
	}
	name := partialPrefix + rand.Text()
	file, err := f.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, localError(err)
	}
	tryLock(file) // where there are no locks, removeAbandoned gets none either
	return &partial{root: f.root, name: name, file: file, buffer: bufio.NewWriterSize(file, writeBuffer)}, nil
}

func (p *partial) Write(data []byte) (int, error) {
	n, err := p.buffer.Write(data)
	if p.unsynced += n; err == nil && p.unsynced >= syncEvery && (p.synced == nil || len(p.synced) > 0) {
		err = p.syncInBackground()
	}
	return n, localError(err)
}

// syncInBackground has the disk work while the file comes, so that the last sync is
// short. It returns the previous one's error, which the system reports only once.
func (p *partial) syncInBackground() error {
	err := p.awaitSync()
	synced := make(chan error, 1)
	p.unsynced, p.synced = 0, synced
	go func() { synced <- p.file.Sync() }()
	return err
}

func (p *partial) awaitSync() error {
	if p.synced == nil {
		return nil
	}
	return <-p.synced
}

// keepAs flushes first, so that a crash cannot put an empty file in place of an older copy.
func (p *partial) keepAs(name string) error {
	err := cmp.Or(p.buffer.Flush(), p.awaitSync())
	if err == nil {
		err = p.file.Sync()
	}
	if err != nil {
		return localError(err)
	}
	if info, err := p.root.Lstat(name); err == nil && info.IsDir() {
		return localError(errors.New("a folder has its name"))
	}
	return localError(p.root.Rename(p.name, name))
}

// discard only closes a file that was kept.
func (p *partial) discard() {
	_ = p.root.Remove(p.name)
	_ = p.file.Close()
}

// localError says that the fault is not the host's, and leaves out the partial file's random name.
func localError(err error) error {
	if err == nil {
		return nil
	} else if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return ErrNoRoom
	} else if cause, ok := errors.AsType[syscall.Errno](err); ok {
		err = cause
	}
	return fmt.Errorf("cannot write the copy on this machine: %w", err)
}
