package hosts

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

func TestAdoptPassesOverAFailedStepOnlyOnAHostThatIsNamed(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	op.Steps(`cmds = [{ name = "a", cmd = "true" }, { name = "migrate", cmd = "false" }]`)
	op.Sub(1, "provision", "--limit", hosts[0].Address)
	assert.Equal(t, "refused:behind changed", op.Statuses(1, "adopt", "--force"))
	assert.Contains(t, op.Sub(1, "adopt", "--force", "--limit", "127.*"), "name it: sub adopt --force --limit "+hosts[0].Address)
	assert.Equal(t, "changed", op.Statuses(0, "adopt", "--force", "--limit", hosts[0].Address))
}

func TestAdoptTakesAHostThatIsBehindOnlyIfItIsNamed(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	op.Steps(`cmds = [{ name = "a", cmd = "true" }, { name = "fix", cmd = "true" }]`)
	op.Sub(0, "provision", "--through", "a")
	op.Sub(0, "provision", "--limit", hosts[0].Address)
	assert.Equal(t, "ok refused:behind", op.Statuses(1, "adopt", "--force"))

	op.Steps(`cmds = [{ name = "squashed", cmd = "true" }]`)
	op.Edit("sub.toml", "gen = 'g'", "gen = 'h'")
	assert.Equal(t, "changed refused:behind", op.Statuses(1, "adopt", "--force", "--from-gen", "g"))
	assert.Contains(t, op.Sub(1, "adopt", "--force", "--from-gen", "g"), "it lacks step fix, which "+hosts[0].Address+" has")
	assert.Equal(t, "changed", op.Statuses(0, "adopt", "--force", "--from-gen", "g", "--limit", hosts[1].Address))
}

func TestAdoptFollowsALedgerThatWasLeftBehindOnlyAsFarAsItGoes(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)
	const steps = `cmds = [{ name = "a", cmd = "true" }, { name = "b", cmd = "true" }]`
	op.Steps(steps)
	op.Sub(0, "provision", "--through", "a")
	op.Steps("layer = 'app'\n" + steps)
	assert.Equal(t, "refused:behind", op.Statuses(1, "adopt", "--force"))
	assert.Equal(t, "changed", op.Statuses(0, "adopt", "--force", "--through", "a"))
}

func TestAdoptDoesNotStopShortOfALedgerThatWasLeftBehind(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)
	const steps = `cmds = [{ name = "a", cmd = "true" }, { name = "b", cmd = "true" }, { name = "c", cmd = "true" }]`
	op.Steps(steps)
	op.Sub(0, "provision", "--through", "b")
	op.Steps("layer = 'app'\n" + steps)
	assert.Equal(t, "refused:moved", op.Statuses(1, "adopt", "--force", "--through", "a"))
	assert.Equal(t, "changed", op.Statuses(0, "adopt", "--force", "--through", "b"))
}

func TestARequiredRepeatableStepMustHaveSucceededOnce(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps(`layer = 'base'` + "\n" + `cmds = [{ name = "firewall", repeatable = true, cmd = "test -e fit" }]`)
	op.Write("base.toml", op.Read("sub.toml"))
	op.Steps(`requires = ['base.toml']` + "\n" + `cmds = [{ name = "app", cmd = "true" }]`)
	host.Write("bake.sh", op.Sub(0, "export"))
	op.Sub(1, "provision", "-f", "base.toml")
	assert.Equal(t, "refused:requires", op.Statuses(1, "provision"))
	assert.Contains(t, op.Sub(1, "exec", "--", "sh bake.sh"), "does not show that its step firewall has run")

	host.Touch("fit")
	op.Sub(0, "provision", "-f", "base.toml")
	host.Remove("fit")
	op.Sub(1, "provision", "-f", "base.toml", "--rerun", "firewall")
	assert.Equal(t, "pending", op.Statuses(0, "plan"))
	op.Sub(0, "exec", "--", "sh bake.sh")
}

func TestUnderBusyBoxADiskThatTakesNoMoreLeavesNoLock(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.Isolated(harness.BusyBox)
	op.Steps(`cmds = [{ name = "a", cmd = "true" },
		{ name = "b", cmd = "cp /srv/sync /usr/bin/new && chmod +x /usr/bin/new && mv /usr/bin/new /usr/bin/sync" }]`)
	host.Write("srv/sync", "#!/bin/sh\ncase $* in *.sub-probe*) echo Input/output error >&2; exit 1 ;; esac")
	assert.Contains(t, op.Sub(1, "provision"), "step b exited with status 0, but not all that was written has reached the disk")
	assert.Equal(t, []string{"a"}, host.List("var/lib/sub/locks"))
	assert.NotContains(t, strings.Join(host.List("var/lib/sub"), " "), "probe")
}
