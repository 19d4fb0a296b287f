//go:build linux

package rehearsal

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/yard"
)

const cluster = `
[provision.rollout]
batches = ["100%"]
before = "touch hooked"
after = "touch hooked"
pause = "1h"

[[provision.cmds]]
name = "serve"
secrets = ["PW", "OWN", "KEY"]
cmd = '''
[ "$SUB_REHEARSAL $USER $HOME $PWD $(hostname) $stage $KEY" = "1 root /root /root $SUB_HOST trial test-key" ]
[ -n "$PW" ] && [ "$PW" != real ]
echo "$OWN" >/srv/own
echo "$SUB_HOST" >/srv/index.html
httpd -h /srv
'''

[[provision.cmds]]
name = "hosts-file"
cmd = "sed -i '$a 192.0.2.99 extra' /etc/hosts && mv /etc/resolv.conf /srv && cp /srv/resolv.conf /etc"

[[provision.cmds]]
name = "init"
scope = "fleet"
cmd = "echo $SUB_HOST >/srv/leader"

[[provision.cmds]]
name = "join"
let = { seed = "find(hosts, .leader != '').address", leader = "find(hosts, .leader != '').name" }
cmd = '[ "$(wget -qO- "http://$seed/")" = "$leader" ] && wget -qO /srv/heard "http://$leader/"'

[vars]
stage = { cmd = "touch read; echo production" }

[secrets]
PW = { cmd = "touch read; echo real" }
OWN = { cmd = "touch read; echo real", per_host = true }
KEY = { cmd = "touch read; echo real" }

[query]
leader = "cat /srv/leader 2>/dev/null || :"
heard = "cat /srv/heard"
own = "sha256sum </srv/own"

[test]
one_leader = "count(hosts, .leader != '') == 1"
all_heard_it = "host.heard == find(hosts, .leader != '').name"
own_secrets = "len(uniq(map(hosts, .own))) == 3"
`

func TestAClusterIsBuiltWithoutHooksOrRealSecrets(t *testing.T) {
	underEachEngine(t, func(t *testing.T, s *site) {
		require.NoError(t, os.Chmod(s.Dir, 0o777)) // so that a hook could
		s.inventory(20)
		s.Write("test/key", "test-key\n")
		s.file("claim = false\nsudo = true\n"+cluster, `secrets = { KEY = { file = "test/key" } }`, `vars = { stage = "trial" }`)
		assert.Contains(t, s.Sub(2, "rehearse"), "there are 20 hosts, and a rehearsal has at most 12 stand-ins; choose one or two of each kind, as with: --limit web1")
		assert.Equal(t, []string{"web1", "web2", "web7"}, s.rehearse("fresh again", "--limit", "web1,web2,web7").Hosts)
		assert.False(t, s.Has("hooked") || s.Has("read"))
	})
}

func TestEachPhaseFailsForItsOwnReason(t *testing.T) {
	s := newSite(t, yard.Podman)
	s.inventory(1)
	past := step("base", "mkdir /srv/app") + step("conf", "echo old >/srv/app/conf")
	s.file(past)
	s.Commit("the past")
	for _, each := range []struct{ name, steps, verdicts, said string }{
		{"a history that has rotted", past + step("unpack", "tar xf /srv/by-hand.tar"), "!fresh (again) (upgrade) (compare)", "by-hand.tar"},
		{"a test", past + "[query]\nconf = 'cat /srv/app/conf'\n[test]\nnew = 'host.conf == \"new\"'", "!fresh (again) (upgrade) (compare)", `host.conf = \"old\"`},
		{"a step that a test undoes", past + step("flag", "touch /srv/flag", "repeatable = true", "probe = 'test -e /srv/flag'") +
			"[query]\nx = 'rm /srv/flag'\n[test]\nx = 'host.x == \"\"'", "fresh !again (upgrade) (compare)", "a second plan is not empty"},
		{"an edit", strings.Replace(past, "old", "new", 1), "fresh again !upgrade (compare)", "accepts = ["},
		{"a removed step", step("base", "mkdir /srv/app"), "fresh again !upgrade (compare)", "may not be renamed or removed"},
	} {
		s.file(each.steps)
		said := s.rehearse(each.verdicts, "--from", "HEAD", "--retry", "0").said
		assert.Contains(t, said, each.said, each.name)
		assert.NotRegexp(t, `sub (provision|plan|logs|resolve|adopt|status|query)`, said, "a stand-in has a real host's name")
	}

	s.file(past)
	s.Edit("sub.toml", "gen = 'g'", "gen = 'h'")
	assert.Contains(t, s.rehearse("fresh again !upgrade (compare)", "--from", "HEAD").said, "sub.toml is of generation h, and HEAD built web1 as g")

	s.file(past + step("broken", "false"))
	s.Commit("broken")
	s.file(past)
	said := s.Sub(1, "rehearse", "--from", "HEAD")
	assert.Contains(t, said, "HEAD:sub.toml")
	assert.Contains(t, said, "the stand-ins cannot be built as they were at HEAD")
}

func TestATestSecretIsMaskedAndAContainersLimitIsNamed(t *testing.T) {
	s := newSite(t, yard.Podman)
	s.inventory(1)
	s.Env = append(s.Env, "TEST_PW=hunter2", "SUB_SUDO_PASSWORD=of-production")
	const secret, source = "[secrets]\nPW = { env = 'UNSET' }\n", `secrets.PW = { env = "TEST_PW" }`
	for script, hint := range map[string]string{"wget http://192.0.2.11/": "add it to reach in [rehearse]", "echo 1 >/proc/sys/vm/swappiness": "SUB_REHEARSAL"} {
		s.file(step("a", `echo "it is $PW"; if grep -a -e TEST_PW -e of-production /proc/[0-9]*/environ; then exit 0; fi; `+script, "secrets = ['PW']")+secret, source)
		said := s.rehearse("!fresh (again)", "-v").said
		assert.Contains(t, said, hint)
		assert.Contains(t, said, "it is ***")
		assert.NotContains(t, said, "hunter2")
	}
}

func TestWhatASquashForgetsFailsCompare(t *testing.T) {
	lab.OnlyInCI(t)
	underEachEngine(t, func(t *testing.T, s *site) {
		s.inventory(1)
		s.file(step("all", "echo a >/srv/conf; echo hunter2 >'/srv/left over'; echo bo:x:1000:1000::/:/bin/sh >>/etc/passwd; echo bo:x:1000: >>/etc/group"))
		s.Commit("the past")
		s.file(step("all", "echo a >/srv/conf; chmod 600 /srv/conf"))
		accepts := regexp.MustCompile(`accepts = \[.*]`).FindString(s.Sub(2, "check", "--against", "HEAD"))
		squashed := step("all", "echo a >/srv/conf; chmod 600 /srv/conf", accepts)
		s.inventory(2) // web2 is new, and so starts blank

		s.file(squashed)
		page := s.Sub(1, "rehearse", "--from", "HEAD", "--format", "markdown")
		assert.Contains(t, page, "## sub rehearse: compare failed")
		assert.Contains(t, page, "### Differences on `web1`\n\n```text\n"+
			"account  bo              only on grown\n"+
			"group    bo              only on grown\n"+
			"file     /srv/conf       mode: 0600 on fresh, 0644 on grown\n"+
			"file     /srv/left over  only on grown\n```")
		assert.NotContains(t, page, "hunter2")

		s.file(squashed+step("tidy", "chmod 600 /srv/conf; rm -f /srv/left*"), `ignore = ["account:b?", "group:bo"]`)
		s.rehearse("fresh again upgrade-cached compare", "--from", "HEAD")
	})
}

func TestWhatARetiredHostLeavesOnTheOthersIsFoundWhereverItIs(t *testing.T) {
	lab.OnlyInCI(t)
	s := newSite(t, yard.Podman)
	s.inventory(4)
	s.file(step("peers", "true", "repeatable = true", `let.peers = "map(hosts, .name)"`,
		`files = [{ each = "host.vars.peers", content = "", dest = "/var/peers/{{ .item }}", template = true }]`) +
		step("keys", "touch /etc/shadow; chmod $mode /etc/passwd /etc/shadow; echo \"root:$hash:\" >/etc/shadow; echo \"127.0.1.1 $mode\" >>/etc/hosts") + "[vars]\nmode = '644'\nhash = '!'")
	s.Commit("four hosts")
	s.inventory(2)
	s.Edit("sub.toml", "mode = '644'\nhash = '!'", "mode = '600'\nhash = '$6$salt$hash'")
	assert.Contains(t, s.Sub(1, "rehearse", "--from", "HEAD", "--limit", "web1"), `web1:
  account  root             password: set on fresh, locked on grown
  file     /etc/passwd      mode: 0600 on fresh, 0644 on grown
  file     /etc/shadow      mode: 0600 on fresh, 0644 on grown
  file     /var/peers/web3  only on grown

`)
	assert.Equal(t, []string{"web1", "web2", "web3", "web4"}, s.rehearse("fresh again upgrade !compare", "--from", "HEAD").Hosts)
}

func TestTheCacheHoldsThreeSetsAndOnlyWhatComesBackWhole(t *testing.T) {
	lab.OnlyInCI(t)
	s := newSite(t, yard.Podman)
	s.inventory(1)
	cached := func() int { return strings.Count(s.Shell("podman images --format '{{.Repository}}'"), "sub-rehearsal") }
	s.file(step("serve", "httpd -h /srv"))
	s.Commit("a server that no init would start again")
	s.rehearse("fresh again upgrade compare", "--from", "HEAD")
	assert.Zero(t, cached())

	s.file(step("a", `echo "$release" >/srv/release; echo 192.0.2.99 extra >>/etc/hosts`) + "[vars]\nrelease = 0")
	s.Commit("files only")
	for release := range 4 {
		s.rehearse("fresh again upgrade compare", "--from", "HEAD", "--var", fmt.Sprint("release=", release))
	}
	assert.Equal(t, 3, cached())
	s.rehearse("fresh again upgrade-cached compare", "--from", "HEAD", "--var", "release=3")

	s.file(step("a", "touch /run/in-memory"))
	s.Commit("something that an image lacks")
	s.file(step("a", "touch /run/in-memory") + step("b", "test -e /run/in-memory"))
	s.rehearse("fresh again upgrade compare", "--from", "HEAD")
	assert.Contains(t, s.rehearse("fresh again upgrade compare", "--from", "HEAD").said, "that failed on cached stand-ins")
}

func TestAnEstateHasAnImageAndVarsForEachRole(t *testing.T) {
	lab.OnlyInCI(t)
	s := newSite(t, yard.Podman)
	s.Import("localhost/other", s.BusyBoxRoot(), map[string]string{"/etc/other": ""})
	s.Write("sub.toml", fmt.Sprintf("[estate]\nfiles = ['roles/*.toml']\n[rehearse]\nimage = %q\nvars = { port = 1, mirror = 'near' }", yard.BusyBox))
	s.Write("base.toml", "[vars]\nmirror = 'far'\n[provision]\ngen = 'base'\nlayer = 'base'\n"+step("base", `echo "$mirror" >/srv/base`))
	role := func(name, tables string) {
		s.Write("roles/"+name+".toml", fmt.Sprintf("[[collect]]\ntype = 'gen/list'\nhosts = ['%s1.example.org']\n%s", name, tables))
	}
	const provision = "[vars]\nport = 0\n[provision]\nrequires = ['../base.toml']\n"
	role("web", provision+"gen = 'web'\n"+step("serve", `grep near /srv/base; [ "$port" = 1 ] && [ ! -e /etc/other ]; httpd -h /srv`))
	role("lb", "[[collect]]\ntype = 'gen/sub'\npath = 'web.toml'\nmanage = false\n[rehearse]\nimage = 'localhost/other'\nvars = { port = 2 }\n"+provision+"gen = 'lb'\n"+
		step("ask", `[ "$port" = 2 ] && [ -e /etc/other ]; wget -qO- "http://$web/base" http://web1.example.org/base`, `let.web = "find(hosts, .name contains 'web').address"`))
	role("router", "[ssh]\nshell = 'none'\n[query]\nversion = 'show version'\n[test]\nnew = 'host.version == \"9\"'")
	s.Commit("an estate")

	assert.Equal(t, []string{"web1.example.org", "lb1.example.org"}, s.rehearse("fresh again upgrade compare", "--from", "HEAD").Hosts)
	s.Write("roles/lb.toml", s.Read("roles/lb.toml")+"[test]\nnamed = 'host.name != \"\"'")
	s.rehearse("fresh again", "--limit", "web1.example.org")
	assert.Contains(t, s.rehearse("!fresh (again)", "--limit", "lb1.example.org").said, "roles/lb.toml reads web1.example.org, and none of those is built here")
	assert.Equal(t, []string{"web1.example.org"}, s.rehearse("fresh again", "-f", "roles/web.toml", "--image", yard.BusyBox, "--var", "port=1", "--var", "mirror=near").Hosts)
}

func TestAVaultVarIsMadeUp(t *testing.T) {
	s := newSite(t, yard.Podman)
	s.Write("inventory/hosts", "web1 ansible_host=192.0.2.11\n")
	s.Write("inventory/group_vars/all.yml", "db_password: real-password\napi: {keys: [real-key]}\ntoken: real-token\n")
	s.Write("password", "x\n")
	s.Env = append(s.Env, "ANSIBLE_VAULT_PASSWORD_FILE="+s.Path("password"), "TOKEN=test-token")
	s.StartProgram(lab.Need(t, "ansible-vault"), "encrypt", "inventory/group_vars/all.yml").Exits(0)
	s.file(step("a", `echo "$db_password $api $token" | tee /srv/given | grep -x 'MadeUp[0-9a-f]* {"keys":\["MadeUp[0-9a-f]*"]} test-token'`,
		`files = [{ content = "{{ .hosts | toJson }}", dest = "/srv/fleet", template = true }]`)+step("b", "if grep real- /srv/*; then exit 1; fi"), `secrets = { token = { env = "TOKEN" } }`)
	s.Edit("sub.toml", header, "[[collect]]\ntype = 'gen/ansible'\npath = 'inventory'\n")
	s.rehearse("fresh again")

	s.Sub(0, "check")
	s.Using("").Sub(0, "render", "--to", "out")
	assert.Contains(t, s.Read("out/web1/srv/fleet"), `"db_password":"***"`)
	assert.NotContains(t, s.Read("out/web1/srv/fleet"), "real-")
}

func TestAnImageWithAnInitBootsItAndReboots(t *testing.T) {
	lab.OnlyInCI(t)
	underEachEngine(t, func(t *testing.T, s *site) {
		require.NoError(t, os.Symlink("../bin/busybox", s.BusyBoxRoot()+"/sbin/init"))
		s.Import("localhost/with-init", s.BusyBoxRoot(), map[string]string{"/etc/inittab": "::once:/bin/sh -c 'echo boot >>/srv/boots'\n", "/usr/sbin/policy-rc.d": "exit 101"})
		s.inventory(1)
		s.file("reboot_command = 'false'\n" + step("a", "test ! -e /usr/sbin/policy-rc.d; echo 192.0.2.99 extra >>/etc/hosts", "reboot = true") +
			step("b", `[ "$(wc -l </srv/boots)" = 2 ]; grep extra /etc/hosts; sed -i /extra/d /etc/hosts`, "retries = 20", "retry_delay = '100ms'"))
		s.rehearse("fresh again", "--image", "localhost/with-init")
	})
}

func TestTheSysctlRecipeWritesOnlyItsFile(t *testing.T) {
	s := newSite(t, yard.Podman)
	s.inventory(1)
	s.Sub(0, "add", "sysctl")
	s.file("[[provision.cmds]]\nname = 'tune'\nuse = 'recipes/sysctl'\nwith.settings = { 'vm.swappiness' = 7, 'net.bridge.absent' = 1 }\n" + step("look", "grep 'vm.swappiness = 7' /etc/sysctl.d/*"))
	s.rehearse("fresh again")
}

func TestThePastEmbedsItsOwnFiles(t *testing.T) {
	lab.OnlyInCI(t)
	s := newSite(t, yard.Podman)
	s.Write("cue.mod/module.cue", "module: \"example.org/site\"\nlanguage: version: \"v0.12.0\"\n")
	s.Write("live/sub.cue", `@extern(embed)
package live
collect: [{type: "gen/list", hosts: ["web1.example.org"]}]
provision: {gen: "g", cmds: [{name: "conf", cmd: _ @embed(file=conf.sh, type=text)}]}`)
	s.Write("live/conf.sh", "echo old >/srv/conf\n")
	s.Commit("the past")
	args := []string{"-f", "live/sub.cue", "--image", yard.BusyBox, "--from", "HEAD"}
	s.rehearse("fresh again upgrade compare", args...)
	s.Sub(0, "check", "-f", "live/sub.cue", "--against", "HEAD")

	s.Write("live/conf.sh", "echo new >/srv/conf\n")
	assert.Contains(t, s.rehearse("fresh again !upgrade (compare)", args...).said, "accepts")
	assert.Contains(t, s.Sub(2, "check", "-f", "live/sub.cue", "--against", "HEAD"), "step conf")
}
