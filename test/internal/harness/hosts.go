package harness

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
)

// homeLedger is for hosts that are not isolated, which have no /var/lib of their own.
const homeLedger = "~/.sub"

// InProcessHost is served by the test itself. It is the quickest kind, and
// needs no sshd. Its Folder is its home.
type InProcessHost struct {
	*sshtest.Host
	Folder
}

// InProcess starts all of an operator's hosts, in this process.
func (o *Operator) InProcess(count int) []*InProcessHost {
	o.t.Helper()
	lab.NeedLinux(o.t)
	require.Empty(o.t, o.Hosts, "in-process hosts have keys of their own, so they cannot join others")
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("host", i+1)
	}
	fleet, err := sshtest.Start(lab.Dir(o.t), names...)
	require.NoError(o.t, err)
	o.t.Cleanup(fleet.Close)
	o.Flags, o.identity, o.knownHosts = fleet.Flags(), fleet.Identity, fleet.KnownHosts
	var hosts []*InProcessHost
	for _, host := range fleet.Hosts {
		o.Hosts = append(o.Hosts, host.Address)
		hosts = append(hosts, &InProcessHost{host, FolderAt(o.t, host.Home)})
	}
	return hosts
}

// SSHDHost is a real sshd. Its Folder is its root if it is isolated, and else its home.
type SSHDHost struct {
	*lab.Host
	Folder
}

// Path returns where one of the host's files is on this machine.
func (h *SSHDHost) Path(name string) string { return h.Folder.Path(name) }

// Lab returns the keys and known_hosts of the operator's sshd hosts.
func (o *Operator) Lab() *lab.Lab {
	o.t.Helper()
	if o.lab == nil {
		require.Empty(o.t, o.Flags, "sshd hosts cannot join in-process ones")
		o.lab = lab.New(o.t)
		o.Flags, o.identity, o.knownHosts = o.lab.Flags(), o.lab.Identity, o.lab.KnownHosts
	}
	return o.lab
}

// SSHD starts a real sshd, and adds it to the inventory.
func (o *Operator) SSHD(options lab.Options) *SSHDHost {
	o.t.Helper()
	host := o.Lab().Start(options)
	if !options.Isolated {
		o.StateDir = homeLedger
	} else if len(o.Hosts) == 0 {
		o.StateDir = ""
	}
	o.Hosts = append(o.Hosts, host.Address)
	return &SSHDHost{host, FolderAt(o.t, host.Path("/"))}
}

// Shell is what an isolated host has for sh.
type Shell string

// With BusyBox, every utility is BusyBox's too, and there is no bash on PATH.
const (
	Dash    Shell = "dash"
	Bash    Shell = "bash"
	BusyBox Shell = "busybox"
)

// Shells lists the shells that hosts have.
var Shells = []Shell{Dash, Bash, BusyBox}

// Bind returns a command that makes the shell an isolated host's sh, and changes no utility.
func (s Shell) Bind(t testing.TB) string {
	t.Helper()
	return fmt.Sprintf("mount --bind %s /bin/sh\n", lab.Need(t, string(s)))
}

const onlyBusyBox = `mkdir /run/bin && cp /usr/bin/busybox /usr/bin/bash /run/bin && /run/bin/busybox --install -s /run/bin
mv /run/bin/bash /run/login && sed 's,/bin/bash,/run/login,' /etc/passwd >/run/passwd
mount --bind /run/passwd /etc/passwd && mount --bind /run/bin /usr/bin`

// Isolated starts an sshd in namespaces of its own, where steps run as root and
// may change the system, and adds it to the inventory. At each boot the host
// first runs the commands in prepare.
func (o *Operator) Isolated(shell Shell, prepare ...string) *SSHDHost {
	o.t.Helper()
	useShell := shell.Bind(o.t)
	if shell == BusyBox {
		useShell = onlyBusyBox
	}
	script := ""
	for _, commands := range prepare {
		script += commands + "\n"
	}
	return o.SSHD(lab.Options{Isolated: true, Prepare: script + useShell})
}

// EachShell runs a parallel subtest for each of Shells in CI, and elsewhere for the first.
func EachShell(t *testing.T, test func(*testing.T, Shell)) {
	t.Helper()
	for _, shell := range lab.Variants(Shells...) {
		t.Run(string(shell), func(t *testing.T) {
			t.Parallel()
			test(t, shell)
		})
	}
}
