package rollout

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestOneSessionALoginIsEnough(t *testing.T) {
	for _, client := range []string{"builtin", "openssh"} {
		t.Run(client, func(t *testing.T) {
			lab.Need(t, "ssh")
			s := newSite(t)
			for range 2 {
				s.SSHD(lab.Options{Config: "MaxSessions 1"})
			}
			s.SSH, s.rollout = fmt.Sprintf("client = %q", client), "verify = true"
			s.describe()
			assert.Equal(t, "changed changed", s.Statuses(0, "provision"))
			assert.Equal(t, "out-1 step-1 in-1 out-2 step-2 in-2", s.diary())
		})
	}
}

// isolated returns a site of one host that can reboot, reached through an account with sudo.
func isolated(t *testing.T) (*site, *harness.SSHDHost) {
	t.Helper()
	lab.Need(t, "sudo")
	s := newSite(t)
	host := s.SSHD(lab.Options{Isolated: true, Prepare: fmt.Sprintf(`
		mount --bind %[1]s %[1]s && mount -o remount,bind,rw %[1]s
		{ cat /etc/passwd; echo 'deploy:*:4242:4242::/tmp:/bin/sh'; } >/run/passwd
		echo 'deploy ALL=(ALL) NOPASSWD: ALL' >/run/sudoers
		echo "127.0.0.1 localhost $(hostname)" >/run/hosts
		for file in passwd sudoers hosts; do mount --bind /run/$file /etc/$file; done`, s.Dir)})
	s.Hosts, s.provision = []string{"deploy@" + host.Address}, "sudo = true\n"
	return s, host
}

func TestAMarkUnderSudoLivesAndDiesWithItsRun(t *testing.T) {
	s, host := isolated(t)
	s.describe()
	s.Touch("hold-step-1")
	killed := s.StartJSON("provision")
	s.AwaitText("diary", "step-1")
	assert.Equal(t, "refused:busy", s.Statuses(1, "provision"))
	killed.Kill()
	s.awaitDeadMark()
	s.Remove("hold-step-1")
	assert.Equal(t, "changed", s.Statuses(0, "provision"))
	assert.Equal(t, "out-1 step-1 out-1 in-1", s.diary())
	assert.NoFileExists(t, host.Path("/var/lib/sub/rolling"))
}

func TestAHostStaysDrainedAndMarkedThroughAReboot(t *testing.T) {
	s, host := isolated(t)
	s.provision += fmt.Sprintf("reboot_command = 'echo reboot >>%s'", s.Path("diary"))
	s.step = fmt.Sprintf("reboot = true\n[[provision.cmds]]\nname = 'more'\ncmd = 'sh %s/act more'", s.Dir)
	s.rollout = "verify = true"
	s.describe()
	s.Touch("hold-more-1")
	run := s.StartJSON("provision")
	s.AwaitText("diary", "reboot")
	host.Restart()
	s.AwaitText("diary", "more-1")
	assert.Equal(t, "refused:busy", s.Statuses(1, "plan"))
	s.Remove("hold-more-1")
	assert.Equal(t, "changed", run.Statuses(0))
	assert.Equal(t, "out-1 step-1 reboot more-1 in-1", s.diary())
	assert.NoFileExists(t, host.Path("/var/lib/sub/rolling"))
}
