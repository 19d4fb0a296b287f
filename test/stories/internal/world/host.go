package world

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/test/stories/internal/site"
)

// CutFile is made by a step that wants its host's next reply to be lost, with the connection.
// If it is not empty, the host then stays down.
const CutFile = "story/cut"

// Host is an in-process host behind a gate. Its Folder is its home.
type Host struct {
	Name string
	Folder

	server *sshtest.Host
	gate   *gate
}

// Wipe leaves the host with only what every host starts with.
func (h *Host) Wipe() error {
	return errors.Join(
		os.RemoveAll(string(h.Folder)), os.Mkdir(string(h.Folder), 0o700),
		h.Write(site.JournalFile, "", 0o600), h.Write(site.JoinKeyFile, site.JoinKey(h.Name).Value+"\n", 0o600),
		os.Mkdir(h.Path("out"), 0o755), os.Mkdir(h.Path(site.ManagedFolder), 0o755), os.Symlink(site.ManagedFolder, h.Path(site.ManagedLink)),
	)
}

// JournalTime returns when a step last wrote to the journal.
func (h *Host) JournalTime() time.Time {
	info, err := os.Stat(h.Path(site.JournalFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Logins counts the logins so far.
func (h *Host) Logins() int { return h.server.Logins() }

// Down is whether the host refuses connections.
func (h *Host) Down() bool { return h.gate.closed() }

// GoDown drops the host's connections, and refuses new ones.
func (h *Host) GoDown() { h.gate.close() }

// ComeBack undoes GoDown.
func (h *Host) ComeBack() error { return h.gate.open() }

// CutAfter drops a connection once the operator has sent that many more packets,
// so that a request arrives and its reply is lost. 0 cancels that.
func (h *Host) CutAfter(packets int) { h.gate.fuse.Store(int64(packets)) }

// WasCut reports whether a connection was dropped since the last call.
func (h *Host) WasCut() bool { return h.gate.cut.Swap(false) }

// Settle waits until the shells that lost their connection have ended.
func (h *Host) Settle() {
	for pause := 5 * time.Millisecond; h.gate.orphans.Load() && h.busy(); pause = min(2*pause, 200*time.Millisecond) {
		time.Sleep(pause)
	}
	h.gate.orphans.Store(false)
}

func (h *Host) busy() bool {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		if folder, err := os.Readlink("/proc/" + process.Name() + "/cwd"); err == nil && strings.HasPrefix(folder+"/", string(h.Folder)+"/") {
			return true
		}
	}
	return false
}
