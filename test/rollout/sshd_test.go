package rollout

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestOneSessionALoginIsEnough(t *testing.T) {
	for _, client := range []string{"builtin", "openssh"} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			lab.Need(t, "ssh")
			l, options := lab.New(t), lab.Options{Config: "MaxSessions 1"}
			s := newSite(t, l.Flags(), l.Start(options).Address, l.Start(options).Address)
			s.ssh, s.rollout = fmt.Sprintf("client = %q", client), "verify = true"
			s.write()
			assert.Equal(t, "changed changed", s.run(0, "provision"))
			assert.Equal(t, "out-1 step-1 in-1 out-2 step-2 in-2", s.diary())
		})
	}
}

// isolated returns a site of one host that can reboot, reached through an account with sudo.
func isolated(t *testing.T) (*site, *lab.Host) {
	t.Helper()
	t.Parallel()
	lab.Need(t, "sudo")
	l := lab.New(t)
	s := newSite(t, l.Flags())
	host := l.Start(lab.Options{Isolated: true, Prepare: fmt.Sprintf(`
		mount --bind %[1]s %[1]s && mount -o remount,bind,rw %[1]s
		{ cat /etc/passwd; echo 'deploy:*:4242:4242::/tmp:/bin/sh'; } >/run/passwd
		echo 'deploy ALL=(ALL) NOPASSWD: ALL' >/run/sudoers
		echo "127.0.0.1 localhost $(hostname)" >/run/hosts
		for file in passwd sudoers hosts; do mount --bind /run/$file /etc/$file; done`, s.dir)})
	s.hosts, s.provision = []string{"deploy@" + host.Address}, "sudo = true\n"
	return s, host
}

func TestAMarkUnderSudoLivesAndDiesWithItsRun(t *testing.T) {
	s, host := isolated(t)
	s.write()
	s.set("hold-step-1")
	killed := s.start("provision")
	s.await("step-1")
	assert.Equal(t, "refused:busy", s.run(1, "provision"))
	killed.signal(os.Kill)
	require.Error(t, killed.Wait())
	s.awaitDeadMark()
	s.clear("hold-step-1")
	assert.Equal(t, "changed", s.run(0, "provision"))
	assert.Equal(t, "out-1 step-1 out-1 in-1", s.diary())
	assert.NoFileExists(t, host.Path("/var/lib/sub/rolling"))
}

func TestAHostStaysDrainedAndMarkedThroughAReboot(t *testing.T) {
	s, host := isolated(t)
	s.provision += fmt.Sprintf("reboot_command = 'echo reboot >>%s'", filepath.Join(s.dir, "diary"))
	s.step = fmt.Sprintf("reboot = true\n[[provision.cmds]]\nname = 'more'\ncmd = 'sh %s/act more'", s.dir)
	s.rollout = "verify = true"
	s.write()
	s.set("hold-more-1")
	run := s.start("provision")
	s.await("reboot")
	host.Restart()
	s.await("more-1")
	assert.Equal(t, "refused:busy", s.run(1, "plan"))
	s.clear("hold-more-1")
	assert.Equal(t, "changed", run.finish(0))
	assert.Equal(t, "out-1 step-1 reboot more-1 in-1", s.diary())
	assert.NoFileExists(t, host.Path("/var/lib/sub/rolling"))
}
