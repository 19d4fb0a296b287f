package reach

import (
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// mock makes the inventory one host, known by the lab's key.
func (w *world) mock(serve func(net.Conn)) {
	w.hosts = []string{harness.Serve(w.t, "tcp", "127.0.0.1:0", serve)}
	w.know("* " + w.HostKey)
}

// mockLogin makes the inventory a host that does something else when offered a key.
func (w *world) mockLogin(instead func(net.Conn)) {
	key, err := ssh.ParsePrivateKey([]byte(w.Read("host_key")))
	require.NoError(w.t, err)
	w.mock(func(conn net.Conn) {
		config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
			instead(conn)
			return nil, io.EOF
		}}
		config.AddHostKey(key)
		_, _, _, _ = ssh.NewServerConn(conn, config)
	})
}

func (w *world) hang(net.Conn) { <-w.t.Context().Done() }

// requireTimeout allows more time when a busy machine ran out in an earlier phase.
func (w *world) requireTimeout(client, pattern string) {
	w.t.Helper()
	var answers []harness.HostReport
	for _, timeout := range []string{"2s", "8s", "30s"} {
		w.settings = fmt.Sprintf("timeout = %q\nreconnect = \"1s\"", timeout)
		_ = os.Remove(w.Path("frozen"))
		if answers, _ = w.query(client); regexp.MustCompile(fmt.Sprintf(pattern, timeout)).MatchString(trouble(answers[0])) {
			return
		}
	}
	require.Failf(w.t, "not the timeout expected", "%s: %+v", pattern, answers[0])
}

func TestEveryPhaseHasADeadline(t *testing.T) {
	cases := []struct {
		name, want string
		arrange    func(w *world)
	}{
		{"a silent server", "^handshake: no answer in %s$", func(w *world) { w.mock(w.hang) }},
		{"a silent server behind a jump host", "^handshake: no answer in %s$", func(w *world) {
			w.server("gate")
			w.mock(w.hang)
			w.add("Host 127.0.0.1\nProxyJump gate")
		}},
		{"a silent jump host", `^jump host \S+: handshake: no answer in %s$`, func(w *world) {
			w.mock(w.hang)
			w.add("Host db\nProxyJump %s", w.hosts[0])
			w.hosts[0] = "db"
		}},
		{"a silent ProxyCommand", "^handshake on port 22: no answer in %s$", func(w *world) {
			w.option("ProxyCommand sleep 100")
			w.hosts = []string{"db"}
		}},
		{"a server that always hangs up", "^handshake: the server keeps closing the connection, .*penalties.*%.0s$", func(w *world) { w.mock(func(net.Conn) {}) }},
		{"a login that hangs", `^login as \S+: no answer in %s; offered \S+/id$`, func(w *world) { w.mockLogin(w.hang) }},
		{"a shell that never starts", "^the login worked, but sh did not start in %s$", func(w *world) {
			w.fleet(1, w.Start(lab.Options{Config: "ForceCommand cat >/dev/null"}))
		}},
		{"a link that dies", "^connection lost: no answer for %s$", (*world).freezingLink},
	}
	t.Parallel()
	for _, c := range cases {
		for _, client := range clients {
			t.Run(c.name+"/"+client, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				c.arrange(w)
				w.requireTimeout(client, c.want)
			})
		}
	}
}

// freezingLink passes nothing on from the host once its fact has begun.
func (w *world) freezingLink() {
	w.facts = fmt.Sprintf("fact = { cmd = 'touch %s', timeout = '10m' }", w.Path("frozen"))
	link := harness.Link{Silent: func() bool { return w.Has("frozen") }}
	w.hosts = []string{harness.NewRelay(w.t, w.Start(lab.Options{}).Address, link).Address}
	w.know("* " + w.HostKey)
}

func TestALoginCutShortIsNoRefusal(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		w.mockLogin(func(conn net.Conn) { _ = conn.Close() })
		w.requireTrouble(client, `^login as \S+: the server closed the connection; offered \S+/id$`)
	})
}

// stuckAgent lists its keys, and never signs.
type stuckAgent struct {
	agent.Agent
	w *world
}

func (a stuckAgent) Sign(ssh.PublicKey, []byte) (*ssh.Signature, error) {
	a.w.hang(nil)
	return nil, io.EOF
}

func TestAnAgentThatNeverSigns(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.fleet(1, w.Start(lab.Options{}))
		key, err := ssh.ParseRawPrivateKey([]byte(w.Read("id")))
		require.NoError(t, err)
		keys := agent.NewKeyring()
		require.NoError(t, keys.Add(agent.AddedKey{PrivateKey: key}))
		w.option("IdentityAgent %s", harness.Serve(t, "unix", w.Path("stuck"), func(conn net.Conn) { _ = agent.ServeAgent(stuckAgent{keys, w}, conn) }))
		w.requireTimeout(client, `^login as \S+: no answer in %s`)
	})
}

func TestARunLeavesNoConnectionToAJumpHost(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		launcher string
		killed   bool
	}{"killed": {"env", true}, "killed under nohup": {"nohup", true}, "ended under nohup": {"nohup", false}} {
		t.Run(name, func(t *testing.T) {
			withEachClient(t, func(t *testing.T, w *world, client string) {
				w.fleet(1, w.Start(lab.Options{}))
				gate := w.server("gate", "LogLevel VERBOSE")
				w.settings, w.facts = `jump = "gate"`, fmt.Sprintf("fact = 'touch %s; if %t; then sleep 100; fi'", w.Path("begun"), c.killed)
				run := w.using(client).StartProgram(c.launcher, lab.Sub(t), "query")
				w.AwaitFile("begun")
				if c.killed {
					run.Kill()
				} else {
					run.Exits(0)
				}
				ended := regexp.MustCompile(`Connection closed by|Disconnected from|Connection reset|Read error`)
				assert.Eventually(t, func() bool { return ended.MatchString(gate.Log()) }, harness.Patience/4, 10*time.Millisecond)
			})
		})
	}
}
