//go:build vm

package vm

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// server is Debian as it runs on a real machine: systemd, logind, OpenSSH and sudo.
type server struct{ *machine }

func bootServer(t *testing.T) server {
	m := newMachine(t, "deploy")
	m.build("systemd-disk.sh", m.Path("disk"))
	m.addDisk("disk")
	m.powerOn(filepath.Join(m.root, "initrd.img"), "root=/dev/vda rw")
	return server{m}
}

// look runs shell as root through OpenSSH, so that sub is not its own witness.
func (s server) look(script string) string {
	s.t.Helper()
	host, port, err := net.SplitHostPort(s.Hosts[0])
	require.NoError(s.t, err)
	run := s.StartProgram(lab.Need(s.t, "ssh"), slices.Concat(s.Flags, []string{"-p", port, "deploy@" + host, "sudo sh -ec '" + script + "'"})...)
	run.Exits(0)
	return strings.Join(strings.Fields(run.Stdout()), " ")
}

// gatedSteps has a step that notes its login's session, and then waits for /srv/gate.
const gatedSteps = `sudo = true
cmds = [
  { name = "a", cmd = "echo a >>/srv/ran; cat /proc/self/sessionid >/srv/session; until [ -e /srv/gate ]; do sleep 0.2; done; echo a-end >>/srv/ran" },
  { name = "b", cmd = "echo b >>/srv/ran" },
]`

// awaitStep returns the id of the step's session.
func (s server) awaitStep() string {
	s.t.Helper()
	return s.look("until [ -s /srv/session ]; do sleep 0.2; done; cat /srv/session")
}

// awaitLogout returns once logind has seen the session's login end.
func (s server) awaitLogout(session string) {
	s.t.Helper()
	s.look(fmt.Sprintf("while loginctl show-session -p State %s | grep -qE \"active|online\"; do sleep 0.2; done", session))
}

func TestAStepOutlivesARestartOfSSH(t *testing.T) {
	s := bootServer(t)
	s.Steps(gatedSteps)
	run := s.StartJSON("provision")
	session := s.awaitStep()
	const daemon = "systemctl show --value -p MainPID ssh"
	before := s.look(daemon)
	s.look("systemctl restart ssh")
	require.NotEqual(t, before, s.look(daemon))

	// Debian's unit spares the logins, and others do not.
	s.look(fmt.Sprintf("pkill -KILL -x sshd --cgroup /user.slice/user-1000.slice/session-%s.scope", session))
	s.awaitLogout(session)
	s.look("touch /srv/gate")
	assert.Equal(t, "changed", run.Statuses(0))
	assert.Equal(t, "a a-end b", s.look("cat /srv/ran"))
}

func TestAStepOutlivesItsOperator(t *testing.T) {
	s := bootServer(t)
	s.Steps(gatedSteps)
	run := s.Start("provision")
	session := s.awaitStep()
	run.Kill()
	s.awaitLogout(session)
	s.look("touch /srv/gate; until [ -e /var/lib/sub/locks/a ]; do sleep 0.2; done")
	assert.Equal(t, "a a-end", s.look("cat /srv/ran"))
	assert.Equal(t, "changed a=done b=ran", s.Report(0, "provision").Hosts[0].Summary())
	assert.Equal(t, "a a-end b", s.look("cat /srv/ran"))
}

func TestAStepThatLogindKillsIsNotRepeated(t *testing.T) {
	s := bootServer(t)
	s.look("echo KillUserProcesses=yes >>/etc/systemd/logind.conf; systemctl restart systemd-logind")
	s.Steps(gatedSteps)
	run := s.Start("provision")
	session := s.awaitStep()
	run.Kill()
	s.look(fmt.Sprintf("while [ -e /run/systemd/sessions/%s ]; do sleep 0.2; done; touch /srv/gate", session))
	assert.Equal(t, "refused:interrupted", s.Statuses(1, "provision"))
	assert.Equal(t, "a", s.look("cat /srv/ran"))
}

func TestWhatAStepStartsLivesOn(t *testing.T) {
	s := bootServer(t)
	s.Write("worker.service", "[Service]\nExecStart=/bin/sleep 1001\n")
	s.Steps(`sudo = true
cmds = [
  { name = "unit", files = [{ src = "worker.service", dest = "/etc/systemd/system/worker.service" }], cmd = "systemctl daemon-reload; systemctl start worker" },
  { name = "daemon", timeout = "5m", cmd = "sleep 1002 & cat /proc/self/sessionid >/srv/session" },
]`)
	assert.Equal(t, "changed", s.Statuses(0, "provision"))
	s.awaitLogout(s.awaitStep())
	assert.Equal(t, "active 1 1", s.look(`systemctl is-active worker; pgrep -cxf "/bin/sleep 1001"; pgrep -cxf "sleep 1002"`))
	assert.Equal(t, "ok", s.Statuses(0, "provision"), "a daemon is not taken for a step that still runs")
}

func TestARebootIsRealAndTheRunGoesOn(t *testing.T) {
	s := bootServer(t)
	const noteBoot = "cat /proc/sys/kernel/random/boot_id >>/srv/boots"
	s.Steps(fmt.Sprintf(`sudo = true
cmds = [{ name = "first", cmd = %q }, { name = "kernel", reboot = true, cmd = %[1]q }, { name = "last", cmd = %[1]q }]`, noteBoot))
	assert.Equal(t, "changed first=ran kernel=ran last=ran", s.Report(0, "provision").Hosts[0].Summary())
	assert.Equal(t, "ok", s.Statuses(0, "provision"))
	boots := strings.Fields(s.look(noteBoot + "; cat /srv/boots"))
	require.Len(t, boots, 4)
	assert.NotEqual(t, boots[0], boots[2])
	assert.Equal(t, []string{boots[0], boots[0], boots[2], boots[2]}, boots)
}
