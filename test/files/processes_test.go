package files

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

func TestAFollowedStepFindsItselfInNoProcess(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		host.Write("/srv/look", `! grep -as 'worke[r]' /proc/[0-9]*/cmdline`)
		op.Steps(`[[provision.cmds]]
name = "start-worker"
repeatable = true
files = [{ content = "a", dest = "/srv/a", validate = 'sh /srv/look; test -s "$SUB_FILE" # worker' }]
probe = "sh /srv/look; : worker"
cmd = "echo waiting; until [ -e /srv/go ]; do sh /srv/look; done # worker"`)
		run := op.Start("provision", "-v")
		run.AwaitStderr("waiting")
		host.Write("/srv/go", "")
		assert.Contains(t, run.Exits(0), "1 changed")
		op.Sub(0, "plan", "--exit-code")
	})
}
