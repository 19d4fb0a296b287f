package reach

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestAwkwardHosts(t *testing.T) {
	const onlyBusyBox = `mkdir /run/bin; cp "$(command -v busybox)" /run/bin
for applet in $(busybox --list); do [ -e "/run/bin/$applet" ] || ln -s busybox "/run/bin/$applet"; done
busybox mount --bind /run/bin /usr/bin`
	cases := []struct{ name, needs, shell, prepare, config, server string }{
		{name: "fish", needs: "fish", shell: "/usr/bin/fish"},
		{name: "csh", needs: "tcsh", shell: "/usr/bin/tcsh"},
		{name: "noisy start-up files", needs: "bash", shell: "/bin/bash", prepare: `echo 'printf hello; printf oops >&2' >/home/ops/.bashrc`},
		{name: "a flood at login", needs: "bash", shell: "/bin/bash", prepare: `echo 'head -c 5000000 /dev/urandom; head -c 5000000 /dev/urandom >&2' >/home/ops/.bashrc`},
		{name: "one session", needs: "sh", shell: "/bin/sh", config: "MaxSessions 1"},
		{name: "noexec", needs: "sh", shell: "/bin/sh", prepare: "for each in /tmp /home /var/lib; do mount -o remount,bind,noexec $each; done"},
		{name: "BusyBox alone", needs: "busybox", shell: "/bin/sh", prepare: onlyBusyBox},
		{name: "Dropbear", needs: "dropbear", shell: "/bin/sh", server: "dropbear -F -E -r /run/key -P /run/pid -p 127.0.0.1:$PORT",
			prepare: "dropbearconvert openssh dropbear LAB/host_key /run/key; install -D -o ops -m 600 LAB/authorized_keys /home/ops/.ssh/authorized_keys"},
	}
	const text = `it's "quoted" \ $HOME ` + "`x` ! 日本語"
	t.Parallel()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			lab.Need(t, c.needs)
			w := newWorld(t)
			host := w.machine(1, lab.Options{Prepare: account(c.shell) + strings.ReplaceAll(c.prepare, "LAB", w.Dir), Config: c.config, Server: c.server})
			w.facts = fmt.Sprintf("a_failure = 'echo mine >&2; exit 3'\nfact = %q", "cat <<'END'\n"+text+"\nEND")
			for _, client := range clients {
				answers, _ := w.query(client)
				assert.Equal(t, text, answers[0].Facts["fact"], client)
				assert.Regexp(t, `\smine$`, answers[0].Errors["a_failure"], client)
				assert.NotContains(t, answers[0].Errors["a_failure"], "oops", client)

				w.steps = fmt.Sprintf(`[provision]
gen = "one"
state_dir = "~/.sub-%s"
cmds = [{ name = "copy", files = [{ src = "text", dest = "/home/ops/sent-%[1]s" }], cmd = "cp sent-%[1]s %[1]s" }]`, client)
				w.write("text", text)
				output, err := w.subCommand(client, "provision").CombinedOutput()
				require.NoError(t, err, "%s", output)
				assert.Equal(t, text, w.read(host.Path("/home/ops/"+client)))
			}
		})
	}
}

func TestAnAccountWithoutAShell(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		w.fleet(2, w.Start(lab.Options{Config: "ForceCommand echo Please log in as admin.; exit 142"}))
		w.requireTrouble(client, `^the login worked, but sh did not start \(exit status 142\)\nPlease log in as admin\.$`)
	})
}

func TestLoginsBeyondMaxStartupsAreTriedAgain(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		host := w.fleet(6, w.Start(lab.Options{Config: "MaxStartups 2"}))
		w.requireFact(client, "reached")
		w.server("gate")
		w.add("Host web*\nProxyJump gate")
		w.requireFact(client, "reached")
		assert.Equal(t, 12, host.Logins())
		assert.Contains(t, host.Log(), "MaxStartups")
	})
}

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
		assert.Regexp(t, `^(\S+ ssh-ed25519 \S+\n){7}$`, w.read(w.KnownHosts))
		assert.Equal(t, 2, strings.Count(w.read(w.KnownHosts), "|1|"))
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
	w.option("ControlMaster auto\nControlPersist 2m\nControlPath %s/master", w.Dir)
	w.requireFact("openssh", "reached")
	w.requireFact("openssh", "reached")
	w.run("ssh", "-F", w.sshConfig(), "-O", "exit", "web0")
	assert.Equal(t, 1, host.Logins())
}

func TestTheLocaleStaysAtHome(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		w.fleet(1, w.Start(lab.Options{Config: "AcceptEnv L*"}))
		w.option("SendEnv LANG LC_* L*")
		w.env = append(w.env, "LANG=ja_JP.UTF-8", "LC_TIME=ja_JP.UTF-8", "LAB=sent")
		w.facts = `fact = "echo $LANG$LC_TIME$LAB"`
		w.requireFact(client, "sent")
	})
}

func TestTheNamedKeyGoesBeforeAnAgentsMany(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fleet(1, w.Start(lab.Options{}))
	w.env = append(w.env, "SSH_AUTH_SOCK="+w.agent(w.strangeKeys(8)...))
	w.requireFact("builtin", "reached")
}

func TestWithoutSSHOnPath(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hosts = []string{w.Start(lab.Options{}).Address}
	w.env = append(w.env, "PATH="+os.DevNull)
	w.settings = fmt.Sprintf("identity = \"id\"\nopts = [\"-o UserKnownHostsFile=known_hosts\", \"-F %s\"]", w.sshConfig())
	answers, remarks := w.query("builtin")
	assert.Equal(t, "reached", answers[0].Facts["fact"])
	assert.Contains(t, remarks, "ssh_config is not read")

	output, err := w.subCommand("openssh", "query").CombinedOutput()
	require.EqualError(t, err, "exit status 2")
	assert.Contains(t, string(output), "needs ssh on PATH")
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
