//go:build linux

// Package yard runs a container engine for tests, in a network namespace that leads nowhere. It needs root.
package yard

import (
	"bufio"
	"context"
	_ "embed"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
	"github.com/sub/sub/test/internal/harness"
)

// Engine is a way to run containers, as yard.sh names it.
type Engine string

// The engines.
const (
	Podman   Engine = "podman"
	Rootless Engine = "rootless"
	Docker   Engine = "docker"
)

// BusyBox is the image that every yard has. It has no init.
const BusyBox = "localhost/busybox"

//go:embed yard.sh
var script string

// Yard is one engine, and its namespaces. It lasts as long as the test.
type Yard struct {
	// Program is podman or docker.
	Program string
	t       testing.TB
	dir     harness.Folder
	pid     int
}

// New starts an engine that has the image BusyBox.
func New(t testing.TB, engine Engine) *Yard {
	t.Helper()
	lab.NeedNamespaces(t)
	y := &Yard{Program: strings.Replace(string(engine), string(Rootless), string(Podman), 1), t: t, dir: harness.FolderAt(t, lab.Dir(t))}
	for _, program := range map[Engine][]string{Podman: {"podman", "crun"}, Rootless: {"podman", "crun", "slirp4netns", "newuidmap"}, Docker: {"dockerd"}}[engine] {
		lab.Need(t, program)
	}
	keeper := exec.CommandContext(context.WithoutCancel(t.Context()), "unshare", "--net", "--mount", "sh", y.dir.Write("yard.sh", script), string(engine), y.dir.Dir, lab.Need(t, "busybox"))
	stdin, err := keeper.StdinPipe()
	require.NoError(t, err)
	stdout, err := keeper.StdoutPipe()
	require.NoError(t, err)
	log, err := os.Create(y.dir.Path("log"))
	require.NoError(t, err)
	defer log.Close()
	keeper.Stderr = log
	require.NoError(t, keeper.Start())
	t.Cleanup(func() {
		_ = stdin.Close()
		require.NoError(t, keeper.Wait(), y.dir.Read("log"))
	})
	said, _ := bufio.NewReader(stdout).ReadString('\n')
	require.Equal(t, "ready\n", said, y.dir.Read("log"))
	y.pid = keeper.Process.Pid
	return y
}

// Admit has an operator run sub inside the yard, as the engine's account.
func (y *Yard) Admit(op *harness.Operator) *harness.Operator {
	y.t.Helper()
	binary := y.dir.Path("sub") // where every account can run it
	if !y.dir.Has("sub") {
		require.NoError(y.t, exec.CommandContext(y.t.Context(), "cp", lab.Sub(y.t), binary).Run())
		require.NoError(y.t, os.Chmod(y.dir.Write("run-sub", "#!/bin/sh\nexec "+remote.Quote(y.Entrance(), binary)+` "$@"`), 0o755))
	}
	op.Binary = y.dir.Path("run-sub")
	return op
}

// Entrance returns a program that runs its arguments inside the yard, as the engine's account.
func (y *Yard) Entrance() string { return y.dir.Path("enter") }

// Shell runs a script inside the yard, as the engine's account. It requires success, and returns standard output, trimmed.
func (y *Yard) Shell(script string) string {
	y.t.Helper()
	return y.output(y.Entrance(), "sh", "-ec", script)
}

// AsRoot is Shell for a script that changes the yard's network.
func (y *Yard) AsRoot(script string) string {
	y.t.Helper()
	return y.output("nsenter", "--target", fmt.Sprint(y.pid), "--net", "--mount", "sh", "-ec", script)
}

func (y *Yard) output(program string, args ...string) string {
	y.t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(y.t.Context(), program, args...)
	command.Dir, command.Stderr = y.dir.Dir, &stderr
	stdout, err := command.Output()
	require.NoError(y.t, err, "%s: %s", args, &stderr)
	return strings.TrimSpace(string(stdout))
}

// Leftovers names the containers and networks that the engine did not begin with.
func (y *Yard) Leftovers() []string {
	y.t.Helper()
	return strings.Fields(y.Shell(fmt.Sprintf(`%s ps --all --format '{{.Names}}'; %[1]s network ls --format '{{.Name}}' | sed -E '/^(podman|bridge|host|none)$/d'`, y.Program)))
}

// Import makes an image of a folder, with some files added or replaced, by their paths.
func (y *Yard) Import(name, root string, files map[string]string) {
	y.t.Helper()
	added := y.t.TempDir()
	archive := filepath.Join(y.dir.Dir, "image.tar")
	packing := []string{"-cf", archive, "-C", root, "--anchored"}
	for path := range files {
		packing = append(packing, "--exclude=."+path)
	}
	y.output("tar", append(packing, ".")...)
	for path, text := range files {
		lab.Write(y.t, filepath.Join(added, path), text)
		y.output("tar", "-rf", archive, "-C", added, "."+path)
	}
	y.Shell(remote.Quote(y.Program, "import", archive, name))
	y.dir.Remove("image.tar")
}

// BusyBoxRoot returns the folder that BusyBox was made of.
func (y *Yard) BusyBoxRoot() string { return y.dir.Path("busybox") }

// Listen gives the yard an address, such as 192.0.2.7:22, and listens there.
func (y *Yard) Listen(address string) net.Listener {
	y.t.Helper()
	var listener net.Listener
	y.inside(address, func() (err error) {
		listener, err = new(net.ListenConfig).Listen(y.t.Context(), "tcp", address)
		return err
	})
	y.t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// ListenPacket is Listen for UDP.
func (y *Yard) ListenPacket(address string) net.PacketConn {
	y.t.Helper()
	var conn net.PacketConn
	y.inside(address, func() (err error) {
		conn, err = new(net.ListenConfig).ListenPacket(y.t.Context(), "udp", address)
		return err
	})
	y.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (y *Yard) inside(address string, listen func() error) {
	y.t.Helper()
	if host := netip.MustParseAddrPort(address).Addr(); !host.IsUnspecified() {
		y.AsRoot("ip address replace " + host.String() + " dev lo")
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", y.pid))
	require.NoError(y.t, err)
	defer namespace.Close()
	failure := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with this goroutine
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = listen()
		}
		failure <- err
	}()
	require.NoError(y.t, <-failure)
}
