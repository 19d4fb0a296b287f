// Package cluster runs steps that depend on other hosts against real sshd, for
// what crosses SSH: the notes of fleet steps, and the locks of steps that did not run.
package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const ledger = "/var/lib/sub"

// migrate waits while its host has a /srv/hold.
const migrate = `[[provision.cmds]]
name = "migrate"
scope = "fleet"
cmd = 'echo migrate >>/srv/ran; while [ -e /srv/hold ]; do sleep 0.02; done'
`

// pair starts two hosts, and describes migrate for them.
func pair(t *testing.T, prepareSecond ...string) (op *harness.Operator, first, second *harness.SSHDHost) {
	t.Helper()
	t.Parallel()
	op = harness.NewOperator(t)
	first, second = op.Isolated(harness.Dash), op.Isolated(harness.Dash, prepareSecond...)
	op.Steps(migrate)
	return op, first, second
}

// describeOnly describes migrate for another inventory.
func describeOnly(op *harness.Operator, hosts ...*harness.SSHDHost) {
	op.Hosts = nil
	for _, host := range hosts {
		op.Hosts = append(op.Hosts, host.Address)
	}
	op.Steps(migrate)
}

// noteKinds returns the ends of the names in a ledger's fleet/, as in "begun finished".
func noteKinds(host *harness.SSHDHost, ledger string) string {
	var kinds []string
	for _, name := range host.List(ledger + "/fleet") {
		kinds = append(kinds, strings.TrimPrefix(filepath.Ext(name), "."))
	}
	return strings.Join(kinds, " ")
}

// withOps gives a host the account ops, which may use sudo and makes its files private.
const withOps = `cp -a /etc /run/etc && mount --bind /run/etc /etc
echo "127.0.0.1 $(hostname)" >>/etc/hosts
echo 'ops:x:4242:4242::/home/ops:/bin/bash' >>/etc/passwd
echo 'ops:*:19000::::::' >>/etc/shadow
echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers
install -d -o ops /home/ops && chown ops /srv && echo 'umask 077' >/home/ops/.bashrc`

func TestNotesAndSkippedLocksAreKeptByEveryShell(t *testing.T) {
	for name, tc := range map[string]struct{ prepare, ssh, keys, ledger string }{
		"root":        {ledger: ledger},
		"sudo":        {withOps, "user = 'ops'", "sudo = true\n", ledger},
		"in the home": {withOps, "user = 'ops'", "state_dir = '~/my ledger'\n", "/home/ops/my ledger"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			op := harness.NewOperator(t)
			op.SSH = tc.ssh
			var hosts []*harness.SSHDHost
			for _, shell := range harness.Shells {
				if name == "sudo" { // a host with only BusyBox has none
					lab.Need(t, "sudo")
					hosts = append(hosts, op.SSHD(lab.Options{Isolated: true, Prepare: tc.prepare + "\n" + shell.Bind(t)}))
				} else {
					hosts = append(hosts, op.Isolated(shell, tc.prepare))
				}
			}
			op.Steps(tc.keys + `cmds = [
	{ name = "never", when = "host.chosen && !host.chosen", cmd = "echo never >>/srv/ran" },
	{ name = "init", scope = "fleet", when = "host.chosen", cmd = "echo init >>/srv/ran; echo \"it's \\$made\" >/srv/token" },
	{ name = "join", when = "!host.chosen", let = { token = "find(hosts, .chosen).token" }, cmd = 'echo "$token" >>/srv/ran' },
]
[query]
chosen = { cmd = "test -e /srv/chosen", type = "ok" }
token = "cat /srv/token"`)
			hosts[2].Touch("/srv/chosen")
			assert.Equal(t, "changed changed changed", op.Statuses(0, "provision"))

			hosts[2].Remove("/srv/chosen")
			hosts[0].Touch("/srv/chosen")
			assert.Equal(t, "ok ok ok", op.Statuses(0, "provision"))
			for i, host := range hosts {
				ran, notes := "it's $made", "begun finished"
				if i == 2 {
					ran, notes = "init", "begun finished here"
				}
				assert.Equal(t, ran, host.Words("/srv/ran"))
				assert.Equal(t, notes, noteKinds(host, tc.ledger))
				assert.Contains(t, host.Read(tc.ledger+"/locks/never"), "skipped=true")
				assert.Equal(t, i != 2, strings.Contains(host.Read(tc.ledger+"/locks/init"), "elsewhere=true"))
			}
		})
	}
}

func TestABlankHostOutsideTheLimitGetsOnlyTheNotes(t *testing.T) {
	op, first, second := pair(t)
	assert.Equal(t, "changed", op.Statuses(0, "provision", "--limit", first.Address))
	assert.Equal(t, []string{"fleet"}, second.List(ledger))
	assert.Equal(t, "begun finished", noteKinds(second, ledger))

	describeOnly(op, second)
	assert.Equal(t, "changed", op.Statuses(0, "provision"))
	assert.Equal(t, "migrate", first.Words("/srv/ran"))
	assert.False(t, second.Has("/srv/ran"))
}

func TestNotesThatCannotBeReadBlockTheStep(t *testing.T) {
	op, first, second := pair(t)
	const note = ledger + "/fleet/migrate.1-a.finished"
	for name, harm := range map[string]func(){
		"an empty note":       func() { second.Touch(note) },
		"a part of a note":    func() { second.Write(note, "step=migrate attempt=1-a gen=g") },
		"NULs":                func() { second.Write(note, "\x00\x00\x00\x00") },
		"a folder for a note": func() { second.Touch(note + "/file") },
		"a file for fleet/":   func() { second.Touch(ledger + "/fleet") },
		"a link to nothing":   func() { require.NoError(t, os.Symlink("/nowhere", second.Path(ledger+"/fleet"))) },
	} {
		require.NoError(t, os.MkdirAll(second.Path(ledger), 0o755))
		harm()
		report := op.Report(1, "provision", "--limit", first.Address)
		assert.Equal(t, "failed:blocked", report.Statuses(), name)
		assert.Contains(t, report.Hosts[0].Error, second.Address, name)
		assert.Contains(t, report.Hosts[0].Error, ledger+"/fleet", name)
		second.Remove(ledger + "/fleet")
	}
	assert.False(t, first.Has("/srv/ran"))
}

func TestAnotherAccountsNotesAreNotTakenForNone(t *testing.T) {
	op, first, second := pair(t, withOps)
	op.Sub(0, "provision", "--limit", first.Address)
	op.SSH = "user = 'ops'"
	describeOnly(op, second)
	assert.Contains(t, op.Sub(1, "plan"), ledger+"/fleet can be read")
}

func TestAFullDiskStartsNothingAndLeavesNothingToResolve(t *testing.T) {
	op, first, second := pair(t, "mount -t tmpfs -o size=256k small /var/lib; cat /dev/zero >/var/lib/fill || :")
	said := op.Sub(1, "provision", "--limit", first.Address)
	assert.Contains(t, said, second.Address)
	assert.Contains(t, said, "the disk is full")
	assert.False(t, first.Has("/srv/ran"))

	op.Sub(0, "exec", "--limit", second.Address, "--", "rm /var/lib/fill")
	assert.Equal(t, "changed changed", op.Statuses(0, "provision"))
	assert.Equal(t, "migrate", first.Words("/srv/ran")+second.Words("/srv/ran"))
}

func TestAnAttemptWhoseOperatorWasKilledIsTakenOver(t *testing.T) {
	// The second host's ln stalls at a note, so that the operator is killed before the start.
	op, first, second := pair(t, `cp /usr/bin/ln /run/ln
printf '#!/bin/sh\n/run/ln "$@" || exit\nwhile [ "${2##*.}" = begun ] && [ -e /srv/stall ]; do sleep 0.02; done\n' >/run/slow-ln
chmod +x /run/slow-ln && mount --bind /run/slow-ln /usr/bin/ln`)
	second.Touch("/srv/stall")
	killed := op.Start("provision")
	harness.Await(t, "the note", func() bool { return strings.Contains(noteKinds(second, ledger), "begun") })
	killed.Kill()
	second.Remove("/srv/stall")

	describeOnly(op, second)
	assert.Equal(t, "refused:interrupted", op.Statuses(1, "plan"), "without its machine, nobody can tell")
	describeOnly(op, second, first)
	assert.Equal(t, "changed changed", op.Statuses(0, "provision"))
	assert.Equal(t, "barred begun cancelled here begun finished", noteKinds(first, ledger))
	assert.False(t, first.Has("/srv/ran"))
	assert.Equal(t, "migrate", second.Words("/srv/ran"))
}

func TestAStepWhoseOperatorWasKilledIsWaitedFor(t *testing.T) {
	op, first, second := pair(t)
	first.Touch("/srv/hold")
	killed := op.Start("provision")
	first.AwaitFile("/srv/ran")
	killed.Kill()

	logins := first.Logins()
	next := op.StartJSON("provision", "--limit", second.Address)
	harness.Await(t, "a census, and a second look", func() bool { return first.Logins() >= logins+2 })
	assert.False(t, second.Has(ledger+"/locks/migrate"))
	first.Remove("/srv/hold")
	assert.Equal(t, "changed", next.Statuses(0))
	assert.Equal(t, "begun finished", noteKinds(second, ledger))
	assert.False(t, second.Has("/srv/ran"))
}

func TestAHostThatIsRebuiltWhileItWaitsGoesNoFurther(t *testing.T) {
	op, first, second := pair(t)
	op.Steps("[[provision.cmds]]\nname = 'a'\ncmd = 'echo a >>/srv/ran'\n" + migrate + "[[provision.cmds]]\nname = 'b'\ncmd = 'echo b >>/srv/ran'")
	first.Touch("/srv/hold")
	run := op.StartJSON("provision")
	first.AwaitText("/srv/ran", "migrate")
	second.Stop()
	second.Remove(ledger)
	second.Remove("/srv/ran")
	second.Boot()
	first.Remove("/srv/hold")
	assert.Equal(t, "changed failed", run.Statuses(1))
	assert.Contains(t, run.Report().Hosts[1].Error, "the lock of step a has gone")

	assert.Equal(t, "ok changed", op.Statuses(0, "provision"))
	assert.Equal(t, "a b", second.Words("/srv/ran"))
}
