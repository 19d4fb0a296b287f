package estate

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

func newPausing(t *testing.T, pause string) *site {
	t.Helper()
	s := newSite(t, 2)
	// A host that has the file "wilts" is well only when it is first asked.
	s.role("sub", "cmds = ["+records("a", "")+"]\n"+hooks+"pause = '"+pause+`'
verify = true
verify_timeout = "1ms"
[query]
well = { cmd = "echo >>asked; test ! -e wilts || test $(wc -l <asked) = 1", type = "ok" }
[test]
well = "host.well"`, 1, 2)
	return s
}

func TestABatchIsVerifiedAgainAfterThePause(t *testing.T) {
	s := newPausing(t, "10ms")
	assert.Equal(t, "changed changed", s.Statuses(0, "provision"))
	assert.Equal(t, "\n\n", s.hosts[0].Read("asked"))
	assert.Equal(t, "\n", s.hosts[1].Read("asked"), "there is no pause after the last batch")
}

func TestAHostThatFailsAfterThePauseIsTakenOutAgain(t *testing.T) {
	s := newPausing(t, "10ms")
	s.hosts[0].Touch("wilts")
	for range 2 {
		assert.Equal(t, "failed not-started", s.Statuses(1, "provision"))
	}
	assert.Equal(t, "out1 in1 out1 out1", s.Words("hooks"))
	assert.Equal(t, "a | ", s.ran())
}

func TestCtrlCEndsAPause(t *testing.T) {
	s := newPausing(t, "24h")
	run := s.StartJSON("provision")
	run.AwaitStderr("pausing for 24h")
	run.Signal(os.Interrupt)
	assert.Equal(t, "changed not-started", run.Statuses(130))
	assert.Equal(t, "out1 in1", s.Words("hooks"))
}

func TestAHostThatDiesInThePauseIsNotTakenForDone(t *testing.T) {
	t.Parallel()
	op := harness.NewOperator(t)
	canary, other := op.Isolated(harness.Dash), op.Isolated(harness.Dash)
	op.SSH = "reconnect = '1ms'\n"
	op.Steps(`cmds = [{ name = "a", cmd = "touch /srv/ran" }]
rollout = { pause = "1ms", verify = true, verify_timeout = "1ms" }
[query]
well = { type = "ok", cmd = "! test -e /srv/asked && touch /srv/asked || { mkdir /srv/again && sleep 600; }" }
[test]
well = "host.well"`)
	run := op.StartJSON("provision")
	canary.AwaitFile("/srv/again")
	canary.Stop()
	assert.Equal(t, "failed not-started", run.Statuses(1))
	canary.Boot()
	assert.Equal(t, "failed not-started", op.Statuses(1, "provision"))
	assert.False(t, other.Has("/srv/ran"))
}
