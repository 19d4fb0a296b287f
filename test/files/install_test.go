package files

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestADestThatCannotBeReplacedIsRefusedBeforeAnyIs(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell, `mkdir '/srv/a b\1'; ln -s 'a b\1' /srv/link; echo old | tee /srv/first /srv/backing >/srv/link/hosts
			mount --bind /srv/backing /srv/link/hosts`)
		op.Write("new", "new\n")
		op.Steps(`cmds = [{ name = "put", repeatable = true, files = [{ src = "new", dest = "/srv/first" }, { src = "new", dest = "/srv/link/hosts" }] }]`)
		assert.Contains(t, op.Sub(1, "provision"), "/srv/link/hosts is a mount point")
		assert.Equal(t, "old\n", host.Read("/srv/first"))
		assert.Equal(t, []string{"a b\\1", "backing", "first", "link"}, host.List("/srv"))

		op.Steps(`cmds = [{ name = "put", repeatable = true, files = [{ src = "new", dest = "/srv/backing" }] }]`)
		op.Sub(0, "provision") // the source of a mount is no obstacle
	})
}

func TestAnImmutableDestIsRefusedBeforeAnyIsReplaced(t *testing.T) {
	lab.Need(t, "chattr")
	op, host := newHost(t, "mount -t tmpfs srv /srv; echo old | tee /srv/a >/srv/b; chattr +i /srv/b")
	op.Write("new", "new\n")
	op.Steps(`cmds = [{ name = "put", files = [{ src = "new", dest = "/srv/a" }, { src = "new", dest = "/srv/b" }] }]`)
	assert.Contains(t, op.Sub(1, "provision"), "/srv/b is immutable")
	assert.Contains(t, op.Sub(0, "exec", "--", "cat /srv/a"), "old")
	assert.Empty(t, host.List("/var/lib/sub/locks"))
}

func TestAFlushThatFailsReplacesNothing(t *testing.T) {
	for pattern, said := range map[string]string{"*/.sub-*": "write the new files to the disk", "*/original/*": "save the old files"} {
		t.Run(said, func(t *testing.T) {
			op, host := newHost(t, `echo old >/srv/a; printf '#!/bin/sh\ncase $* in `+pattern+`) exit 1; esac\n' >/run/sync
				chmod +x /run/sync; mount --bind /run/sync /usr/bin/sync`)
			op.Write("a", "new\n")
			op.Steps(`cmds = [{ name = "put", files = [{ src = "a", dest = "/srv/a" }] }]`)
			assert.Contains(t, op.Sub(1, "provision"), "cannot "+said)
			assert.Equal(t, "old\n", host.Read("/srv/a"))
		})
	}
}

func TestAFileIsStagedPrivatelyAndKeepsItsACL(t *testing.T) {
	lab.Need(t, "setfacl")
	op, host := newHost(t, "echo old >/srv/a; setfacl -m u:daemon:r /srv/a; setfacl -d -m u:bin:rx,o:rx /srv")
	op.Write("tree/a", "new\n")
	op.Write("tree/b", "new\n")
	op.Steps(`cmds = [{ name = "put", files = [{ src = "tree", dest = "/srv", validate = 'stat -c %a "$SUB_FILE" /srv/.sub-*-new >>/tmp/modes' }] }]`)
	op.Sub(0, "provision")
	assert.Equal(t, "600\n700\n600\n700\n", host.Read("/tmp/modes"))
	acl := op.Sub(0, "exec", "--", "getfacl /srv/a")
	assert.Contains(t, acl, "user:daemon:r--\n")
	assert.NotContains(t, acl, "user:bin")
}

func TestOnlyNewFilesAreRelabelled(t *testing.T) {
	op, host := newHost(t, `echo old >/srv/a; mount -t tmpfs bin /usr/local/bin
		printf '#!/bin/sh\necho "$@" >>/tmp/labelled\n' >/usr/local/bin/restorecon; chmod +x /usr/local/bin/restorecon`)
	op.Write("tree/a", "new\n")
	op.Write("tree/b", "new\n")
	op.Steps(`cmds = [{ name = "put", files = [{ src = "tree", dest = "/srv" }] }]`)
	op.Sub(0, "provision")
	assert.Equal(t, "/srv/b\n", host.Read("/tmp/labelled"))
}

func TestWhoOwnsANewFolder(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		op.Isolated(shell, `cd /srv; mkdir home shared; chown daemon home; chgrp 7 shared; chmod 2755 shared
			touch shared/a`)
		op.Write("new", "new\n")
		op.Steps(`cmds = [{ name = "put", files = [
			{ src = "new", dest = "/srv/shared/a" },
			{ src = "new", dest = "/srv/home/.config/a/x" }, { src = "new", dest = "/srv/home/.config/b/x", owner = "daemon" },
			{ src = "new", dest = "/srv/other/x", owner = "daemon" }] }]`)
		op.Sub(0, "provision")
		assert.Contains(t, op.Sub(0, "exec", "--", "cd /srv; echo $(stat -c %u:%g home/.config home/.config/a home/.config/b other shared/a)"), "1:0 0:0 1:0 0:0 0:7")
	})
}

func TestAFileThatCannotBeComparedHasNotDrifted(t *testing.T) {
	for _, tool := range []string{"sha256sum", "stat"} {
		t.Run(tool, func(t *testing.T) {
			op, host := newHost(t)
			op.Write("a", "new\n")
			op.Steps(`cmds = [{ name = "put", repeatable = true, cmd = "echo ran >>/srv/journal", files = [{ src = "a", dest = "/srv/a" }] }]`)
			op.Sub(0, "provision")
			op.Sub(0, "exec", "--", "mount --bind /usr/bin/false /usr/bin/"+tool)
			for _, command := range []string{"plan", "provision"} {
				assert.Contains(t, op.Sub(1, command), tool+" gave no answer")
			}
			assert.Equal(t, "ran\n", host.Read("/srv/journal"))
		})
	}
}
