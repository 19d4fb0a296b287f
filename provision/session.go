package provision

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/sub/sub/internal/buffer"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/remote"
)

// session is a shell on a host that knows where the ledger is.
type session struct {
	*remote.Shell
	stateDir string
	loaded   map[*library]bool
}

func (e *Engine) connect(ctx context.Context, target remote.Target) (*session, error) {
	shell, err := e.options.Dialer.Open(ctx, target)
	if err != nil {
		return nil, err
	}
	if e.program.spec.Sudo {
		if err := shell.Elevate(); err != nil {
			shell.Close()
			return nil, err
		}
	}
	return &session{shell, e.program.spec.StateDir, map[*library]bool{}}, nil
}

// call spells a call of a shell function.
func call(function string, args ...any) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = fmt.Sprint(arg)
	}
	return function + " " + remote.Quote(words...)
}

// send makes a request that uses a library's functions.
func (s *session) send(functions *library, request string) error {
	preamble := ""
	if len(s.loaded) == 0 {
		preamble = ledgerLibrary.load(s.loaded) + call("open_ledger", s.stateDir) + "\n"
	}
	return s.Send(preamble + functions.load(s.loaded) + request)
}

// ask sends a request, and returns its reply and the end of what it printed.
func (s *session) ask(functions *library, request string) (remote.Reply, string, error) {
	if err := s.send(functions, request); err != nil {
		return nil, "", err
	}
	return s.hear()
}

func (s *session) hear() (remote.Reply, string, error) {
	body := buffer.NewTail(32 << 10)
	reply, err := s.Receive(body)
	return reply, body.String(), err
}

// ledgerLimit is far beyond 10,000 locks.
const ledgerLimit = 64 << 20

// hearAll returns the whole of what a request printed.
func (s *session) hearAll() (remote.Reply, string, error) {
	body := &buffer.Head{Size: ledgerLimit}
	reply, err := s.Receive(body)
	if err == nil && body.Overflowed() {
		err = &Problem{Fault: HostFault, Message: "the host's reply is longer than the limit of 64 MiB"}
	}
	return reply, string(body.Bytes()), err
}

// survey is a ledger, and what else a look at it showed.
type survey struct {
	*lockfile.Ledger
	litter bool // a dead runner has left staged files
}

func (s *session) survey() (survey, error) {
	for request := "survey glance"; ; {
		if err := s.send(ledgerLibrary, request); err != nil {
			return survey{}, err
		}
		_, index, err := s.hearAll()
		if err != nil {
			return survey{}, err
		}
		reply, contents, err := s.hearAll()
		if err != nil {
			return survey{}, err
		}
		yes := func(word int) bool { return reply.Word(word) == "1" }
		boot := strings.TrimSuffix(reply.Word(1), "-")
		switch {
		case reply.Word(0) != "surveyed" || reply.Number(2) < 0:
			return survey{}, unexpected(reply, contents)
		case boot == "":
			return survey{}, &Problem{Fault: HostFault, Message: "the host has no /proc/sys/kernel/random/boot_id: only Linux can be provisioned"}
		case yes(7): // a turn began meanwhile
			continue
		}
		turn, names, _ := strings.Cut(index, "\n==> <==\n")
		snapshot := lockfile.Snapshot{
			Boot: boot, LastTurn: reply.Number(2), TurnText: turn, TurnAlive: yes(3), MarkAlive: yes(4), HasLocks: yes(5),
		}
		snapshot.Files, snapshot.Unreadable = splitFiles(names, contents)
		if reply.Word(3) == "unread" {
			lines := snapshot.Files[fmt.Sprint("turns/", snapshot.LastTurn)]
			snapshot.TurnText += "\n" + lines
			if !strings.HasSuffix(lines, "\nclosed\n") {
				request = "survey" // its step may have outlived it
				continue
			}
		}
		if yes(3) { // locks come and go under a live turn
			snapshot.Unreadable = ""
		}
		if path := reply.Word(8); path != "" {
			snapshot.Unreadable = path
		}
		if snapshot.Unreadable != "" {
			snapshot.Unreadable = strings.TrimSuffix(s.stateDir+"/"+snapshot.Unreadable, "/.")
		}
		return survey{lockfile.Read(snapshot), yes(6)}, nil
	}
}

// splitFiles takes apart what tail printed. A file that was listed and is not
// there could not be read.
func splitFiles(names, contents string) (files map[string]string, unreadable string) {
	files = map[string]string{}
	for part := range strings.SplitSeq("\n"+contents, "\n==> ") {
		if name, text, ok := strings.Cut(part, " <==\n"); ok {
			files[name] = text
		}
	}
	listed := make(map[string]string, len(files))
	for name := range strings.SplitSeq(names, "\n") {
		if text, ok := files[name]; ok {
			listed[name] = text
		} else if lockfile.ValidName(strings.TrimPrefix(name, "locks/")) {
			unreadable = name
		}
	}
	return listed, unreadable
}

// logEnd returns the last lines of a step's log, or none if the host is lost.
func (s *session) logEnd(step string) string {
	if s.send(lookLibrary, call("log_end", step)) != nil {
		return ""
	}
	body := buffer.NewTail(16<<10 - 1) // one less than is sent, so that a cut line is noticed
	_, _ = s.Receive(body)
	return body.String()
}

// copyLog copies a step's log from offset to where it ended when first asked,
// and returns the new offset. It reports false if there is no such log.
func (s *session) copyLog(step string, offset int, to io.Writer) (int, bool, error) {
	for end := -1; end < 0 || offset < end; {
		request := call("log_from", step, offset, end)
		if s.loaded[turnLibrary] {
			request = "idle; " + request
		}
		if err := s.send(lookLibrary, request); err != nil {
			return offset, true, err
		}
		var piece bytes.Buffer
		reply, err := s.Receive(&piece)
		if err != nil || reply.Word(0) == "absent" {
			return offset, false, err
		} else if reply.Word(0) != "piece" {
			return offset, true, &Problem{Fault: NoAccess, Step: step, Message: "the log of " + step + " cannot be read"}
		}
		end = reply.Number(1)
		if piece.Len() == 0 {
			break
		}
		offset += piece.Len()
		if _, err := to.Write(piece.Bytes()); err != nil {
			return offset, true, err
		}
	}
	return offset, true, nil
}

func unexpected(reply remote.Reply, body string) error {
	return &Problem{Fault: HostFault, Message: fmt.Sprintf("the host's shell gave the unexpected reply %q", strings.Join(reply, " ")), Detail: body}
}

// troubleWith explains a write that the host could not make.
func troubleWith(what, said string) *Problem {
	for _, known := range []struct {
		words   string
		fault   Fault
		message string
	}{
		{"No space left", DiskFull, "the disk is full (no space left)"},
		{"uota exceeded", DiskFull, "the disk quota is full (no space left)"},
		{"Read-only file system", ReadOnlyDisk, "the file system is read-only"},
		{"Permission denied", NoAccess, "permission denied"},
	} {
		if strings.Contains(said, known.words) {
			return &Problem{Fault: known.fault, Message: "cannot write " + what + ": " + known.message}
		}
	}
	return &Problem{Fault: HostFault, Message: "cannot write " + what, Detail: said}
}
