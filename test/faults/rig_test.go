// Package faults breaks the real runner, under each shell that hosts have, and
// checks what the next run makes of it.
package faults

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

var systemPath = os.Getenv("PATH")

// In-process hosts inherit PATH, and so find testdata/sh.
func TestMain(m *testing.M) {
	shim, err := filepath.Abs("testdata")
	if err == nil {
		err = os.Setenv("PATH", shim+":"+systemPath)
	}
	if err != nil {
		panic(err)
	}
	// Under nohup or "&" these are ignored, which steps would inherit. A handler they do not.
	for _, each := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(each) {
			signal.Notify(make(chan os.Signal, 1), each)
		}
	}
	m.Run()
}

// shell is a real sh, and the PATH of its utilities.
type shell struct{ program, tools string }

func eachShell(t *testing.T, test func(*testing.T, shell)) {
	t.Parallel()
	lab.NeedLinux(t)
	lab.Need(t, "bash")
	for _, name := range []string{"dash", "bash", "busybox"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sh := shell{lab.Need(t, name), systemPath}
			if name == "busybox" {
				sh.tools = t.TempDir()
				require.NoError(t, exec.CommandContext(t.Context(), sh.program, "--install", "-s", sh.tools).Run())
			}
			test(t, sh)
		})
	}
}

// eachHost runs a test on a blank host of each shell.
func eachHost(t *testing.T, test func(*testing.T, *host)) {
	eachShell(t, func(t *testing.T, sh shell) { test(t, newHost(t, sh)) })
}

// host is a server, whose files are seen from outside under home.
type host struct {
	t       *testing.T
	home    string
	ledger  string // as the host spells it
	target  inventory.Host
	flags   []string
	silence time.Duration
	server  *sshtest.Host
}

func newHost(t *testing.T, sh shell) *host {
	fleet, err := sshtest.Start(lab.Dir(t), "host")
	require.NoError(t, err)
	server := fleet.Hosts[0]
	h := &host{t: t, home: server.Home, ledger: "~/ledger", flags: fleet.Flags(), silence: patience, server: server}
	t.Cleanup(func() {
		h.write("go", "") // lets any step end
		_ = os.Remove(h.path("rig/paused"))
		fleet.Close()
	})
	h.target, err = inventory.ParseHost(server.Address)
	require.NoError(t, err)
	tripwire, err := os.ReadFile("testdata/tripwire.sh")
	require.NoError(t, err)
	h.write("rig/tripwire.sh", string(tripwire))
	h.write("rig/shell", sh.program+" "+sh.tools+"\n")
	h.arm(0, "")
	return h
}

func (h *host) dialer() *remote.Dialer {
	flags, err := remote.ParseFlags(h.flags...)
	require.NoError(h.t, err)
	dialer, err := remote.NewDialer(remote.Options{Flags: flags, Timeout: h.silence})
	require.NoError(h.t, err)
	return dialer
}

func (h *host) path(name string) string { return filepath.Join(h.home, name) }
func (h *host) write(name, text string) { lab.Write(h.t, h.path(name), text) }

// read returns "" for a file that is not there.
func (h *host) read(name string) string {
	text, err := os.ReadFile(h.path(name))
	if !os.IsNotExist(err) {
		require.NoError(h.t, err)
	}
	return string(text)
}

func (h *host) has(name string) bool {
	_, err := os.Lstat(h.path(name))
	return err == nil
}

// journal returns the words that steps have appended to ~/journal.
func (h *host) journal() string { return strings.Join(strings.Fields(h.read("journal")), " ") }

// arm has a fault strike at the given point, counted from now and from 1.
func (h *host) arm(point int, fault string) {
	h.write("rig/trace", "")
	h.write("rig/fuse", fmt.Sprintln(point, fault))
}

func (h *host) struck() bool { return strings.HasPrefix(h.read("rig/fuse"), "0 ") }

// trace returns the points passed since arm.
func (h *host) trace() []string {
	text := strings.ReplaceAll(h.read("rig/trace"), h.home+"/ledger/", "")
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}

// patience bounds every wait. Only a test that is failing uses it up.
const patience = 2 * time.Minute

func (h *host) until(what string, holds func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		require.True(h.t, time.Now().Before(deadline), "still waiting for %s", what)
	}
}

func (h *host) untilJournal(want string) {
	h.t.Helper()
	h.until("the journal to say "+want, func() bool { return h.journal() == want })
}
