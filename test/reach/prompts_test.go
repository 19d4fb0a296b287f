package reach

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

const ctrlC = "\x03"

var question = regexp.MustCompile(`(?i)[^\r\n]*(passphrase for|password for|'s password|sudo password)[^\r\n:]*: `)

// converse runs a query on a terminal, and types one reply to each question.
func (w *world) converse(client string, replies []string, flags ...string) (screen string, status int) {
	w.t.Helper()
	cmd := w.using(client).With("TERM=dumb").Command(w.t.Context(), lab.Sub(w.t), append([]string{"query"}, flags...)...)
	terminal, err := pty.Start(cmd)
	require.NoError(w.t, err)
	defer terminal.Close()
	for chunk, asked := make([]byte, 4096), 0; err == nil; {
		var n int
		n, err = terminal.Read(chunk)
		screen += string(chunk[:n])
		if len(question.FindAllString(screen, -1)) > asked {
			require.Less(w.t, asked, len(replies), "one question too many:\n%s", screen)
			fmt.Fprint(terminal, replies[asked])
			if replies[asked] != ctrlC { // an empty answer could overtake the signal
				fmt.Fprintln(terminal)
			}
			asked++
		}
	}
	_ = cmd.Wait() // the status is returned
	require.Len(w.t, question.FindAllString(screen, -1), len(replies), screen)
	for _, reply := range replies {
		assert.NotContains(w.t, screen, reply)
	}
	return screen, cmd.ProcessState.ExitCode()
}

func (w *world) requireReachedAfter(client string, replies ...string) {
	w.t.Helper()
	screen, status := w.converse(client, replies)
	require.Zero(w.t, status, screen)
	require.Contains(w.t, screen, "reached")
}

func TestAPassphraseIsAskedForOnce(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		w.fleet(4, w.Start(lab.Options{}))
		w.server("gate")
		w.add("Host web0 web1\nProxyJump gate")
		w.lockKey()
		w.requireReachedAfter(client, passphrase)
	})
}

func TestAProxyCommandsQuestionIsAskedOnce(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		w.fleet(3, w.Start(lab.Options{}))
		w.server("gate")
		w.add("Host web*\nIdentityFile %s\nProxyCommand ssh -F %s -W %%h:%%p gate", w.identity, w.Path("ssh_config"))
		w.identity = ""
		w.authorize(w.keygen("locked", "-t", "ed25519", "-a", "1", "-N", passphrase), w.Read("id.pub"))
		w.add("Host gate\nIdentityFile %s", w.Path("locked"))
		w.requireReachedAfter(client, passphrase)
	})
}

func TestAGeneratorMayAskOnTheTerminal(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fleet(1, w.Start(lab.Options{}))
	w.steps = `[[collect]]
type = "gen/bash"
cmd = "stty -echo </dev/tty; printf 'password for the vault: ' >/dev/tty; read -r word </dev/tty; echo web${#word}"`
	screen, status := w.converse("builtin", []string{"sesame"})
	assert.Zero(t, status, screen)
	assert.Contains(t, screen, "web6")
}

func TestCtrlCAtAGeneratorsQuestion(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hosts = []string{"db"}
	w.steps = "[[collect]]\ntype = 'gen/bash'\ncmd = 'stty -echo </dev/tty; printf \"password for x: \" >/dev/tty; read -r x </dev/tty'"
	screen, status := w.converse("builtin", []string{ctrlC})
	assert.Equal(t, 130, status, screen)
}

func TestAFilterThatAsksFailsAndDoesNotHang(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.hosts = []string{"db"}
	w.steps = "[[collect]]\ntype = 'fil/bash'\ncmd = 'read -r x </dev/tty'"
	screen, status := w.converse("builtin", nil)
	assert.Equal(t, 1, status, screen)
	assert.Contains(t, screen, "asks for something on the terminal")
}

func TestAMistypedPassphraseIsAskedForAgain(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		w.fleet(3, w.Start(lab.Options{}))
		w.lockKey()
		w.requireReachedAfter(client, "open barley", passphrase)
	})
}

func TestAnEncryptedKeyInTheOldFormat(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.fleet(2, w.Start(lab.Options{}))
		w.lockKey("-t", "ecdsa", "-m", "PEM")
		require.NoError(t, os.Remove(w.identity+".pub"))
		w.requireReachedAfter(client, passphrase)
	})
}

func TestAKeyThatTheServerRefusesIsNotUnlocked(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		w.fleet(1, w.Start(lab.Options{}))
		w.keygen("locked", "-t", "ed25519", "-a", "1", "-N", passphrase)
		w.option("IdentityFile %s", w.Path("locked"))
		w.requireReachedAfter(client)
	})
}

func TestCtrlCAtAQuestion(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.fleet(3, w.Start(lab.Options{}))
		w.lockKey()
		screen, status := w.converse(client, []string{ctrlC})
		assert.Equal(t, 130, status, screen)
	})
}

func TestSSHAskpassStandsInForATerminal(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.fleet(2, w.Start(lab.Options{}))
		w.lockKey()
		program := w.Write("askpass", "#!/bin/sh\necho asked >>"+w.Path("asked")+"\necho "+passphrase+"\n")
		require.NoError(t, os.Chmod(program, 0o755))
		w.op.Env = append(w.op.Env, "SSH_ASKPASS="+program, "SSH_ASKPASS_REQUIRE=force")
		w.requireFact(client, "reached")
		assert.Equal(t, "asked\n", w.Read("asked"))
	})
}

const onlyPasswords = "PubkeyAuthentication no\nPasswordAuthentication yes"

func TestAPasswordIsAskedForOnce(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		host := w.machine(3, lab.Options{Prepare: account("/bin/sh"), Config: onlyPasswords})
		w.requireReachedAfter(client, password)

		screen, status := w.converse(client, []string{"wrong horse"})
		assert.Equal(t, 1, status)
		assert.Contains(t, screen, "3 hosts: login as ops was refused: offered a password; the server accepts password")
		assert.Equal(t, 3, strings.Count(host.Log(), "Failed password"))

		w.requireTrouble(client, "^login as ops was refused: offered no key; .*\na password might do, but there is no terminal")
	})
}

func TestAPasswordThroughPAMAfterAKey(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		const config = "UsePAM yes\nKbdInteractiveAuthentication yes\nAuthenticationMethods publickey,keyboard-interactive"
		w.machine(2, lab.Options{Prepare: account("/bin/sh") + "printf '%s required pam_unix.so\\n' auth account session >/etc/pam.d/sshd", Config: config})
		w.requireReachedAfter(client, password)
	})
}

func TestPAMsReasonIsShown(t *testing.T) {
	withEachClient(t, func(_ *testing.T, w *world, client string) {
		const nologin = "echo 'Still starting.' >/run/nologin; echo 'account required pam_nologin.so' >/etc/pam.d/sshd"
		w.alias("gate", w.machine(1, lab.Options{Prepare: account("/bin/sh") + nologin, Config: "UsePAM yes"}))
		w.requireTrouble(client, "^login as ops.*\nStill starting.")
		w.settings = `jump = "gate"`
		w.requireTrouble(client, "^jump host gate: login as ops.*\nStill starting.")
	})
}

func TestAKeyThatOnlySSHCanOpenNamesTheOtherClient(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fleet(1, w.Start(lab.Options{}))
	w.lockKey("-t", "ecdsa", "-m", "PKCS8")
	w.requireTrouble("builtin", `locked: the built-in client cannot open it .*client = "openssh"`)
	w.requireReachedAfter("openssh", passphrase)
}

func TestAJumpHostIsNotGivenTheFleetsPassword(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.alias("gate", w.machine(2, lab.Options{Prepare: account("/bin/sh"), Config: onlyPasswords}))
		w.settings = `jump = "gate"`
		screen, status := w.converse(client, []string{password, password})
		assert.Zero(t, status)
		assert.Regexp(t, `(?s)password for ops@gate: .*password for ops: `, screen)
	})
}

func TestAskSudoPass(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		lab.Need(t, "sudo")
		w.machine(2, lab.Options{Prepare: account("/bin/sh") + sudoers("ops ALL=(ALL) ALL")})
		w.facts = whoAsRoot
		screen, status := w.converse(client, []string{password}, "--ask-sudo-pass")
		assert.Zero(t, status, screen)
		assert.Contains(t, screen, "root")
	})
}

func TestBatchModeAsksForNoPassphrase(t *testing.T) {
	withEachClient(t, func(t *testing.T, w *world, client string) {
		w.fleet(1, w.Start(lab.Options{}))
		w.add("Host *\nBatchMode yes")
		w.lockKey()
		screen, status := w.converse(client, nil)
		assert.Equal(t, 1, status, screen)
	})
}
