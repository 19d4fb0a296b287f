package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

// fileFleet configures one sub_fleet whose steps are in a file, where Terraform sees no edit.
func (p *project) fileFleet(steps string) {
	p.write("sub.toml", fmt.Sprintf(`ssh.opts = [%q]
query.n = { cmd = "cat ~/n", type = "int" }
provision = { gen = "g", state_dir = "~/.sub", cmds = [%s] }`, remote.Quote(p.Flags()...), steps))
	p.configure(`resource "sub_fleet" "web" {
  hosts = HOSTS
  file  = "sub.toml"
}`)
}

func TestAPlanMissesNoEditOfTheFile(t *testing.T) {
	eachCLI(t, 1, func(t *testing.T, p *project) {
		probed := `{ name = "p", repeatable = true, cmd = "true", probe = "printf . >>probed" },`
		p.fileFleet(probed)
		p.apply(0)
		lab.Write(t, p.servers[0].Path("probed"), "")
		p.apply(0)
		assert.Equal(t, ".", read(p.servers[0].Path("probed")), "with nothing to do, the hosts are asked once")

		p.fileFleet(probed + step("a"))
		assert.Contains(t, p.run(pending, "plan", "-detailed-exitcode", "-refresh=false"), "run a (new)")

		p.fileFleet(probed + `{ name = "a", cmd = "echo a >>ran", when = "host.n > 1" }`)
		assert.Contains(t, p.plan(pending), "needs the fact n")
		assert.Contains(t, p.apply(1), "needs the fact n")
	})
}

func TestARefusedFleetWithADeadHostCanBeDestroyed(t *testing.T) {
	eachCLI(t, 2, func(t *testing.T, p *project) {
		p.fileFleet(step("a"))
		p.apply(0)
		p.fileFleet(`{ name = "a", cmd = "true" }`)
		p.servers[1].Stop()
		assert.Contains(t, p.run(0, "plan", "-refresh-only"), "Warning: h2: not refreshed")
		assert.Contains(t, p.run(refused, "destroy", "-auto-approve"), "to destroy regardless, add -refresh=false")
		p.run(0, "destroy", "-auto-approve", "-refresh=false")
		assert.NotContains(t, p.state(), "sub_fleet")
	})
}
