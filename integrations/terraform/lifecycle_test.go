package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

func TestFromPlanToDestroy(t *testing.T) {
	underCLIs(t, 2, func(t *testing.T, p *project) {
		conf := `{ name = "conf", repeatable = true, files = [{ src = "conf", dest = "conf" }] },`
		p.write("conf", "port 80\n")
		p.fleet(step("a") + conf)
		assert.Contains(t, p.plan(pending), "h1, h2: blank, and will be claimed run a (new)")
		assert.Equal(t, []string{"", ""}, p.ran())
		p.apply(0)
		p.plan(idle)

		lab.Write(t, p.servers[1].Path("conf"), "port 81\n")
		said := p.plan(pending)
		assert.Contains(t, said, `- "h2" = [ - "conf", ]`)
		assert.Contains(t, said, "-port 81 +port 80")
		p.apply(0)
		assert.Equal(t, "port 80", read(p.servers[1].Path("conf")))

		p.fleet(`{ name = "a", cmd = "true" },` + conf)
		assert.Contains(t, p.plan(refused), "accepts = [")
		p.fleet(conf)
		assert.Contains(t, p.plan(refused), `allow = ["ahead"]`)

		p.fleet(step("a") + conf + step("b"))
		assert.NotContains(t, p.apply(0), "replace")
		p.servers[0].Stop()
		assert.Contains(t, p.plan(pending), "h1: cannot be read now; the apply tries again, and fails if it cannot maybe run a maybe run conf maybe run b")
		p.run(0, "destroy", "-auto-approve")
		assert.Equal(t, []string{"a b", "a b"}, p.ran())
		assert.FileExists(t, p.servers[1].Path(".sub/locks/b"))
	})
}

func TestAFailedApplyIsTriedAgain(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		steps := step("a") + `{ name = "b", cmd = "echo the-reason; test -e mended" }, { name = "up", repeatable = true, cmd = "touch up", probe = "test -e up" }`
		p.fleet(steps, `query = { well = { cmd = "test ! -e ~/ill", type = "ok" } }`, `test = { is_well = "host.well" }`)
		assert.Contains(t, p.apply(1), "| the-reason")
		assert.NotContains(t, p.state(), "sub_fleet")
		lab.Write(t, p.servers[0].Path("mended"), "")
		p.apply(0)
		assert.Equal(t, []string{"a"}, p.ran())

		// The steps succeed here, so only the resource can remember that the tests did not.
		require.NoError(t, os.Rename(p.servers[0].Path("up"), p.servers[0].Path("ill")))
		assert.Contains(t, p.apply(1), "The test is_well failed")
		require.NoError(t, os.Remove(p.servers[0].Path("ill")))
		p.plan(pending)
		p.apply(0)
		p.plan(idle)
	})
}

func TestAFleetMovesBetweenTOMLAndHCL(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		p.write("conf", "{{ if .vars.tls }}tls{{ end }} {{ toJson .vars.ports }} {{ add .vars.workers 1 }}")
		p.write("sub.toml", fmt.Sprintf(`vars = { tls = false, ports = [80, 443], workers = 4, zip = "1234" }
ssh.opts = [%q]
collect = [{ type = "gen/list", hosts = [%q] }]
query.who = "id -un"
[provision]
gen = "g"
state_dir = "~/.sub"
rollout.batches = [1, "50%%"]
[[provision.cmds]]
name = "a"
scope = "fleet"
let = { who = "host.who" }
cmd = "echo a >>ran"
[[provision.cmds]]
name = "b"
repeatable = true
files = [{ src = "conf", dest = "conf", template = true, mode = "0640", owner = %d }]
cmd = "echo b$workers$zip >>ran"`, remote.Quote(p.Flags()...), p.servers[0].Address, os.Getuid()))
		p.runProgram(0, lab.Sub(t), "provision")

		p.configure(`resource "sub_fleet" "web" {
  hosts = { "ADDRESS" = {} }
  file  = "sub.toml"
}`)
		p.run(1, "import", "sub_fleet.web", "no-hosts")
		p.run(0, "import", "sub_fleet.web", "g:"+p.servers[0].Address)
		assert.NotContains(t, p.apply(0), "will run")
		p.write("sub.toml", strings.Replace(readWhole(t, filepath.Join(p.dir, "sub.toml")), "workers = 4", "workers = 5", 1))
		assert.Contains(t, p.apply(0), "run b (changed)")

		p.configure(fmt.Sprintf(`resource "sub_fleet" "web" {
  hosts = { "ADDRESS" = { vars = { tls = false } } }
  ssh   = SSH
  vars  = { ports = [80, 443], workers = 5, zip = "1234" }
  query = { who = { cmd = "id -un" } }
  provision = { gen = "g", state_dir = "~/.sub", rollout = { batches = [1, "50%%"], verify = false }, cmds = [
    { name = "a", scope = "fleet", let = { who = "host.who" }, cmd = "echo a >>ran" },
    { name = "b", repeatable = true, cmd = "echo b$workers$zip >>ran", files = [{ src = "conf", dest = "conf", template = true, mode = "0640", owner = %d }] },
  ] }
}`, os.Getuid()))
		p.apply(0)
		p.plan(idle)
		p.runProgram(0, lab.Sub(t), "plan", "--exit-code")
		assert.Equal(t, []string{"a b41234 b51234"}, p.ran())
	})
}

func TestARecipeIsTheSameStepInHCL(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		p.write("recipes/note/recipe.toml", `cmd = 'eval "set -- $words_words"; echo "$# $times $loud" >>ran'
params = { words = { doc = "What.", type = "list" }, times = { doc = "How often.", default = 1 }, loud = { doc = "How.", default = false } }`)
		const resource = `resource "sub_fleet" "web" {
  hosts     = { "ADDRESS" = {} }
  ssh       = SSH
  provision = { gen = "g", state_dir = "~/.sub", cmds = [{ name = "a", use = "recipes/note", with = { %s } }] }
}`
		p.configure(fmt.Sprintf(resource, `wrods = "[]"`))
		assert.Contains(t, p.run(1, "validate"), "provision.cmds[0].with.wrods")
		p.configure(fmt.Sprintf(resource, `words = ["a b", "c"], times = 3, loud = true`))
		p.apply(0)
		p.write("sub.toml", fmt.Sprintf(`ssh.opts = [%q]
collect = [{ type = "gen/list", hosts = [%q] }]
provision = { gen = "g", state_dir = "~/.sub", cmds = [{ name = "a", use = "recipes/note", with = { words = ["a b", "c"], times = 3, loud = true } }] }`,
			remote.Quote(p.Flags()...), p.servers[0].Address))
		p.runProgram(0, lab.Sub(t), "plan", "--exit-code")
		assert.Equal(t, []string{"2 3 true"}, p.ran())
	})
}

func TestEachRepeatsAnEntryInHCL(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		const sites = `{ name = "sites", repeatable = true, files = [
  { each = "host.vars.sites", template = true, prune = true, dest = "sites/{{ .item.name }}", content = "{{ add .item.port 1 }}" }] }`
		p.fleet(sites, `vars = { sites = [{ name = "shop", port = 80 }, { name = "blog", port = 90 }] }`)
		p.apply(0)
		p.fleet(sites, `vars = { sites = [{ name = "shop", port = 80 }] }`)
		p.apply(0)
		assert.Equal(t, "81", read(p.servers[0].Path("sites/shop")))
		assert.NoFileExists(t, p.servers[0].Path("sites/blog"))
	})
}

func readWhole(t testing.TB, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestHostKeysArePinnedForAnInstance(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		lab.Write(t, p.KnownHosts, "")
		configure := func(instance, hostKeys string) {
			p.configure(fmt.Sprintf(`resource "terraform_data" "vm" {
  input            = "ADDRESS"
  triggers_replace = %q
}
resource "sub_fleet" "web" {
  hosts     = { new = { address = terraform_data.vm.output, instance = terraform_data.vm.id } }
  host_keys = %q
  ssh       = SSH
  provision = { gen = "g", state_dir = "~/.sub", cmds = [%s] }
}`, instance, hostKeys, step("a")))
		}
		configure("one", "known")
		assert.Contains(t, p.apply(1), `host_keys = "accept-new"`)
		configure("one", "accept-new")
		p.apply(0)
		assert.Contains(t, p.state(), p.HostKey)

		p.servers[0].Stop()
		other := lab.Key(t, filepath.Join(p.Dir, "host_key"))
		require.NoError(t, os.RemoveAll(p.servers[0].Path(".sub")))
		p.servers[0].Boot()
		assert.Contains(t, p.plan(pending), "differs from the one that was accepted")

		configure("two", "accept-new")
		assert.Contains(t, p.apply(0), "new: not asked, since its instance changes maybe run a")
		assert.Contains(t, p.state(), other)
		assert.Equal(t, []string{"a a"}, p.ran())
		assert.Empty(t, read(p.KnownHosts))
	})
}

func TestSecretsRotateAndStayOutOfTheState(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		p.fleet(`{ name = "s", repeatable = true, secrets = ["PW"], cmd = "echo $PW | tee -a ran; test $PW != canary-3" }`)
		p.write("provider.tf", `variable "pw" { ephemeral = true }
provider "sub" { secrets = { PW = var.pw } }`)
		said := ""
		for i, code := range []int{0, 0, 1} {
			p.env = append(p.env, fmt.Sprint("TF_VAR_pw=canary-", i+1))
			said += p.apply(code) + p.state()
		}
		assert.Equal(t, []string{"canary-1 canary-2 canary-3"}, p.ran())
		assert.NotContains(t, strings.ReplaceAll(said, "!= canary-3", ""), "canary")
	})
}

func TestNoEndOfAnApplyRepeatsAStep(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		// The first sleep outlasts the moment in which a host may start the next step by itself.
		gated := func(name string) string {
			return fmt.Sprintf(`{ name = %q, cmd = "sleep 0.2; echo %[1]s >>ran; until [ -e go-%[1]s ]; do sleep 0.02; done" },`, name)
		}
		p.fleet(gated("a") + gated("b") + step("c"))
		p.env = append(p.env, "TF_LOG_PROVIDER=debug", "TF_LOG_PATH=log")

		interrupted, output := p.command(p.cli, "apply", "-auto-approve")
		require.NoError(t, interrupted.Start())
		p.awaitRan("a")
		require.NoError(t, interrupted.Process.Signal(os.Interrupt))
		p.awaitLog("stopping, once the running steps have finished")
		lab.Write(t, p.servers[0].Path("go-a"), "")
		require.Error(t, interrupted.Wait())
		assert.Contains(t, output.String(), "Interrupted")
		assert.Equal(t, []string{"a"}, p.ran())

		killed, _ := p.command(p.cli, "apply", "-auto-approve")
		require.NoError(t, killed.Start())
		p.awaitRan("a b")
		require.NoError(t, killed.Process.Kill())
		require.Error(t, killed.Wait())

		rival, _ := p.command(p.cli, "apply", "-auto-approve", "-state=other.tfstate")
		require.NoError(t, rival.Start())
		lab.Write(t, p.servers[0].Path("go-b"), "")
		p.apply(0)
		require.NoError(t, rival.Wait())

		require.NoError(t, os.Remove(filepath.Join(p.dir, "terraform.tfstate")))
		p.apply(0)
		assert.Equal(t, []string{"a b c"}, p.ran())
	})
}

func TestFactsAreTyped(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		configure := func(number string) {
			p.configure(`data "sub_facts" "f" {
  hosts = HOSTS
  ssh   = SSH
  query = {
    n     = { cmd = "` + number + `", type = "int" }
    up    = { cmd = "true", type = "ok" }
    lines = { cmd = "true", type = "lines" }
    data  = { cmd = "echo '{\"a\": [1.5, null, {}]}'", type = "json" }
  }
}
output "facts" { value = jsonencode(data.sub_facts.f.facts) }`)
		}
		configure("echo 41")
		p.apply(0)
		assert.JSONEq(t, `{"h1": {"n": 41, "up": true, "lines": [], "data": {"a": [1.5, null, {}]}}}`, p.run(0, "output", "-raw", "facts"))
		configure("echo many")
		assert.Contains(t, p.plan(refused), "h1: fact n: printed something that is no int")
	})
}

func TestMistakesNameTheirAttribute(t *testing.T) {
	eachCLI(t, 0, func(t *testing.T, p *project) {
		p.configure(`variable "later" {}
resource "sub_fleet" "steps" {
  hosts = {}
  provision = { gen = "g", cmds = [
    { name = "a", cmd = var.later, secrets = ["GIVEN_LATER"] },
    { name = "b", cmd = "true", timeout = "soon" },
  ] }
}
resource "sub_fleet" "hosts" {
  hosts     = { a = { ip = "192.0.2.1" }, b = { address = "" }, c = { address = var.later } }
  host_keys = "any"
}
resource "sub_fleet" "file" {
  hosts = {}
  file  = "sub.toml"
  vars  = ["a"]
  allow = ["ahead", "edited"]
}
resource "sub_fleet" "shell" {
  hosts     = {}
  provision = { gen = "g", cmds = [{ name = "a", cmd = "if" }] }
}`)
		said := p.run(1, "validate")
		for _, want := range []string{
			`provision.cmds[1].timeout: `, `hosts.a.ip: a host has no "ip"`, "hosts.b.address: it must be a string that is not empty",
			"host_keys: it must be", "give either provision or file", "provision.cmds[0].cmd: step a: shell syntax",
			"vars: it must be a map", `allow[1]: it must be one of "ahead", `,
		} {
			assert.Contains(t, said, want)
		}
		assert.Equal(t, 8, strings.Count(said, "Error:"), said)
	})
}

func TestTheExampleBuildsAHost(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		p.write("versions.tf", readWhole(t, "../../examples/terraform/provider/main.tf"))
		p.write("terraform.tfvars", fmt.Sprintf("address = %q\nssh_opts = [%q]", p.servers[0].Address, remote.Quote(p.Flags()...)))
		assert.Contains(t, p.apply(0), "pages = 1")
		assert.Contains(t, read(p.servers[0].Path("site/index.html")), "web1")
		p.plan(idle)
	})
}
