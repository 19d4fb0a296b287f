package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMain(m *testing.M) { Main(m) }

func TestAStepRunsOnce(t *testing.T) {
	op := NewOperator(t)
	hosts := op.InProcess(2)
	op.Steps(`cmds = [{ name = "a", cmd = "echo $id >>ran" }]`)
	assert.Equal(t, "changed changed", op.Statuses(0, "provision"))
	assert.Contains(t, op.Sub(0, "provision"), "2 ok")
	assert.Equal(t, "2", hosts[1].Words("ran"))
}

func TestACloneHasItsOwnFilesAndTheSameHosts(t *testing.T) {
	op := NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps(`cmds = [{ name = "a", cmd = "echo first >>ran" }]`)
	commit := op.Commit("First")
	colleague := op.Clone()
	op.Edit("sub.toml", "first", "second")
	assert.Equal(t, commit, colleague.Git("rev-parse", "HEAD"))
	colleague.Sub(0, "provision")
	assert.Equal(t, "first", host.Words("ran"))
}

func TestARelayReachesTheHostAndCountsWhatIsSent(t *testing.T) {
	op := NewOperator(t)
	relay := op.Relay(op.InProcess(1)[0].Address, Link{})
	op.Hosts = []string{relay.Address}
	op.Steps(`cmds = [{ name = "a", cmd = "true" }]`)
	assert.Zero(t, relay.Sent())
	assert.Equal(t, "changed", op.Statuses(0, "provision"))
	assert.Positive(t, relay.Sent())
}
