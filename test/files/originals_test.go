package files

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryForeignContentIsSavedUnderItsRealPath(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		r.run("cd /srv; mkdir real elsewhere; ln -s real alias; echo first >real/a; ln -s /srv/elsewhere d")
		r.Steps(`cmds = [
			{ name = "one", files = [{ content = "", dest = "/srv/alias/a" }, { absent = true, dest = "/srv/d" }], cmd = "cd /srv; echo second >real/a; mkdir d; echo inner >d/x" },
			{ name = "two", files = [{ content = "2", dest = "../../../../../../../../../srv/real/a" }, { content = "", dest = "/srv/d/x" }] }]`)
		r.apply(0)
		assert.ElementsMatch(t, []string{"first\n", "second\n"}, r.originals(t, "/srv/real/a"))
		assert.Equal(t, []string{"inner\n"}, r.originals(t, "/srv/d/x"))
		assert.Empty(t, r.host.List("/srv/elsewhere"), "a link that was saved is not followed")
		assert.Equal(t, "700:0:0", stat(r.Operator, "/var/lib/sub/originals"))
	})
}

func TestOnlyAnEditOfASecretIsNotSaved(t *testing.T) {
	op, host := newHost(t)
	r := remover{Operator: op, host: host}
	op.Write("key", "hunter2")
	op.Steps(`cmds = [{ name = "s", repeatable = true, secrets = ["K"], files = [{ secret = "K", dest = "/srv/key" }, { content = "", dest = "/srv/plain" },
			{ content = "{{ .host.name }}", dest = "/srv/name", template = true }, { content = "{{ .secrets.K }}", dest = "/srv/word", template = true }] }]
		[secrets]
		K = { file = "key" }`)
	op.Sub(0, "provision")
	r.run("echo edit | tee -a /srv/key /srv/word | tee /srv/name >/srv/plain")
	op.Sub(0, "provision")
	assert.Equal(t, []string{"edit\n"}, r.originals(t, "/srv/plain"))
	assert.Equal(t, []string{"edit\n"}, r.originals(t, "/srv/name"))
	assert.Empty(t, r.originals(t, "/srv/word"))

	r.exported = true
	op.Steps(`cmds = [{ name = "later", repeatable = true, files = [{ content = "", dest = "/srv/key" }] }]`)
	r.apply(0)
	assert.Empty(t, r.originals(t, "/srv/key"))
	r.run("echo edit >/srv/key")
	op.Sub(0, "provision")
	assert.Equal(t, []string{"edit\n"}, r.originals(t, "/srv/key"))
}

func TestAFileThatIsEditedDuringTheRunIsNotLost(t *testing.T) {
	op, host := newHost(t)
	op.Steps(`cmds = [{ name = "s", repeatable = true, files = [{ content = "1", dest = "/srv/a", validate = 'echo edit >/srv/a; : "$SUB_FILE"' }] }]`)
	op.Sub(0, "provision")
	assert.Equal(t, []string{"edit\n"}, remover{Operator: op, host: host}.originals(t, "/srv/a"))
	op.Edit("sub.toml", `"1"`, `"2"`)
	assert.Contains(t, op.Sub(1, "provision"), "has changed during the run")
	assert.Equal(t, "edit\n", host.Read("/srv/a"))
}
