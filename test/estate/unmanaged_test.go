package estate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const readsOthers = `cmds = [
	{ name = "pool", repeatable = true, files = [{ dest = "~/pool", template = true, content = "{{ range .hosts }}{{ .name }}:{{ .vars.port }}:{{ join \"+\" .groups }} {{ end }}" }] },
	{ name = "seen", let.homes = 'join(map(hosts, .home), " ")', cmd = 'echo $homes >seen' },
	{ name = "once", scope = "fleet", cmd = "echo once >>ran" },
]
[vars]
port = 80
[query]
home = 'echo $HOSTNAME'
[test]
each = 'host.name == "h1"'
all = 'len(hosts) == 3'
[[task.t.cmds]]
name = "t"
cmd = "echo t >>ran"
`

func TestHostsThatAreNotManagedAreOnlyRead(t *testing.T) {
	s := newSite(t, 3)
	s.role("sub", readsOthers+hooks+s.inventory("others", "manage = false\ngroups = ['other']", 1, 2, 3), 1)
	assert.Equal(t, "changed", s.Statuses(0, "provision"))
	assert.Equal(t, "changed", s.Statuses(0, "run", "t"))
	assert.Equal(t, "h1:80:other+sub h2:80:other h3:80:other", s.hosts[0].Words("pool"))
	assert.Equal(t, "host1 host2 host3", s.hosts[0].Words("seen"))
	s.Sub(0, "test")
	s.Sub(0, "adopt", "--force")
	s.Sub(0, "exec", "touch executed")
	assert.Contains(t, s.Sub(2, "provision", "--limit", "h2"), "manage = false")
	assert.Empty(t, s.hosts[1].List("."))
	assert.Empty(t, s.hosts[2].List("."))

	s.hosts[2].Stop()
	assert.Equal(t, "ok", s.Statuses(0, "provision"), "a host that is only read stops no rollout")
}

func TestAnotherFilesHostsKeepTheirVarsGroupsAndLogin(t *testing.T) {
	s := newSite(t, 3)
	s.role("roles/web", "[vars]\nport = 8080\n"+s.inventory("unmanaged", "manage = false", 1), 2, 3)
	s.Edit("roles/web.toml", `gen = "roles/web"`, `gen = "web"`)
	s.Edit("roles/web.toml", `["roles/web"]`, `["web"]`)
	const borrows = "[[collect]]\ntype = 'gen/sub'\npath = 'roles/web.toml'\nmanage = false\ngroups = ['pool']\n"
	s.role("sub", readsOthers+borrows, 1)
	s.Sub(0, "provision")
	assert.Equal(t, "h1:80:sub h2:8080:pool+web h3:8080:pool+web", s.hosts[0].Words("pool"))

	s.Write("monitor.toml", borrows+"[query]\nhome = 'echo $HOSTNAME'\n[test]\nup = 'map(hosts, .home) == [\"host2\", \"host3\"]'")
	s.Sub(0, "test", "-f", "monitor.toml") // which has no [ssh]
}

func TestAnEstateThatManagesNoHostIsNoSuccess(t *testing.T) {
	s := newSite(t, 1)
	s.role("web", "cmds = ["+records("a", "")+"]", 1)
	s.Edit("web.toml", "[[collect]]\n", "[[collect]]\nmanage = false\n")
	s.Write("all.toml", "estate.files = ['web.toml']")
	for _, command := range []string{"plan", "provision", "status"} {
		assert.Contains(t, s.Sub(1, command, "-f", "all.toml"), "there are no hosts to act on")
	}
}

func TestFilesMayNotTakeHostsInACycle(t *testing.T) {
	s := newSite(t, 1)
	s.role("a", "[[collect]]\ntype = 'gen/sub'\npath = 'b.toml'", 1)
	s.role("b", "[[collect]]\ntype = 'gen/sub'\npath = './a.toml'", 1)
	assert.Regexp(t, `b.toml:\d+: gen/sub makes a cycle: a.toml takes hosts from b.toml takes hosts from a.toml`, s.Sub(2, "check", "-f", "a.toml"))
}

func TestAFileRunsAfterThoseWhoseHostsItReads(t *testing.T) {
	s := newSite(t, 2)
	s.role("balancer", "cmds = ["+records("a", "")+"]\n[[collect]]\ntype = 'gen/sub'\npath = 'web.toml'\nmanage = false", 1)
	s.role("web", "cmds = ["+records("a", "")+"]", 2)
	assert.Equal(t, "web.toml: changed; balancer.toml: changed", s.Statuses(0, "provision", "-f", "balancer.toml", "-f", "web.toml"))
}

func TestWhoReadsAHostMakesNoDifferenceToIt(t *testing.T) {
	s := newEstate(t)
	s.Edit("base.toml", "echo base >>ran", "echo $port${own-} >>ran")
	s.append("base.toml", "[vars]\nport = 22\ntier = 'plain'")
	s.append("web.toml", "[vars]\nown = 1\ntier = 'front'")
	s.append("db.toml", "[[collect]]\ntype = 'gen/sub'\npath = 'web.toml'\nmanage = false\nvars.port = 9100")
	assert.Equal(t, "h1\nh2\n", s.Sub(0, "collect", "--where", `host.vars.tier != "plain"`))
	s.Sub(0, "provision")
	assert.Equal(t, "22 web | 22 web | 22 db", s.ran())
}
