package reach

import (
	"crypto/sha256"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
)

const whoAsRoot = `fact = { cmd = "id -un", sudo = true }`

func TestSudo(t *testing.T) {
	const asks, trap = "ops ALL=(ALL) ALL", "touch /tmp/leaked"
	const counting = "echo 'auth required pam_faillock.so' >/etc/pam.d/unused\n"
	const inBash = "sed -i '/^ops:/s,/bin/sh,/bin/bash,' /etc/passwd\n"
	cases := []struct{ name, prepare, command, password, want string }{
		{"no password needed", sudoers(freeSudo), "sudo", "", "^root$"},
		{"a password not asked for", sudoers(freeSudo), "sudo", trap, "^root$"},
		{"the right password", sudoers(asks), "sudo", password, "^root$"},
		{"use_pty", sudoers("Defaults use_pty, lecture=always\n" + asks), "sudo", password, "^root$"},
		{"a wrong password", sudoers(asks), "sudo", trap, "^sudo did not accept the password$"},
		{"a missing password", sudoers(asks), "sudo", "", "^sudo asks for a password$"},
		{"requiretty", sudoers("Defaults requiretty\n" + freeSudo), "sudo", "", "(?s)^sudo gave no root shell.*must have a tty"},
		{"only other commands", sudoers("ops ALL=(ALL) /bin/true"), "sudo", password, "(?s)^sudo gave no root shell.*not allowed to execute '[a-z/]+/sh' as root"},
		{"requiretty, where failures count", counting + sudoers("Defaults requiretty\n"+freeSudo), "sudo", "", "^sudo gave no root shell .exit status 1.\n.*must have a tty.*$"},
		{"not installed, where failures count", counting, "/opt/sudo", "", "^sudo is not installed"},
		{"not installed", "", "/opt/sudo", "", "^sudo is not installed"},
		{"a job that prints", inBash + printingJob + sudoers(asks), "sudo", password, "^root$"},
		{"and a wrong password", inBash + printingJob + sudoers(asks), "sudo", trap, "^sudo did not accept the password$"},
		{"and no sudo", inBash + printingJob, "/opt/sudo", "", "(?s)^sudo (is not installed|gave no root shell.*not found)"},
		{"an exported xtrace", inBash + "ln -s /bin/bash /run/sh; echo 'PATH=/run:$PATH; set -xv; export SHELLOPTS' >/home/ops/.bashrc\n" + sudoers(asks), "sudo", password, "^root$"},
		{"doas", "echo 'permit nopass ops' >/etc/doas.conf", "doas", trap, "^root$"},
		{"doas with a password", "echo 'permit ops' >/etc/doas.conf", "doas", password, "(?s)^doas gave no root shell.*Authentication required"},
	}
	t.Parallel()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			lab.Need(t, "sudo")
			lab.Need(t, "doas")
			w := newWorld(t)
			host := w.machine(1, lab.Options{Prepare: account("/bin/sh") + c.prepare})
			w.facts, w.settings = whoAsRoot, `sudo_command = "`+c.command+`"`
			w.op.Env = append(w.op.Env, "SUB_SUDO_PASSWORD="+c.password)
			for _, client := range clients {
				answers, _ := w.query(client)
				assert.Regexp(t, c.want, outcome(answers[0]), client)
			}
			assert.NoFileExists(t, host.Path("/tmp/leaked"))
		})
	}
}

func TestARunWithoutAPasswordIsNoFailedLogin(t *testing.T) {
	// pam_exec stands for a module that needs no password, such as pam_ssh_agent_auth.
	const pam = `mkdir /run/faillock
cat >/etc/pam.d/sudo <<E
auth requisite pam_faillock.so preauth deny=1
auth sufficient pam_exec.so quiet /bin/test -e /srv/vouched
auth [success=1 default=bad] pam_unix.so nodelay
auth [default=die] pam_faillock.so authfail deny=1
auth required pam_faillock.so authsucc
account required pam_unix.so
session required pam_permit.so
E
`
	withEachClient(t, func(t *testing.T, w *world, client string) {
		lab.Need(t, "sudo")
		host := w.machine(1, lab.Options{Prepare: account("/bin/sh") + sudoers("ops ALL=(ALL) ALL") + pam})
		w.facts = whoAsRoot
		answers, _ := w.query(client)
		assert.Equal(t, "sudo asks for a password", outcome(answers[0]))

		w.facts = `fact = "while grep -qsx sudo /proc/[0-9]*/comm; do sleep 0.1; done; cat /run/faillock/ops 2>/dev/null | wc -c"`
		w.requireFact(client, "0")

		w.facts = whoAsRoot
		lab.Write(t, host.Path("/srv/vouched"), "")
		w.requireFact(client, "root")
	})
}

func TestWhatAFactRunsUnderSudoCannotWriteIntoTheNext(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		lab.Need(t, "sudo")
		w.machine(1, lab.Options{Prepare: account("/bin/sh") + sudoers(freeSudo)})
		w.settings = `timeout = "30s"`
		w.facts = `flood = "sudo yes"
slow = { cmd = "sudo sh -c 'while echo late; do sleep 0.1; done'", timeout = "1s" }
fact = "sleep 0.3; echo reached"`
		w.requireFact(client, "reached")
	})
}

func TestTheGenerationIsReadInTheHomeOfTheAccountThatProvisions(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.machine(1, lab.Options{Prepare: account("/bin/sh") + "mkdir /home/ops/ledger; echo g1 >/home/ops/ledger/generation"})
		w.settings, w.facts = `user = "root"`, `fact = "id -un"`
		w.steps = "[provision]\ngen = 'g1'\nstate_dir = '~/ledger'\nopts = ['-l ops']"
		answers, _ := w.query(client)
		assert.Equal(t, []string{"root", "g1"}, []string{outcome(answers[0]), answers[0].Gen})
	})
}

func TestARootFactThatHangsIsKilled(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		lab.Need(t, "sudo")
		w.machine(1, lab.Options{Prepare: account("/bin/sh") + sudoers("Defaults use_pty\n"+freeSudo)})
		w.facts = `a_hang = { cmd = "sleep 1000 & sleep 1000", sudo = true, timeout = "1s" }
fact = { cmd = "while grep -qs '^sleep.1000' /proc/[0-9]*/cmdline; do sleep 0.1; done; id -un", sudo = true }`
		answers, _ := w.query(client)
		assert.Contains(t, answers[0].Errors["a_hang"], "timed out after 1s")
		assert.Equal(t, "root", answers[0].Facts["fact"])
	})
}

func TestAnAgentThatSudoDropsIsNamed(t *testing.T) {
	t.Parallel()
	lab.Need(t, "sudo")
	w := newWorld(t)
	w.machine(1, lab.Options{Prepare: account("/bin/sh") + sudoers(freeSudo)})
	w.op.Env = append(w.op.Env, "SSH_AUTH_SOCK="+w.agent(w.Identity))
	w.facts = "[provision]\ngen = 'g'\nsudo = true\ncmds = [{ name = 'a', cmd = 'ssh-add -l' }]"
	for _, forwarded := range []bool{false, true} {
		if forwarded {
			w.option("ForwardAgent yes")
		}
		w.query("builtin") // which writes the files
		assert.Equal(t, forwarded, strings.Contains(w.op.Sub(1, "provision"), "sudo dropped your forwarded agent"))
	}
}

func TestSudosPasswordIsNotPassedOn(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.fleet(1, w.Start(lab.Options{Config: "AcceptEnv SUB_*"}))
		w.add(`Match exec "env >%s"`, w.Path("match"))
		w.option("SendEnv SUB_S*\nProxyCommand sh -c 'env >%s; exec %s nc %%h %%p'", w.Path("proxy"), lab.Need(t, "busybox"))
		w.op.Env = append(w.op.Env, "SUB_SUDO_PASSWORD="+password, "SUB_SENT=sent")
		w.facts = `fact = "printenv SUB_SUDO_PASSWORD | wc -l | tr -d '\\n'; echo $SUB_SENT"`
		w.requireFact(client, "0sent")
		for _, seen := range []string{"match", "proxy"} {
			assert.Contains(t, w.Read(seen), "SUB_SENT=sent", seen)
			assert.NotContains(t, w.Read(seen), "SUB_SUDO_PASSWORD", seen)
		}
	})
}

func TestExecGivesRootItsInputExactly(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		lab.Need(t, "sudo")
		host := w.machine(1, lab.Options{Prepare: account("/bin/sh") + sudoers("Defaults use_pty\nops ALL=(ALL) ALL")})
		input := strings.Repeat("\x00\xff\r\n~.\x03\x04", 200_000)
		w.Write("input", input)
		op := w.using(client).With("SUB_SUDO_PASSWORD=" + password)
		op.StartProgram("sh", "-c", `"$0" exec --sudo --stdin -- 'test "$(id -u)" = 0 && cat >/srv/copy' <input`, lab.Sub(t)).Exits(0)
		copied, err := os.ReadFile(host.Path("/srv/copy"))
		assert.NoError(t, err)
		assert.Equal(t, sha256.Sum256([]byte(input)), sha256.Sum256(copied))
	})
}
