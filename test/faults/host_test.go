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
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
	"github.com/sub/sub/test/internal/harness"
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
	for _, name := range lab.Variants(harness.Shells...) {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			sh := shell{lab.Need(t, string(name)), systemPath}
			if name == harness.BusyBox {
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

// host is a server. Its Folder is the home of the account that runs steps.
type host struct {
	harness.Folder
	t       *testing.T
	ledger  string // its path on the host
	target  inventory.Host
	owner   *harness.Operator
	silence time.Duration
	server  *harness.InProcessHost
}

func newHost(t *testing.T, sh shell) *host {
	op := harness.NewOperator(t)
	server := op.InProcess(1)[0]
	h := &host{Folder: server.Folder, t: t, ledger: "~/ledger", owner: op, silence: harness.Patience, server: server}
	t.Cleanup(func() {
		h.Touch("go") // lets any step end
		_ = os.Remove(h.Path("rig/paused"))
	})
	var err error
	h.target, err = inventory.ParseHost(server.Address)
	require.NoError(t, err)
	tripwire, err := os.ReadFile("testdata/tripwire.sh")
	require.NoError(t, err)
	h.Write("rig/tripwire.sh", string(tripwire))
	h.Write("rig/shell", sh.program+" "+sh.tools+"\n")
	h.arm(0, "")
	return h
}

// dialer is confined, which saves each of thousands of runs an ssh -G.
func (h *host) dialer() *remote.Dialer {
	key, knownHosts := h.owner.Credentials()
	dialer, err := remote.NewDialer(remote.Options{Confined: true, Keys: [][]byte{key}, KnownHosts: knownHosts, Timeout: h.silence})
	require.NoError(h.t, err)
	return dialer
}

// journal returns the words that steps have appended to ~/journal.
func (h *host) journal() string { return h.Words("journal") }

// arm has a fault strike at the given point, counted from now and from 1.
func (h *host) arm(point int, fault string) {
	h.Write("rig/trace", "")
	h.Write("rig/fuse", fmt.Sprintln(point, fault))
}

func (h *host) struck() bool { return strings.HasPrefix(h.Read("rig/fuse"), "0 ") }

// trace returns the points passed since arm.
func (h *host) trace() []string {
	text := strings.ReplaceAll(h.Read("rig/trace"), h.Dir+"/ledger/", "")
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}

func (h *host) awaitJournal(want string) {
	h.t.Helper()
	harness.Await(h.t, "the journal to say "+want, func() bool { return h.journal() == want })
}
