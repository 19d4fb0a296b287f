// Package stdin finds out whether standard input was meant for a command, and reads it.
package stdin

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// writerGrace is how long the other end of a pipe has to write. After that it counts
// as idle, like the pipe that ssh or a CI runner leaves open.
const writerGrace = 250 * time.Millisecond

// Unread reports whether the file holds data that nobody has begun to read. It takes none of it.
// A terminal holds none, and a file that is partly read belongs to a loop around this process.
func Unread(file *os.File) bool {
	info, err := file.Stat()
	switch {
	case err != nil:
		return false
	case info.Mode().IsRegular():
		offset, err := file.Seek(0, io.SeekCurrent)
		return err == nil && offset == 0 && info.Size() > 0
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0:
		return holdsBytes(int(file.Fd()))
	}
	return false
}

func holdsBytes(descriptor int) bool {
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}, int(writerGrace.Milliseconds()))
		if !errors.Is(err, unix.EINTR) {
			break
		}
	}
	count, err := unix.IoctlGetInt(descriptor, countWaitingBytes)
	return err == nil && count != 0
}

var errStopped = errors.New("interrupted")

// Until returns a reader of the source that fails once stop is closed, even while the source blocks.
func Until(stop <-chan struct{}, source io.Reader) io.Reader {
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(writer, source)
		writer.CloseWithError(err)
	}()
	go func() {
		<-stop
		writer.CloseWithError(errStopped)
	}()
	return reader
}
