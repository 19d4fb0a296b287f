package files

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// stat returns "MODE:UID:GID" for each of some paths in /srv.
func stat(op *harness.Operator, paths string) string {
	run := op.Start("exec", "--", "cd /srv; echo = $(stat -c %a:%u:%g "+paths+")")
	run.Exits(0)
	_, modes, _ := strings.Cut(run.Stdout(), "\n= ")
	return strings.TrimSpace(modes)
}

func TestAFileKeepsWhatItsStepDoesNotGive(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		r.run(`cd /srv; touch kept given tool setuid key; chown 1:7 kept given setuid key; chmod 640 kept given tool; chmod 4750 setuid`)
		r.Touch("new", "tool", "key", "keys/a")
		for name, mode := range map[string]os.FileMode{"tool": 0o755, "key": 0o600, "keys": 0o700} {
			require.NoError(t, os.Chmod(r.Path(name), mode))
		}
		r.Steps(`cmds = [{ name = "put", repeatable = true, cmd = "chown 2 /srv/new", files = [
			{ content = "1", dest = "/srv/kept" }, { src = "new", dest = "/srv/given", mode = "0604", owner = "root" },
			{ src = "new", dest = "/srv/setuid", owner = "root" }, { src = "tool", dest = "/srv/" }, { src = "key", dest = "/srv/" },
			{ src = "new", dest = "/srv/" }, { src = "keys", dest = "/srv/keys" }, { src = "keys", dest = "/srv/shared", mode = "0644" }] }]`)
		const paths, want = "kept given setuid tool key new keys shared", "640:1:7 604:0:7 750:0:7 750:0:0 600:1:7 644:2:0 700:0:0 755:0:0"
		r.apply(0)
		assert.Equal(t, want, stat(r.Operator, paths))
		r.Sub(0, "plan", "--exit-code")

		r.run("chmod 666 /srv/kept; chown 3:3 /srv/kept")
		assert.Contains(t, r.Sub(0, "plan"), "/srv/kept: mode 0666 to 0640, owner sys to 1, group sys to 7")
		r.Edit("sub.toml", `"1"`, `"2"`)
		r.apply(0)
		assert.Equal(t, want, stat(r.Operator, paths))
		r.Sub(0, "plan", "--exit-code")
	})
}

func TestReplacingALinkOpensNothing(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		r.run(`cd /srv; touch closed open; chown 1:7 closed open; chmod 4750 closed; chmod 4777 open; ln -s closed a; ln -s open b; ln -s nowhere c`)
		r.Steps(`cmds = [{ name = "put", repeatable = true, files = [
			{ content = "1", dest = "/srv/a" }, { content = "1", dest = "/srv/b" }, { content = "1", dest = "/srv/c" }] }]`)
		r.apply(0)
		assert.Equal(t, "640:1:7 644:0:0 644:0:0 4750:1:7", stat(r.Operator, "a b c closed"))
		r.Sub(0, "plan", "--exit-code")
	})
}

func TestOnlyAnUntrackedSourceIsPrivate(t *testing.T) {
	op, _ := newHost(t)
	op.Touch("site/page", "key")
	op.Write(".gitignore", "key\n")
	require.NoError(t, os.Symlink("key", op.Path("link")))
	op.Steps(`cmds = [{ name = "put", files = [{ src = "site", dest = "/srv/site" }, { src = "key", dest = "/srv/" }, { src = "link", dest = "/srv/" }] }]`)
	op.Commit("First")
	for name, mode := range map[string]os.FileMode{"site": 0o700, "site/page": 0o600, "key": 0o640} {
		require.NoError(t, os.Chmod(op.Path(name), mode))
	}
	op.Sub(0, "provision")
	assert.Equal(t, "755:0:0 644:0:0 600:0:0 600:0:0", stat(op, "site site/page key link"))
}

func TestTheFolderOfASecretIsPrivateUnlessThatLocksSomebodyOut(t *testing.T) {
	op, _ := newHost(t)
	op.Write("key", "hunter2")
	op.Steps(`cmds = [{ name = "put", files = [{ secret = "K", dest = "/srv/own/k" }, { secret = "K", dest = "/srv/theirs/k", owner = "daemon" },
		{ secret = "K", dest = "/srv/mixed/k" }, { content = "", dest = "/srv/mixed/page" }] }]
		[secrets]
		K = { file = "key" }`)
	op.Sub(0, "provision")
	assert.Equal(t, "700:0:0 755:0:0 755:0:0 600:0:0", stat(op, "own theirs mixed mixed/k"))
}

func TestOwnersAreComparedByNumber(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		op.Isolated(shell, `for f in passwd group; do cp /etc/$f /run/$f.own; mount --bind /run/$f.own /etc/$f; done
			echo twin:x:1:1::/:/bin/sh >>/etc/passwd; echo twins:x:7: >>/etc/group`)
		op.Steps(`cmds = [{ name = "put", repeatable = true, files = [{ content = "", dest = "/srv/a", owner = "twin", group = "twins" }] }]`)
		op.Sub(0, "provision")
		op.Sub(0, "plan", "--exit-code")
	})
}

func TestAnOwnerThatCannotBeKeptFailsTheStep(t *testing.T) {
	op, host := newHost(t, "mkdir -m 777 /srv/open; echo old >/srv/open/a")
	op.Steps(`state_dir = "/srv/open/ledger"
		cmds = [{ name = "put", files = [{ content = "new", dest = "/srv/open/a" }] }]`)
	run := func(code int) string {
		export := op.Start("export")
		export.Exits(0)
		host.Write("/tmp/export.sh", export.Stdout())
		return op.Sub(code, "exec", "--", "HOME=/ nsenter -S 1 -G 1 sh /tmp/export.sh")
	}
	const cure = `owner = "1", group = "1"`
	said := run(1)
	assert.Contains(t, said, "cannot keep the owner and group of /srv/open/a; use sudo, or give the entry: "+cure)
	assert.Contains(t, said, "accepts = [")
	assert.Equal(t, "old\n", host.Read("/srv/open/a"))
	op.Edit("sub.toml", `"new"`, `"new", `+cure)
	run(0)
	assert.Equal(t, "new", host.Read("/srv/open/a"))
}

func TestAFIFOIsNeitherReplacedNorRemoved(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		r.run("mkfifo /srv/pipe")
		for _, entry := range []string{`content = ""`, "absent = true"} {
			r.Steps(`cmds = [{ name = "put", files = [{ dest = "/srv/pipe", ` + entry + ` }] }]`)
			assert.Contains(t, r.Sub(0, "plan"), "a device, a FIFO or a socket")
			assert.Contains(t, r.apply(1), "a device, a FIFO or a socket")
			r.run("test -p /srv/pipe")
		}
	})
}

func TestBusyBoxRefusesToDropAnACL(t *testing.T) {
	lab.Need(t, "setfacl")
	t.Parallel()
	op := harness.NewOperator(t)
	acls := map[string]string{"closed": "g::-,m::r", "granted": "u:daemon:r", "barred": "o::r,u:daemon:-", "writable": "g:mail:rw"}
	prepare := "mkdir -m 700 /srv/d; cd /srv/d; touch plain closed granted barred writable; chgrp 7 *; chmod 640 *; chmod 664 plain"
	for name, acl := range acls {
		prepare += "; setfacl -m " + acl + " " + name
	}
	host := op.Isolated(harness.BusyBox, prepare)
	for name := range acls {
		op.Steps(`cmds = [{ name = "put", repeatable = true, files = [{ content = "new", dest = "/srv/d/` + name + `" }, { content = "` + name + `", dest = "/srv/d/plain" }] }]`)
		assert.Contains(t, op.Sub(1, "provision"), "/srv/d/"+name+" has an ACL")
		assert.Empty(t, host.Read("/srv/d/"+name))
		op.StartProgram("setfacl", "-b", host.Path("/srv/d/"+name)).Exits(0)
		op.Sub(0, "provision")
	}
	assert.Len(t, host.List("/srv/d"), 5)
}

func TestAPrivateSourceIsPrivateAfterAFailedAttemptToo(t *testing.T) {
	op, host := newHost(t, "echo old >/srv/key")
	require.NoError(t, os.Chmod(op.Write("key", "new"), 0o600))
	op.Steps(`cmds = [{ name = "put", files = [{ src = "key", dest = "/srv/", validate = 'test -e /srv/go -a -s "$SUB_FILE"' }] }]`)
	op.Sub(1, "provision")
	host.Touch("/srv/go")
	op.Sub(0, "provision")
	assert.Equal(t, "600:0:0", stat(op, "key"))
}
