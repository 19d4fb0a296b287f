package files

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

const askToReboot = "reboot_command = 'echo asked >> /srv/asked'\n"

func awaitRequests(t *testing.T, host *harness.SSHDHost, count int) {
	t.Helper()
	harness.Await(t, "the request to reboot", func() bool { return strings.Count(host.Read("/srv/asked"), "\n") == count })
}

func TestEachRebootHappensOnceAndInItsPlace(t *testing.T) {
	op, host := newHost(t)
	// The probe never holds, which must not make a loop.
	op.Steps(askToReboot + `cmds = [
		{ name = "a", reboot = true, cmd = "echo a >> /srv/ran" },
		{ name = "b", reboot = true, repeatable = true, probe = "false", cmd = "echo b >> /srv/ran" },
		{ name = "c", cmd = "echo c >> /srv/ran" }]`)
	provision := op.Start("provision")
	awaitRequests(t, host, 1)
	assert.Equal(t, "a\n", host.Read("/srv/ran"))
	assert.Contains(t, op.Sub(0, "plan"), "a reboot is owed after step a")
	host.Restart()
	awaitRequests(t, host, 2)
	assert.Equal(t, "a\nb\n", host.Read("/srv/ran"))
	host.Restart()
	assert.Contains(t, provision.Exits(1), "step b has drifted, though it has just run")
	assert.Equal(t, "a\nb\nc\n", host.Read("/srv/ran"))
	awaitRequests(t, host, 2)
}

func TestARebootThatNobodySawIsNotRepeated(t *testing.T) {
	op, host := newHost(t)
	op.Steps(askToReboot + `cmds = [{ name = "a", reboot = true, cmd = "true" }]`)
	provision := op.Start("provision")
	awaitRequests(t, host, 1)
	provision.Kill()
	host.Restart()
	assert.Contains(t, op.Sub(0, "provision"), "1 ok")
	awaitRequests(t, host, 1)
}

func TestARebootThatDoesNotComeFailsAndStaysOwed(t *testing.T) {
	op, host := newHost(t)
	const steps = `cmds = [{ name = "a", reboot = true, cmd = "true" }, { name = "b", cmd = "touch /srv/b" }]`
	op.Steps(askToReboot + "reboot_timeout = '3s'\n" + steps)
	assert.Contains(t, op.Sub(1, "provision"), "has not rebooted")
	awaitRequests(t, host, 1)
	op.Steps("reboot_command = 'echo not allowed; exit 7'\n" + steps)
	assert.Regexp(t, "(?s)reboot command exited with status 7.*not allowed", op.Sub(1, "provision"))
	assert.NoFileExists(t, host.Path("/srv/b"))
}

func TestAddingRebootToAnOldStepRestartsNothing(t *testing.T) {
	op, host := newHost(t)
	op.Steps(`cmds = [{ name = "a", cmd = "true" }]`)
	op.Sub(0, "provision")
	op.Steps(askToReboot + `cmds = [{ name = "a", cmd = "true", reboot = true }]`)
	assert.Contains(t, op.Sub(0, "provision"), "1 ok")
	assert.NoFileExists(t, host.Path("/srv/asked"))
}
