//go:build vm

// Package vm meets what namespaces cannot show: systemd, a reboot, and a kernel that
// loses its cache. It runs Debian's kernel under qemu, in software.
package vm

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/debian"
	"github.com/sub/sub/test/internal/harness"
)

// patience is for a processor that is emulated, on a machine that is busy.
const patience = 10 * time.Minute

func TestMain(m *testing.M) { harness.Main(m) }

// guestRoot has all that either kind of guest is made of.
func guestRoot(t *testing.T) string {
	return debian.Root(t, "vm", "linux-image-cloud-amd64", "systemd", "systemd-sysv", "udev", "dbus", "libpam-systemd",
		"openssh-server", "sudo", "procps", "busybox", "dropbear-bin")
}

// machine is a guest, and the operator whose only host it is. Its serial ports are files in the operator's folder.
type machine struct {
	*harness.Operator
	t    *testing.T
	root string
	args []string
	qemu *exec.Cmd
}

// newMachine has no disk yet. Its network leads nowhere, but for one port from loopback.
func newMachine(t *testing.T, user string) *machine {
	m := &machine{Operator: harness.NewOperator(t), t: t, root: guestRoot(t)}
	port := lab.FreePort(t)
	m.Hosts, m.StateDir, m.SSH, m.Timeout = []string{fmt.Sprint("127.0.0.1:", port)}, "", fmt.Sprintf("user = %q\n", user), patience
	lab.Write(t, m.Lab().KnownHosts, fmt.Sprintf("[127.0.0.1]:%d %s\n", port, m.Lab().HostKey))
	m.args = []string{
		"-nodefaults", "-display", "none", "-accel", "tcg", "-cpu", "qemu64,+rdrand", "-m", "512", "-kernel", filepath.Join(m.root, "vmlinuz"),
		"-netdev", fmt.Sprintf("user,id=net,net=192.0.2.0/24,ipv6=off,restrict=on,hostfwd=tcp:127.0.0.1:%d-192.0.2.15:22", port),
		"-device", "virtio-net-pci,netdev=net,romfile=",
	}
	m.addSerialPort("console")
	t.Cleanup(func() {
		if m.qemu != nil {
			m.cutPower()
		}
		if console := m.Read("console"); t.Failed() {
			t.Logf("the console ends:\n%s", console[max(len(console)-4000, 0):])
		}
	})
	return m
}

func (m *machine) addSerialPort(name string) {
	m.args = append(m.args, "-chardev", fmt.Sprintf("file,id=%s,path=%s,append=on", name, m.Path(name)), "-serial", "chardev:"+name)
}

// addDisk ignores flushes, since what qemu has written outlives it anyway.
func (m *machine) addDisk(name string) {
	m.args = append(m.args, "-drive", "if=virtio,format=raw,cache=unsafe,file="+m.Path(name))
}

// build runs a script of testdata, in a mount namespace of its own.
func (m *machine) build(script string, args ...string) {
	m.t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", script))
	require.NoError(m.t, err)
	m.StartProgram("unshare", slices.Concat([]string{"--mount", "sh", path, m.root, m.Lab().Dir}, args)...).Exits(0)
}

// powerOn returns once the console says that logins are taken.
func (m *machine) powerOn(initrd, kernelArgs string) {
	m.t.Helper()
	m.Write("console", "")
	m.qemu = exec.CommandContext(m.t.Context(), lab.Need(m.t, "qemu-system-x86_64"),
		append(m.args, "-initrd", initrd, "-append", "console=ttyS0 quiet mitigations=off no_timer_check "+kernelArgs)...)
	m.qemu.Stderr = m.t.Output()
	require.NoError(m.t, m.qemu.Start())
	m.await("the guest to boot", func() bool { return strings.Contains(m.Read("console"), "ready for logins") })
}

// cutPower loses all that the guest's kernel had not handed to a disk.
func (m *machine) cutPower() {
	_ = m.qemu.Process.Kill() // the test's end may have come first
	_ = m.qemu.Wait()
	m.qemu = nil
}

func (m *machine) await(what string, holds func() bool) {
	m.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		require.True(m.t, time.Now().Before(deadline), "still waiting for %s", what)
	}
}
