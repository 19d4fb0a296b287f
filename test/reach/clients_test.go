package reach

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
)

func TestHostsShareOneLoginToEachJumpHost(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.fleet(6, w.Start(lab.Options{}))
		outer, inner := w.server("outer", "MaxStartups 1\nMaxSessions 1"), w.server("inner")
		w.settings = `jump = "outer,inner"`
		w.requireFact(client, "reached")
		assert.Equal(t, []int{1, 1}, []int{outer.Logins(), inner.Logins()})
	})
}

func TestAJumpHostThatRefusesIsNamedAndTriedOnce(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		host := w.fleet(3, w.Start(lab.Options{}))
		gate := w.Start(lab.Options{Config: "LogLevel VERBOSE"})
		w.settings = fmt.Sprintf("parallel = 1\njump = \"stranger@%s\"", gate.Address)
		w.requireTrouble(client, "^jump host stranger@"+gate.Address+": login as stranger was refused: offered "+w.Identity+";")
		assert.Equal(t, 1, strings.Count(gate.Log(), "Connection from"))
		assert.Zero(t, host.Logins(), "there is no way round a jump host")
	})
}

// ssh itself would start jump hosts without end, so it is not asked.
func TestJumpHostsThatFormALoop(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		w.fleet(2, w.Start(lab.Options{}))
		w.add("Host web* b\nProxyJump a\nHost a\nProxyJump b\nHost a b\nHostName 127.0.0.1")
		w.requireTrouble(client, "^the jump hosts form a loop: a is behind b is behind a$")
	})
}

func TestHostsWithTheSameTroubleHaveTheSameMessage(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		first, second := lab.FreePort(t), lab.FreePort(t)
		w.add("Host a\nHostName 127.0.0.1\nPort %d", first)
		w.hosts = []string{"a", fmt.Sprint("127.0.0.1:", first), fmt.Sprint("127.0.0.1:", second)}
		aliased := w.requireTrouble(client, "^connect: connection refused")
		assert.Contains(t, aliased.Error, fmt.Sprint("\n127.0.0.1 port ", first))
	})
}

func TestAcceptNewRecordsWholeLines(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.fleet(6, w.Start(lab.Options{}))
		for _, name := range w.hosts {
			w.add("Host %s\nHostKeyAlias %[1]s", name)
		}
		w.add("Host web0 web1\nHashKnownHosts yes")
		w.know("elsewhere " + w.HostKey)
		w.requireTrouble(client, "^the host's key is not in known_hosts\nssh-ed25519 SHA256:")
		w.requireFact(client, "reached", "--accept-new")
		w.requireFact(client, "reached")
		assert.Regexp(t, `^(\S+ ssh-ed25519 \S+\n){7}$`, w.Read("known_hosts"))
		assert.Equal(t, 2, strings.Count(w.Read("known_hosts"), "|1|"))
		w.run("ssh", "-F", w.sshConfig(), "web0", "true")
	})
}

func TestAChangedKeyAlwaysFails(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		host := w.fleet(1, w.Start(lab.Options{}))
		w.know(knownAs(host) + " " + w.key("other"))
		w.option("StrictHostKeyChecking no")
		answers, _ := w.query(client, "--accept-new")
		assert.Contains(t, answers[0].Error, "differs from the one in known_hosts")
		assert.Zero(t, host.Logins())
	})
}

// OpenSSH's versions differ on this, so the built-in client takes the safe side.
func TestACertificatesPrincipalIsNoPattern(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hosts = []string{"db"}
	certified("-h -n 127.*", "@cert-authority * CA")(w)
	w.requireTrouble("builtin", "its certificate does not count: principal")
}

func TestAControlMasterThatPersistsIsUsedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	host := w.fleet(1, w.Start(lab.Options{}))
	w.option("ControlMaster auto\nControlPersist 2m\nControlPath %s/master", w.op.Dir)
	w.requireFact("openssh", "reached")
	w.requireFact("openssh", "reached")
	w.run("ssh", "-F", w.sshConfig(), "-O", "exit", "web0")
	assert.Equal(t, 1, host.Logins())
}

func TestNoOtherSessionDependsOnARun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fleet(1, w.Start(lab.Options{}))
	w.option("ControlMaster auto\nControlPath %s/master", w.op.Dir)
	w.facts = fmt.Sprintf("fact = 'test -e %s/master || echo no master'", w.op.Dir)
	w.requireFact("openssh", "no master")
}

func TestAnOpenMasterToAJumpHostIsBorrowed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fleet(2, w.Start(lab.Options{}))
	gate := w.server("gate")
	w.add("Host gate\nControlMaster auto\nControlPersist 2m\nControlPath %s/%%%%%%p\nHost web*\nProxyJump gate", w.op.Dir)
	w.run("ssh", "-F", w.sshConfig(), "gate", "true")
	w.requireFact("openssh", "reached")
	w.run("ssh", "-F", w.sshConfig(), "-O", "exit", "gate")
	assert.Equal(t, 1, gate.Logins())
}

func TestTheLocaleStaysAtHome(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		w.fleet(1, w.Start(lab.Options{Config: "AcceptEnv L*"}))
		w.option("SendEnv LANG LC_* L*")
		w.op.Env = append(w.op.Env, "LANG=ja_JP.UTF-8", "LC_TIME=ja_JP.UTF-8", "LAB=sent")
		w.facts = `fact = "echo $LANG$LC_TIME$LAB"`
		w.requireFact(client, "sent")
	})
}

func TestTheNamedKeyGoesBeforeAnAgentsMany(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fleet(1, w.Start(lab.Options{}))
	w.op.Env = append(w.op.Env, "SSH_AUTH_SOCK="+w.agent(w.strangeKeys(8)...))
	w.requireFact("builtin", "reached")
}

func TestWithoutSSHOnPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hosts = []string{w.Start(lab.Options{}).Address}
	w.op.Env = append(w.op.Env, "PATH="+os.DevNull)
	w.settings = fmt.Sprintf("identity = \"id\"\nopts = [\"-o UserKnownHostsFile=known_hosts\", \"-F %s\"]", w.sshConfig())
	answers, remarks := w.query("builtin")
	assert.Equal(t, "reached", answers[0].Facts["fact"])
	assert.Contains(t, remarks, "ssh_config is not read")

	assert.Contains(t, w.using("openssh").Sub(2, "query"), "needs ssh on PATH")
}

func TestAnIgnoredOptionGivesOneWarning(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.fleet(2, w.Start(lab.Options{}))
		_, remarks := w.query(client)
		assert.NotContains(t, remarks, "ignores")
		w.option("KnownHostsCommand /usr/bin/true")
		_, remarks = w.query(client)
		warnings := strings.Count(remarks, `KnownHostsCommand is set, and the built-in client ignores it; set client = "openssh"`)
		assert.Equal(t, map[string]int{"builtin": 1, "openssh": 0}[client], warnings, remarks)
	})
}

func TestAMissingProxyCommandDoesNotMeanThatTheHostIsDown(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.hosts, w.steps = []string{"db"}, "[[collect]]\ntype = 'fil/ssh'"
		w.option("ProxyCommand no-such-program %%h")
		assert.Contains(t, w.using(client).Sub(1, "collect"), "could not probe db: ProxyCommand cannot be run")
	})
}
