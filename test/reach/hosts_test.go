package reach

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

const (
	ticks       = "while echo tick && echo oops >&2; do sleep 0.001; done"
	printingJob = "echo '" + ticks + " &' >/home/ops/.bashrc\n"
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
		{name: "a job that prints", needs: "bash", shell: "/bin/bash", prepare: printingJob},
		{name: "a job that prints, under csh", needs: "tcsh", shell: "/usr/bin/tcsh", prepare: `echo "sh -c '` + ticks + ` &'" >/home/ops/.cshrc`},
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
			host := w.machine(1, lab.Options{Prepare: account(c.shell) + strings.ReplaceAll(c.prepare, "LAB", w.op.Dir), Config: c.config, Server: c.server})
			w.facts = fmt.Sprintf("a_failure = 'echo mine >&2; exit 3'\nfact = %q", "cat <<'END'\n"+text+"\nEND")
			for _, client := range clients {
				answers, _ := w.query(client)
				assert.Equal(t, text, answers[0].Facts["fact"], client)
				assert.Regexp(t, `\smine$`, answers[0].Errors["a_failure"], client)
				assert.NotContains(t, answers[0].Errors["a_failure"], "oops", client)

				w.steps = fmt.Sprintf(`[provision]
gen = "%s"
state_dir = "~/.sub-%[1]s"
cmds = [{ name = "copy", files = [{ src = "text", dest = "/home/ops/sent-%[1]s" }], cmd = "cp sent-%[1]s %[1]s" }]`, client)
				w.Write("text", text)
				w.using(client).Sub(0, "provision")
				assert.Equal(t, text, harness.FolderAt(t, host.Path("/home/ops")).Read(client))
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
