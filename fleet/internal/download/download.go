// Package download copies files from a host to this machine. A copy gets its
// name only once it is whole, verified and on the disk, and no host has a say in that name.
package download

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/internal/minify"
	"github.com/sub/sub/remote"
)

//go:embed send.sh
var sendSource string

// The reasons for which a file is not copied.
var (
	ErrDenied   = errors.New("the account may not read it")
	ErrFolder   = errors.New("it is a folder")
	ErrChanged  = errors.New("it changed while it was read")
	ErrVolatile = errors.New("two readings of it differ, as they do for many files in /proc")
	ErrNoRoom   = errors.New("the disk of this machine is too full for it")

	errGarbled = errors.New("the host's answer makes no sense")
)

var refusals = map[string]error{
	"denied": ErrDenied, "folder": ErrFolder,
	"missing":  errors.New("there is no such file"),
	"dangling": errors.New("it is a link that leads to no file"),
	"special":  errors.New("it is a FIFO, a socket or a device, not a file"),
	"endless":  errors.New("reading it did not end in 5s"),
	"failed":   errors.New("the host could not read it"),
}

const (
	// unsizedLimit bounds a file whose size the host cannot tell beforehand.
	unsizedLimit = 256 << 20
	unknownSize  = -1
	complaintMax = 4 << 10
	// blockSize is what send.sh reads at a time.
	blockSize = 128 << 10
)

// The states of a file in which its copy is kept.
const steady, grown = "steady", "grown"

// Source is a host's shell, from which files are copied one after another.
type Source struct {
	shell *remote.Shell
	// midFile is set while the rest of a file's replies have not been read.
	midFile bool
}

// NewSource takes over a shell.
func NewSource(shell *remote.Shell) (*Source, error) {
	return &Source{shell: shell}, shell.Send(minify.Shell(sendSource))
}

// Spent reports whether a copy was given up halfway, so that the next needs a new Source.
func (s *Source) Spent() bool { return s.midFile }

// Close drops the connection.
func (s *Source) Close() { s.shell.Close() }

// Copied describes a copy.
type Copied struct {
	Size int64
	// Growing is whether it is only the beginning of a file that was being added to.
	Growing bool
}

// Copy copies the file at path into a folder, under BaseName(path).
// It tells progress how many bytes have come, and of how many; that is negative if unknown.
func (s *Source) Copy(path string, to *Folder, progress func(done, size int64)) (Copied, error) {
	s.midFile = true
	size, sum, err := s.begin(path)
	if err != nil {
		return Copied{}, err
	}
	file, err := to.create(size)
	if err != nil {
		return Copied{}, err
	}
	defer file.discard()
	body := &meter{to: io.MultiWriter(file, sum), size: size, progress: progress}
	if _, err := s.shell.Receive(body); err != nil {
		return Copied{}, err
	}
	hostSum, state, err := s.end(path, body.done)
	if err != nil {
		return Copied{}, err
	}
	s.midFile = false
	switch same := hostSum == sum.String(); {
	case state != steady && state != grown, size != unknownSize && (!same || body.done != size), state == grown && !same:
		return Copied{}, ErrChanged
	case !same:
		return Copied{}, ErrVolatile
	}
	return Copied{body.done, state == grown}, file.keepAs(BaseName(path))
}

// end returns the host's own sum of as much of the file as has come, and what has become of the file.
func (s *Source) end(path string, received int64) (sum, state string, err error) {
	if sum, state, err = s.expect("end"); err != nil || state != grown {
		return sum, state, err
	} else if err := s.shell.Send(fmt.Sprintf("sum_beginning %s %d </dev/null", shellWord(path), received)); err != nil {
		return "", "", err
	}
	return s.expect("end")
}

func (s *Source) begin(path string) (size int64, sum checksum, err error) {
	if err := s.shell.Send("send_file " + shellWord(path) + " </dev/null"); err != nil {
		return 0, nil, err
	}
	sizeText, method, err := s.expect("begin")
	if err != nil {
		return 0, nil, err
	}
	if sizeText == "unknown" {
		return unknownSize, newChecksum(method), nil
	}
	if size, err = strconv.ParseInt(sizeText, 10, 64); err != nil || size < 0 {
		return 0, nil, errGarbled
	}
	return size, newChecksum(method), nil
}

// expect returns the two words that follow a reply's name, or the refusal that came in its place.
func (s *Source) expect(name string) (first, second string, err error) {
	complaint := buffer.NewTail(complaintMax)
	reply, err := s.shell.Receive(complaint)
	switch {
	case err != nil:
		return "", "", err
	case reply.Word(0) == name:
		return reply.Word(1), reply.Word(2), nil
	case reply.Word(0) != "refused":
		return "", "", errGarbled
	}
	s.midFile = false
	err = cmp.Or(refusals[reply.Word(1)], errGarbled)
	if said := complaint.String(); said != "" {
		err = fmt.Errorf("%w\n%s", err, said)
	}
	return "", "", err
}

// shellWord quotes a path so that no utility takes it for a flag.
func shellWord(path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return `"$HOME"/` + remote.Quote(rest)
	} else if !strings.HasPrefix(path, "/") {
		path = "./" + path
	}
	return remote.Quote(path)
}

// meter counts a file's bytes, and drops those beyond the size that was announced.
type meter struct {
	to                  io.Writer
	done, size, surplus int64
	progress            func(done, size int64)
}

func (m *meter) Write(p []byte) (int, error) {
	kept := int64(len(p))
	if m.size != unknownSize {
		kept = min(kept, m.size-m.done)
	}
	m.done, m.surplus = m.done+kept, m.surplus+int64(len(p))-kept
	switch {
	case m.size == unknownSize && m.done > unsizedLimit:
		return 0, fmt.Errorf("it has no size, and holds more than the limit of %d MiB for such a file", unsizedLimit>>20)
	case m.surplus > blockSize:
		return 0, ErrChanged
	}
	m.progress(m.done, m.size)
	_, err := m.to.Write(p[:kept])
	return len(p), err
}
