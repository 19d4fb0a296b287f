package files

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const askToReboot = "reboot_command = 'echo asked >> /srv/asked'\n"

func (s *site) awaitRequests(count int) {
	s.t.Helper()
	s.await(func() bool { return strings.Count(s.read("/srv/asked"), "\n") == count })
}

func TestEachRebootHappensOnceAndInItsPlace(t *testing.T) {
	s := newSite(t, "")
	// The probe never holds, which must not make a loop.
	s.describe(askToReboot + `cmds = [
		{ name = "a", reboot = true, cmd = "echo a >> /srv/ran" },
		{ name = "b", reboot = true, repeatable = true, probe = "false", cmd = "echo b >> /srv/ran" },
		{ name = "c", cmd = "echo c >> /srv/ran" }]`)
	provision := s.start("provision")
	s.awaitRequests(1)
	assert.Equal(t, "a\n", s.read("/srv/ran"))
	assert.Contains(t, s.start("plan").exits(0), "a reboot is owed after step a")
	s.Restart()
	s.awaitRequests(2)
	assert.Equal(t, "a\nb\n", s.read("/srv/ran"))
	s.Restart()
	assert.Contains(t, provision.exits(0), "ran a, b, c")
	assert.Equal(t, "a\nb\nc\n", s.read("/srv/ran"))
	s.awaitRequests(2)
}

func TestARebootThatNobodySawIsNotRepeated(t *testing.T) {
	s := newSite(t, "")
	s.describe(askToReboot + `cmds = [{ name = "a", reboot = true, cmd = "true" }]`)
	provision := s.start("provision")
	s.awaitRequests(1)
	provision.kill()
	s.Restart()
	assert.Contains(t, s.start("provision").exits(0), "1 ok")
	s.awaitRequests(1)
}

func TestARebootThatDoesNotComeFailsAndStaysOwed(t *testing.T) {
	s := newSite(t, "")
	const steps = `cmds = [{ name = "a", reboot = true, cmd = "true" }, { name = "b", cmd = "touch /srv/b" }]`
	s.describe(askToReboot + "reboot_timeout = '3s'\n" + steps)
	assert.Contains(t, s.start("provision").exits(1), "has not rebooted")
	s.awaitRequests(1)
	s.describe("reboot_command = 'echo not allowed; exit 7'\n" + steps)
	assert.Regexp(t, "(?s)reboot command exited with status 7.*not allowed", s.start("provision").exits(1))
	assert.NoFileExists(t, s.Path("/srv/b"))
}

func TestAddingRebootToAnOldStepRestartsNothing(t *testing.T) {
	s := newSite(t, "")
	s.describe(`cmds = [{ name = "a", cmd = "true" }]`)
	s.start("provision").exits(0)
	s.describe(askToReboot + `cmds = [{ name = "a", cmd = "true", reboot = true }]`)
	assert.Contains(t, s.start("provision").exits(0), "1 ok")
	assert.NoFileExists(t, s.Path("/srv/asked"))
}
