//go:build vm

package vm

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// uses writes a file whose one step is a recipe's.
func (s server) uses(recipe, with string) {
	s.Steps(fmt.Sprintf("sudo = true\n[[provision.cmds]]\nname = %q\nuse = 'recipes/%[1]s'\nwith = { %s }", recipe, with))
}

func (s server) fails(recipe, with, why string) {
	s.t.Helper()
	s.uses(recipe, with)
	assert.Contains(s.t, strings.Join(strings.Fields(s.Sub(1, "provision")), " "), why)
}

// reboot is asked of another ledger, so that the file's own steps do nothing after it.
func (s server) reboot() {
	s.t.Helper()
	file := s.Read("sub.toml")
	s.Steps("sudo = true\nlayer = 'boot'\ncmds = [{ name = 'boot', cmd = 'true', reboot = true }]")
	s.Sub(0, "provision")
	s.Write("sub.toml", file)
}

func (s server) unit(name, text string) {
	s.look(fmt.Sprintf(`printf "%s\n" >/etc/systemd/system/%s.service`, text, name))
}

func TestTheServiceRecipeUnderSystemd(t *testing.T) {
	s := bootServer(t)
	s.Sub(0, "add", "service")
	const wanted = `\n[Install]\nWantedBy=multi-user.target`
	s.unit("static", `[Service]\nExecStart=/bin/sleep 1000`)
	s.unit("dies", `[Service]\nExecStart=/bin/ls /no-such-file`+wanted)
	s.unit("loops", `[Service]\nRestart=always\nExecStart=/bin/sleep 1`+wanted)
	s.fails("service", `unit = "static", enabled = true`, "static is static, so it can be neither enabled nor disabled")
	s.fails("service", `unit = "static", enabled = false`, "static is static")
	s.fails("service", `unit = "dies", running = true`, "cannot access '/no-such-file'")
	s.fails("service", `unit = "loops", running = true`, "loops was told to start, and did not stay so")
	s.fails("service", `unit = "typo", running = false`, "there is no service typo")

	s.uses("service", `unit = "loops", running = false`)
	s.Sub(0, "provision")
	s.uses("service", `unit = "sshd"`)
	assert.Contains(t, s.Sub(0, "plan"), "finds nothing to do", "an alias stands for its unit")

	s.unit("worker", `[Service]\nExecStart=/bin/false`+wanted)
	s.look("systemctl daemon-reload; systemctl enable --runtime worker; systemctl start worker")
	s.unit("worker", `[Service]\nExecStart=/bin/sleep 1001`+wanted)
	s.uses("service", `unit = "worker"`)
	assert.Regexp(t, `\| enable worker\s+\| start worker`, s.Sub(0, "plan"))
	assert.Equal(t, "yes", s.look("systemctl show --value -p NeedDaemonReload worker"), "the probe has reloaded the units")
	s.Sub(0, "provision")
	s.reboot()
	assert.Equal(t, "1 inactive", s.look(`systemctl is-system-running --wait >/dev/null || true; pgrep -cxf "/bin/sleep 1001"; systemctl is-active loops || true`))
	s.Sub(0, "plan", "--exit-code")

	s.uses("service", `unit = "worker", running = false, enabled = false`)
	s.Sub(0, "provision")
	assert.Equal(t, "inactive disabled", s.look("systemctl is-active worker || systemctl is-enabled worker || true"))
}

func TestTheSysctlRecipeAcrossAReboot(t *testing.T) {
	s := bootServer(t)
	s.Sub(0, "add", "sysctl")
	s.look("echo vm.swappiness=33 >/etc/sysctl.d/99-zebra.conf; modprobe br_netfilter")
	s.fails("sysctl", `settings = { "vm.swappiness" = "many" }`, "the kernel does not take many for vm.swappiness")
	s.fails("sysctl", `settings = { "vm.swappiness" = "1 2" }`, "the kernel has made 1 of 1 2 for vm.swappiness")
	const with = `settings = { "vm.swappiness" = 7, "net.ipv4.ip_local_port_range" = "20000 60000", "net.bridge.bridge-nf-call-arptables" = 0 }`
	s.fails("sysctl", with, "a boot skips net.bridge.bridge-nf-call-arptables unless br_netfilter is loaded by then")

	s.look("echo br_netfilter >/etc/modules-load.d/bridge.conf")
	s.Sub(0, "provision")
	s.reboot()
	assert.Equal(t, "7 20000 60000 0", s.look("cd /proc/sys; cat vm/swappiness net/ipv4/ip_local_port_range net/bridge/bridge-nf-call-arptables"))
	s.Sub(0, "plan", "--exit-code")
}
