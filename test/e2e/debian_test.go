//go:build e2e

// Package e2e builds the examples for real, on throwaway Debian hosts.
package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sub/sub/test/internal/debian"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

const tick = 20 * time.Millisecond

func TestMain(m *testing.M) { harness.Main(m) }

// fleet is a set of Debian hosts, and an ssh config that gives them the examples' names.
type fleet struct {
	*lab.Lab
	t         *testing.T
	base      string
	sshConfig string
}

func newFleet(t *testing.T) *fleet {
	t.Helper()
	lab.NeedNamespaces(t)
	f := &fleet{Lab: lab.New(t), t: t, base: debian.Root(t, "debian", "openssh-server", "sudo", "procps")}
	lab.Write(t, f.KnownHosts, "debian "+f.HostKey+"\n")
	// Whatever an example calls a host, only loopback is dialled, and only a host's own port.
	f.sshConfig = lab.Write(t, filepath.Join(f.Dir, "ssh_config"), fmt.Sprintf(`Include %s/*.ssh
HostName 127.0.0.1
Port %d
HostKeyAlias debian
IdentityFile %s
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile %s
GlobalKnownHostsFile /dev/null
`, f.Dir, lab.FreePort(t), f.Identity, f.KnownHosts))
	return f
}

// boot starts a blank host, which ssh knows by each of the names. It lasts as long
// as the test, or until destroy ends its processes and loses its disk.
func (f *fleet) boot(names ...string) (destroy func()) {
	t := f.t
	t.Helper()
	port := lab.FreePort(t)
	lab.Write(t, filepath.Join(f.Dir, names[0]+".ssh"), fmt.Sprintf("Host %s\nPort %d\n", strings.Join(names, " "), port))
	life, end := context.WithCancel(t.Context())
	host := exec.CommandContext(life, "unshare", "--mount", "--pid", "--uts", "--ipc", "--kill-child",
		"sh", "testdata/boot.sh", f.base, f.Dir, names[0], strconv.Itoa(port))
	address := fmt.Sprint("127.0.0.1:", port)
	serve(t, host, address)
	return func() {
		end()
		harness.Await(t, names[0]+" to go", func() bool { return !listening(t, address) })
	}
}

func listening(t *testing.T, address string) bool {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err == nil {
		require.NoError(t, conn.Close())
	}
	return err == nil
}

// serve starts a server whose context is the test's, and waits until it listens.
func serve(t *testing.T, server *exec.Cmd, address string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	server.Stdout, server.Stderr = log, log
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(harness.Patience); !listening(t, address); time.Sleep(tick) {
		said, _ := os.ReadFile(log.Name())
		require.True(t, time.Now().Before(deadline), "nothing listens on %s:\n%s", address, said)
	}
}
