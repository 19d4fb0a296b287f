package reach

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestARequiredLedgerOfAnotherAccount(t *testing.T) {
	const inHome = "state_dir = '~/.sub'\n"
	t.Parallel()
	for name, c := range map[string]struct {
		base, role, ledger string
		logins             int
	}{
		"both as root":             {"sudo = true\n", "sudo = true\n", "var/lib/sub", 1},
		"both in one home":         {inHome, inHome, "", 1},
		"closed to the role":       {"sudo = true\n", inHome, "var/lib/sub", 2},
		"in root's home":           {"sudo = true\n" + inHome, inHome, "root/.sub", 2},
		"in the account's home":    {inHome, "sudo = true\n" + inHome, "", 2},
		"under a login of its own": {"opts = ['-l root']\n" + inHome, inHome, "root/.sub", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lab.Need(t, "sudo")
			op := harness.NewOperator(t)
			const countLogins = "echo 'echo >>/tmp/logins' >/etc/ssh/sshrc; install -m 666 /dev/null /tmp/logins\n"
			host := op.Isolated(harness.Dash, account("/bin/sh")+sudoers(freeSudo)+countLogins)
			op.SSH = "user = 'ops'"
			op.Write("base.toml", fmt.Sprintf("[provision]\ngen = 'b'\nlayer = 'base'\n%scmds = [{ name = 'a', cmd = 'true' }]", c.base))
			op.Steps(c.role + "requires = ['base.toml']\ncmds = [{ name = 'b', cmd = 'true' }]")

			assert.Equal(t, "refused:requires", op.Statuses(1, "provision"))
			assert.Equal(t, "changed", op.Statuses(0, "provision", "--with-required"))
			assert.Equal(t, c.ledger == "var/lib/sub", host.Has("var/lib/sub/layers/base/locks/a"))
			assert.Equal(t, c.ledger == "root/.sub", host.Has("root/.sub/layers/base/locks/a"))
			before := len(host.Read("tmp/logins"))
			assert.Equal(t, "ok", op.Statuses(0, "provision"))
			assert.Equal(t, c.logins, len(host.Read("tmp/logins"))-before)
		})
	}
}

func TestARequiredLedgerBehindASudoThatFails(t *testing.T) {
	t.Parallel()
	lab.Need(t, "sudo")
	op := harness.NewOperator(t)
	op.Isolated(harness.Dash, account("/bin/sh")+sudoers("ops ALL=(ALL) ALL"))
	op.SSH = "user = 'ops'"
	op.Write("base.toml", "[provision]\ngen = 'b'\nlayer = 'base'\nsudo = true\ncmds = [{ name = 'a', cmd = 'true' }]")
	op.Steps("state_dir = '~/.sub'\nrequires = ['base.toml']\ncmds = [{ name = 'b', cmd = 'true' }]")
	op.With("SUB_SUDO_PASSWORD="+password).Sub(0, "provision", "--with-required")

	said := op.Sub(1, "plan")
	assert.Contains(t, said, "base.toml is required, and its ledger cannot be read without its own login, which failed: sudo asks for a password")
	assert.Contains(t, said, "--ask-sudo-pass")
}
