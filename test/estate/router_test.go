package estate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// Root's login shell becomes vtysh. zebra is in a network of its own, which has only loopback.
const startRouter = `mkdir -p /run/frr /run/etc && chown frr:frr /run/frr && touch /run/etc/vtysh.conf /run/etc/zebra.conf
chmod -R a+rX /run/etc && mount --bind /run/etc /etc/frr
unshare --net sh -c 'ip link set lo up && exec /usr/lib/frr/zebra --daemon --vty_port 0 --log file:/run/frr/log'
sed '/^root:/s,[^:]*$,/usr/bin/vtysh,' /etc/passwd >/run/passwd && mount --bind /run/passwd /etc/passwd
`

func TestARouterAnswersFactsInOneLogin(t *testing.T) {
	lab.Need(t, "vtysh")
	for _, client := range []string{"builtin", "openssh"} {
		t.Run(client, func(t *testing.T) {
			t.Parallel()
			op := harness.NewOperator(t)
			router := op.SSHD(lab.Options{Isolated: true, Prepare: startRouter})
			op.SSH = fmt.Sprintf("shell = 'none'\nclient = %q\n", client)
			op.Describe(`[query]
version = "show version"
lo = { cmd = "show interface lo json", type = "json" }
has_bgp = { cmd = "show bgp summary", type = "ok" }
[test]
is_frr = 'host.version contains "FRRouting"'
lo_is_up = 'host.lo.lo.operationalStatus == "up"'
no_bgp = '!host.has_bgp'`)
			before := router.Logins()
			op.Sub(0, "test")
			assert.Equal(t, before+1, router.Logins())
			assert.Contains(t, op.Sub(0, "exec", "--", "show", "interface", "brief"), "lo ")
			assert.Contains(t, op.Sub(1, "exec", "--", "show nonsense"), "Unknown command")

			op.Edit("sub.toml", "show version", "show nonsense")
			answers := op.Report(1, "query").Hosts[0]
			assert.Contains(t, answers.Errors["version"], "Unknown command")
			assert.Contains(t, answers.Facts, "lo", "a fact that fails does not stop the next")

			op.Edit("sub.toml", "shell = 'none'", "")
			op.Sub(1, "query")
		})
	}
}

func TestAFileWithoutAShellRefusesWhatNeedsOne(t *testing.T) {
	s := newSite(t, 1)
	s.SSH = "shell = 'none'\n"
	for tables, command := range map[string][]string{
		provisionTable("g") + "cmds = [" + records("a", "") + "]": {"check"},
		"[query]\na = { cmd = 'id', sudo = true }":                {"check"},
		"[[collect]]\ntype = 'fil/ssh'":                           {"check"},
		"# as root":                                               {"exec", "--sudo", "id"},
		"# a file":                                                {"fetch", "a", "--to", "b"},
	} {
		s.Describe(tables)
		assert.Contains(t, s.Sub(2, command...), `shell = "none"`, tables)
	}
	assert.Equal(t, []int{0}, s.logins())
}
