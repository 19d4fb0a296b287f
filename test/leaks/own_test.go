package leaks

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

func TestALogIsShownMaskedThoughItsTemplateIsRenderedLate(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)
	op = op.With("TOKEN=" + fromEnv)
	op.Steps(`cmds = [{ name = "late", when = "host.up", secrets = ["TOKEN"], cmd = "echo shown; cat f", files = [{ dest = "f", template = true, content = "{{ urlquery .secrets.TOKEN }}\n" }] }]
[secrets]
TOKEN = { env = "TOKEN" }
[query]
up = { cmd = "true", type = "ok" }`)
	op.Sub(0, "provision")
	assert.Contains(t, op.Sub(0, "logs"), "shown\n***")
	assert.NotContains(t, op.Sub(0, "logs", "--reveal"), url.QueryEscape(fromEnv))
}

func TestTheHintToTakeHostsOverIsNotMasked(t *testing.T) {
	op := harness.NewOperator(t)
	hosts := op.InProcess(2)
	op = op.With("TOKEN=127.0.0")
	op.Steps(`cmds = [{ name = "a", secrets = ["TOKEN"], cmd = "true" }]` + "\n[secrets]\nTOKEN = { env = 'TOKEN' }")
	op.Sub(0, "provision")
	op.Edit("sub.toml", "gen = 'g'", "gen = 'h'")
	assert.Contains(t, op.Sub(1, "plan", "--limit", "!"+hosts[1].Address), "sub adopt --from-gen g --limit '!"+hosts[1].Address+"'")
}
