// Package hosts runs steps on hosts that are odd in ways that must change no verdict.
package hosts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// thinDisk has free space at "/srv/thin data", on a volume whose pool has none.
const thinDisk = `mkdir /srv/pool '/srv/thin data' && mount -t tmpfs -o size=20m pool /srv/pool && truncate -s 64M /srv/pool/image
mkfs.ext4 -q -b 4096 -J size=4 /srv/pool/image && mount -o loop /srv/pool/image '/srv/thin data'`

func TestAStepWhoseWritesAreLostGetsNoLock(t *testing.T) {
	lab.Need(t, "mkfs.ext4")
	for _, shell := range []harness.Shell{harness.Dash, harness.Bash} { // BusyBox's sync -f reports no error
		op := harness.NewOperator(t)
		host := op.Isolated(shell, thinDisk)
		op.Steps(`cmds = [{ name = "a", cmd = "head -c 30000000 /dev/zero >'/srv/thin data/big'" }]`)
		said := op.Sub(1, "provision")
		assert.Contains(t, said, "not all that was written has reached the disk")
		assert.Contains(t, said, "/srv/thin data")
		assert.False(t, host.Has("var/lib/sub/locks/a"))
		assert.Equal(t, "refused:interrupted", op.Statuses(1, "status"))
	}
}

func TestADiskThatAStepMountsIsFlushed(t *testing.T) {
	lab.Need(t, "mkfs.ext4")
	for name, prepare := range map[string]string{
		"as usual":    "",
		"without cmp": "mount --bind /dev/null /usr/bin/cmp",
	} {
		t.Run(name, func(t *testing.T) {
			op := harness.NewOperator(t)
			host := op.Isolated(harness.Dash, prepare)
			op.Steps(`cmds = [{ name = "a", cmd = "true" }, { name = "b", cmd = """` + thinDisk + `
head -c 30000000 /dev/zero >'/srv/thin data/big'""" }]`)
			assert.Contains(t, op.Sub(1, "provision"), "not all that was written has reached the disk")
			assert.True(t, host.Has("var/lib/sub/locks/a"))
			assert.False(t, host.Has("var/lib/sub/locks/b"))
		})
	}
}

func TestASyncWithoutOptionsStillServes(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.Isolated(harness.Dash, `printf '#!/bin/sh\ncase $1 in -*) exit 1 ;; esac\necho all >/srv/synced\n' >/run/sync
chmod +x /run/sync && mount --bind /run/sync /usr/bin/sync`)
	op.Steps(`cmds = [{ name = "a", cmd = "rm /srv/synced" }]`)
	assert.Equal(t, "changed", op.Statuses(0, "provision"))
	assert.Equal(t, "all", host.Words("srv/synced"))

	host.Write("srv/tree/0", "old")
	for n := range 9 { // enough to be flushed together
		op.Write(fmt.Sprint("tree/", n), "new")
	}
	op.Steps(`cmds = [{ name = "a", cmd = "rm /srv/synced" }, { name = "b", files = [{ src = "tree", dest = "/srv/tree" }] }]`)
	assert.Equal(t, "changed", op.Statuses(0, "provision"))
	assert.Equal(t, "new", host.Words("srv/tree/0"))
}

func TestALedgerThatAStepCoversDoesNotReadAsBlank(t *testing.T) {
	for name, script := range map[string]string{
		"mounted over":          "mount -t tmpfs new /var/lib",
		"removed":               "rm -r /var/lib/sub",
		"under an earlier copy": "mount --bind /srv/copy /var/lib",
	} {
		t.Run(name, func(t *testing.T) {
			op := harness.NewOperator(t)
			host := op.Isolated(harness.Dash)
			op.Steps(fmt.Sprintf(`cmds = [{ name = "a", cmd = "echo a >>/srv/ran; cp -a /var/lib /srv/copy" }, { name = "b", cmd = %q }]`, script))
			said := op.Sub(1, "provision")
			assert.Contains(t, said, "sub adopt --from-gen g --through b")
			assert.NotContains(t, said, "resolve")
			assert.Equal(t, "refused:damaged", op.Statuses(1, "provision"))
			op.Sub(0, "adopt", "--from-gen", "g", "--through", "b", "--force")
			assert.Equal(t, "ok", op.Statuses(0, "provision"))
			assert.Equal(t, "a", host.Words("srv/ran"))
		})
	}
}

func TestAnEditOfStateDirIsNoticed(t *testing.T) {
	op := harness.NewOperator(t)
	op.InProcess(1)
	op.Steps(`cmds = [{ name = "a", cmd = "true" }]`)
	op.Commit("one")
	assert.NotContains(t, op.Sub(0, "provision"), "warning")
	op.Edit("sub.toml", "~/.sub", "~/ledger")
	assert.Equal(t, "refused:moved", op.Statuses(1, "plan"))
	assert.Contains(t, op.Sub(2, "check", "--against", "HEAD"), "state_dir has changed since HEAD")
}

func TestALongHistoryIsReadRightly(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Steps(`cmds = [{ name = "a", cmd = "true" }, { name = "b", cmd = "echo from b" }]`)
	op.Sub(0, "provision")
	holder, _, _ := strings.Cut(host.Read(".sub/turns/1"), "\n")
	for turn := 2; turn <= 1200; turn++ {
		host.Write(fmt.Sprint(".sub/turns/", turn), holder+"\nclosed\n")
	}
	host.Write(".sub/turns/10000", holder+"\nclosed\n")
	assert.Contains(t, op.Sub(0, "logs"), "from b")
	op.Edit("sub.toml", `b" }]`, `b" }, { name = "c", cmd = "true" }]`)
	op.Sub(0, "provision")
	assert.Contains(t, host.Read(".sub/locks/c"), "turn=10001")
	host.Remove(".sub/locks")
	assert.Contains(t, op.Sub(1, "status"), "--through c")
}

func TestATurnWithNULsStillVouchesForItsSteps(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		op.Steps(`cmds = [{ name = "a", cmd = "true" }, { name = "b", cmd = "echo from b" }]`)
		op.Sub(0, "provision")
		host.Write("var/lib/sub/turns/1", host.Read("var/lib/sub/turns/1")+"\x00\x00\x00")
		assert.Contains(t, op.Sub(0, "logs"), "from b")
		host.Remove("var/lib/sub/locks")
		assert.Contains(t, op.Sub(1, "status"), "--through b")
	})
}

func TestAScriptTakesHidepidForNoReboot(t *testing.T) {
	op := harness.NewOperator(t)
	host := op.Isolated(harness.Dash)
	op.Steps("reboot_command = 'false'\n" + `cmds = [{ name = "a", cmd = "true", repeatable = true }, { name = "b", cmd = "true", reboot = true }]`)
	op.Sub(1, "provision")
	host.Remove("var/lib/sub/locks/a")
	host.Write("srv/bake.sh", op.Sub(0, "export", "--through", "a"))
	op.Sub(0, "exec", "--", "sed -i '/^boot=/s/[0-9]*$/0/' /var/lib/sub/locks/b") // as if written under hidepid
	assert.Contains(t, op.Sub(1, "exec", "--", "sh /srv/bake.sh"), "has not rebooted since b ran")
}
