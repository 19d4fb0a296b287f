package release

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/release/releases"
)

func TestAReleaseReadsNotesAndSkippedLocks(t *testing.T) {
	old := releases.Built(t, releases.Commits[0]) // which knew no `when` and no fleet steps
	today := harness.NewOperator(t)
	hosts, released := today.InProcess(3), today.Using(old.Binary)
	const late = `[[provision.cmds]]
name = "never"
when = "false"
cmd = "echo never >>ran"
[[provision.cmds]]
name = "init"
scope = "fleet"
cmd = "echo init >>ran"
`
	today.Steps(steps("a") + late)
	today.Sub(0, "provision", "--limit", "!"+hosts[2].Address)
	released.Sub(2, "provision")

	// A checkout from before those steps, and a host that has nothing but notes.
	today.Steps(steps("a"))
	assert.Equal(t, "refused:ahead refused:ahead changed", released.Statuses(1, "provision"))
	assert.Equal(t, "ok ok ok", released.Statuses(0, "provision", "--allow", "ahead"))

	// One in which they are plain steps.
	today.Steps(steps("a", "never", "init"))
	assert.Equal(t, "refused:edited refused:edited", released.Statuses(1, "provision", "--limit", hosts[0].Address+","+hosts[1].Address))

	today.Steps(steps("a") + late)
	assert.Equal(t, "ok ok changed", today.Statuses(0, "provision"))
	for i, ran := range []string{"a init", "a", "a"} {
		assert.Equal(t, ran, hosts[i].Words("ran"))
	}
}
