package lab

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Lab is an operator's key and known_hosts, and the hosts that they reach.
type Lab struct {
	Dir string
	// These are files. Every host has the same key, whose public line is HostKey.
	Identity, KnownHosts, AuthorizedKeys string
	HostKey                              string
	// SharedConfig holds lines for the sshd_config of every host. A host's own win.
	SharedConfig string

	t     testing.TB
	hosts int
}

// New returns a lab without hosts. It skips the test if there is no sshd.
func New(t testing.TB) *Lab {
	t.Helper()
	Need(t, "sshd")
	// Without getent, the account is taken to be an ordinary one.
	account, _ := exec.CommandContext(t.Context(), "getent", "passwd", fmt.Sprint(os.Getuid())).Output()
	if strings.HasSuffix(string(account), "/nologin\n") || strings.HasSuffix(string(account), "/false\n") {
		Skip(t, "this account has no login shell, so sshd would not let it in")
	}
	dir := Dir(t)
	l := &Lab{Dir: dir, Identity: filepath.Join(dir, "id"), t: t}
	l.KnownHosts = Write(t, filepath.Join(dir, "known_hosts"), "")
	l.AuthorizedKeys = Write(t, filepath.Join(dir, "authorized_keys"), Key(t, l.Identity)+"\n")
	l.HostKey = Key(t, filepath.Join(dir, "host_key"))
	return l
}

// Flags returns the ssh flags that reach the lab, and use nothing of the
// account's own.
func (l *Lab) Flags() []string {
	return []string{
		"-F", os.DevNull, "-i", l.Identity, "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none",
		"-o", "UserKnownHostsFile=" + l.KnownHosts, "-o", "GlobalKnownHostsFile=" + os.DevNull,
	}
}

// Options says what kind of host to start.
type Options struct {
	// Config holds lines for sshd_config, which win over the lab's.
	Config string
	// Isolated gives the host processes and a boot id of its own, and its own
	// /var/lib, /srv, /tmp, /run and /root, with all else read-only. It needs
	// root. Any other host is this account, with $HOME at Path("/").
	Isolated bool
	// Prepare is shell that an isolated host runs before its server starts.
	Prepare string
	// Server replaces sshd on an isolated host. $PORT is where it should listen.
	Server string
}

// Host is one running server.
type Host struct {
	Options
	// Address is 127.0.0.1:Port.
	Address string
	Port    int

	lab    *Lab
	dir    string
	server *exec.Cmd
}

// Start starts a host, which lasts as long as the test.
func (l *Lab) Start(options Options) *Host {
	l.t.Helper()
	if options.Isolated {
		NeedNamespaces(l.t)
	}
	l.hosts++
	h := &Host{Options: options, Port: FreePort(l.t), lab: l, dir: filepath.Join(l.Dir, fmt.Sprint("host", l.hosts))}
	h.Address = fmt.Sprint("127.0.0.1:", h.Port)
	for _, private := range privateFolders {
		require.NoError(l.t, os.MkdirAll(h.Path(private), 0o755))
	}
	require.NoError(l.t, os.Chmod(h.Path("/tmp"), 0o777|os.ModeSticky))
	known, err := os.ReadFile(l.KnownHosts)
	require.NoError(l.t, err)
	Write(l.t, l.KnownHosts, fmt.Sprintf("%s[127.0.0.1]:%d %s\n", known, h.Port, l.HostKey))
	l.t.Cleanup(h.Stop)
	h.Boot()
	return h
}

var privateFolders = []string{"/var/lib", "/srv", "/root", "/home", "/tmp"}

// FreePort returns a loopback port on which nothing listens. It leaves the port in TIME_WAIT, so that for
// a minute the kernel gives it to no other test. A server that sets SO_REUSEADDR, as most do, can have it.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	client, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	require.NoError(t, err)
	defer client.Close()
	server, err := listener.Accept()
	require.NoError(t, err)
	require.NoError(t, server.Close()) // the side that closes first is the one that waits

	// A program that is just being started has a copy of the socket, which Close alone would leave listening.
	socket, err := listener.SyscallConn()
	require.NoError(t, err)
	require.NoError(t, socket.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) }))
	return listener.Addr().(*net.TCPAddr).Port //nolint:forcetypeassert // it is TCP
}

// Path returns where one of the host's own files is seen from outside.
func (h *Host) Path(inside string) string { return filepath.Join(h.dir, "root", inside) }

// Log returns what the server has logged.
func (h *Host) Log() string {
	log, _ := os.ReadFile(filepath.Join(h.dir, "log"))
	return string(log)
}

// Logins counts the logins so far.
func (h *Host) Logins() int { return strings.Count(h.Log(), "Accepted ") }

// Boot starts a host that was stopped.
func (h *Host) Boot() {
	t := h.lab.t
	t.Helper()
	config := h.Config + "\n" + h.lab.SharedConfig + fmt.Sprintf(`
ListenAddress %s
HostKey %s/host_key
AuthorizedKeysFile %s
PermitRootLogin yes
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
UsePAM no
PidFile none
`, h.Address, h.lab.Dir, h.lab.AuthorizedKeys)
	args := []string{Need(t, "sshd"), "-D", "-e", "-f", filepath.Join(h.dir, "sshd_config")}
	if _, measuring := t.(*testing.B); !measuring {
		args = append(args, "-r") // it does not load itself anew for each login; from 9.8, it always does
	}
	if h.Isolated {
		args = []string{"unshare", "--mount", "--pid", "--uts", "--mount-proc", "--kill-child", "sh", "-ec", h.initScript(strings.Join(args, " "))}
	} else {
		config += "SetEnv HOME=" + h.Path("/") + "\n"
		_ = os.Mkdir("/run/sshd", 0o755) // sshd wants it when it is root, and only then
	}
	Write(t, filepath.Join(h.dir, "sshd_config"), config)

	log, err := os.OpenFile(filepath.Join(h.dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	require.NoError(t, err)
	defer log.Close()
	h.server = exec.Command(args[0], args[1:]...) //nolint:noctx // Stop ends it
	h.server.Dir, h.server.Stdout, h.server.Stderr = "/", log, log
	h.server.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", fmt.Sprint("PORT=", h.Port)}
	h.server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, h.server.Start())
	h.awaitListening(true)
}

func (h *Host) initScript(sshd string) string {
	var script strings.Builder
	fmt.Fprintf(&script, "hostname %s\ncd %s\n", filepath.Base(h.dir), h.dir)
	script.WriteString("cat /proc/sys/kernel/random/uuid >boot_id\nmount --bind boot_id /proc/sys/kernel/random/boot_id\n")
	for _, private := range privateFolders {
		fmt.Fprintf(&script, "mount --bind root%s %[1]s\n", private)
	}
	script.WriteString("mount -t tmpfs -o mode=755 run /run\nmkdir /run/sshd\nmount -o remount,bind,ro /\ncd /\n")
	if h.Server != "" {
		sshd = h.Server
	}
	// As an init system would, it reaps orphans and restarts the server.
	fmt.Fprintf(&script, "%s\nwhile :; do %s || sleep 0.1 || :; done\n", h.Prepare, sshd)
	return script.String()
}

// awaitListening asks the kernel where it can, since a connection would count
// against MaxStartups.
func (h *Host) awaitListening(wanted bool) {
	h.lab.t.Helper()
	listening := func() bool {
		if sockets, err := os.Open("/proc/net/tcp"); err == nil {
			defer sockets.Close()
			return listsListener(sockets, h.Port)
		}
		conn, err := net.Dial("tcp", h.Address) //nolint:noctx // loopback answers at once
		return err == nil && conn.Close() == nil
	}
	for deadline := time.Now().Add(time.Minute); listening() != wanted; time.Sleep(5 * time.Millisecond) {
		require.True(h.lab.t, time.Now().Before(deadline), "%s: listening is not %v:\n%s", h.Address, wanted, h.Log())
	}
}

// listsListener looks for a loopback port in /proc/net/tcp. Listeners come first, and the
// kernel takes milliseconds to list the rest, so it reads about a line at a time and stops early.
func listsListener(sockets io.Reader, port int) bool {
	const listens = " 00000000:0000 0A "
	lines := bufio.NewScanner(sockets)
	lines.Buffer(make([]byte, 256), bufio.MaxScanTokenSize)
	lines.Scan() // the heading
	for lines.Scan() && strings.Contains(lines.Text(), listens) {
		if strings.Contains(lines.Text(), fmt.Sprintf("0100007F:%04X%s", port, listens)) {
			return true
		}
	}
	return false
}

// Stop kills the server. On an isolated host that is a power cut: every
// process ends at once, and the files stay.
func (h *Host) Stop() {
	if h.server != nil {
		_ = h.server.Process.Kill()
		_ = h.server.Wait()
		h.server = nil
		h.awaitListening(false)
	}
}

// Restart stops and boots the host. An isolated one gets a new boot id.
func (h *Host) Restart() {
	h.Stop()
	h.Boot()
}
