package files

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPlanQuotesOnlyWhatAnyoneMayRead(t *testing.T) {
	op, _ := newHost(t, "cd /srv; mkdir -m 700 closed; ln -s . alias; echo typed | tee private >closed/a; chmod 600 private")
	op.Write("key", "hunter2")
	layer(t, op, `cmds = [{ name = "s", files = [{ secret = "K", dest = "/srv/key", mode = "0644" }] }]
		[secrets]
		K = { file = "key" }`)
	op.Sub(0, "provision", "-f", "base.toml")
	const cure, secret = "to see it, give its entry diff = true", "it may hold secrets"
	for entry, want := range map[string]string{
		`dest = "/srv/new"`:                    "+text",
		`dest = "/srv/new", diff = false`:      "its entry has diff = false",
		`dest = "/srv/new", mode = "0640"`:     cure,
		`dest = "/srv/private", mode = "0644"`: cure,
		`dest = "/srv/closed/a"`:               cure,
		`dest = "/srv/private", diff = true`:   "+text",
		`dest = "/srv/key", diff = true`:       secret,
		`dest = "/srv/alias/key", diff = true`: secret,
	} {
		op.Steps(`cmds = [{ name = "s", files = [{ content = "text", ` + entry + ` }] }]`)
		plan := op.Sub(0, "plan")
		assert.Contains(t, plan, want, entry)
		if want != "+text" {
			assert.NotRegexp(t, `\+text|typed|hunter2`, plan, entry)
		}
	}
}

func TestDiffIsInNoDigest(t *testing.T) {
	op, _ := newHost(t)
	op.Steps(`cmds = [{ name = "s", files = [{ content = "", dest = "/srv/a" }] }]`)
	op.Sub(0, "provision")
	op.Edit("sub.toml", "content", "diff = false, content")
	op.Sub(0, "plan", "--exit-code")
}
