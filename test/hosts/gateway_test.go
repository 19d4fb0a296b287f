package hosts

import (
	"fmt"
	"io"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

const waitForGo = "touch /srv/waiting; until [ -e /srv/go ]; do sleep 0.02; done"

// behindGate returns two hosts, of which the second is reached through the first, under another name.
func behindGate(t *testing.T, way, innerConfig string) (op *harness.Operator, gate, inner *harness.SSHDHost) {
	lab.Need(t, "ssh")
	op = harness.NewOperator(t)
	gate, inner = op.Isolated(harness.Dash), op.SSHD(lab.Options{Isolated: true, Config: innerConfig})
	op.Hosts[1] = "inner"
	op.Flags = []string{"-F", op.Write("config", fmt.Sprintf(
		"Host gate\nPort %d\nHost inner\nPort %d\n%s\nHost *\nHostName 127.0.0.1\nIdentityFile %s\nIdentityAgent none\nUserKnownHostsFile %s\n",
		gate.Port, inner.Port, way, op.Lab().Identity, op.Lab().KnownHosts))}
	return op, gate, inner
}

// turnAway stands in for a host that is down, until so many logins have failed there.
func turnAway(t *testing.T, address string, logins int) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", address)
	require.NoError(t, err)
	defer listener.Close()
	arrived := make(chan struct{}, 100)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "SSH-2.0-down\r\n\xff\xff\xff\xff\xff\xff\xff\xff")
			_, _ = io.Copy(io.Discard, conn)
			_ = conn.Close()
			arrived <- struct{}{}
		}
	}()
	harness.Await(t, "logins at the jump host", func() bool { return len(arrived) >= logins })
}

func TestARunWaitsForTheJumpHostThatItReboots(t *testing.T) {
	const slowLogin = "ForceCommand " + waitForGo + "; exec sh"
	for name, tc := range map[string]struct{ ssh, way, innerConfig string }{
		"in a first login":        {"", "ProxyJump gate", slowLogin},
		"in a step":               {"reconnect = '0s'", "ProxyJump gate", ""},
		"with the openssh client": {"client = 'openssh'", "ProxyJump gate", slowLogin},
		"with a ProxyCommand":     {"", "ProxyCommand ssh -F config -W %h:%p gate", slowLogin},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op, gate, inner := behindGate(t, tc.way, tc.innerConfig)
			op.SSH = tc.ssh
			gate.Touch("srv/go")
			op.Steps(`reboot_command = 'touch /srv/asked'
				cmds = [{ name = "a", cmd = "echo a >>/srv/ran; ` + waitForGo + `", reboot = true }]`)
			run := op.StartJSON("provision")
			gate.AwaitFile("srv/asked")
			inner.AwaitFile("srv/waiting")
			gate.Stop()
			inner.Touch("srv/go")
			turnAway(t, gate.Address, 6)
			gate.Boot()
			inner.AwaitFile("srv/asked")
			inner.Restart()
			assert.Equal(t, "changed changed", run.Statuses(0))
			assert.Equal(t, "a", inner.Words("srv/ran"))
		})
	}
}

func TestAJumpHostThatIsNotBackEndsTheWait(t *testing.T) {
	op, gate, inner := behindGate(t, "ProxyJump gate", "ForceCommand "+waitForGo)
	op.Steps("reboot_command = 'touch /srv/asked'\nreboot_timeout = '2s'\n" + `cmds = [{ name = "a", cmd = "true", reboot = true }]`)
	run := op.StartJSON("provision")
	gate.AwaitFile("srv/asked")
	inner.AwaitFile("srv/waiting")
	gate.Stop()
	assert.Equal(t, "failed unreachable", run.Statuses(1))
}
