package files

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

// A remover is an operator and a host, and one way to apply the file there.
type remover struct {
	*harness.Operator
	host     *harness.SSHDHost
	exported bool
}

func eachRemover(t *testing.T, test func(*testing.T, remover)) {
	t.Helper()
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		for name, exported := range map[string]bool{"provision": false, "export": true} {
			t.Run(name, func(t *testing.T) {
				op := harness.NewOperator(t)
				host := op.Isolated(shell, "mount -t tmpfs bin /usr/local/bin")
				op.Describe("")
				test(t, remover{op, host, exported})
			})
		}
	})
}

func (r remover) apply(code int) string {
	if !r.exported {
		return r.Sub(code, "provision")
	}
	export := r.Start("export")
	export.Exits(0)
	r.host.Write("/tmp/export.sh", export.Stdout())
	return r.Sub(code, "exec", "--", "sh /tmp/export.sh")
}

func (r remover) run(command string) { r.Sub(0, "exec", "--", command) }

func (r remover) originals(t *testing.T, path string) (texts []string) {
	t.Helper()
	names, err := filepath.Glob(r.host.Path("/var/lib/sub/originals/*" + path))
	require.NoError(t, err)
	for _, name := range names {
		texts = append(texts, harness.FolderAt(t, "/").Read(name))
	}
	return texts
}

const pruning = `{ name = "site", repeatable = true, files = [{ src = "site", dest = "/srv/site", prune = true, validate = '! grep -q bad "$SUB_FILE"' }] }`

func TestPruneRemovesOnlyWhatTheStepWrote(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		dropped := []string{"-rf", "a b", `back\slash`, "*", "it's $(x)", " é\t", "deep/er", "edited", "moved", "linked/x", "swapped"}
		for _, name := range append(dropped, "kept") {
			r.Write("site/"+name, "ours\n")
		}
		r.Steps("cmds = [" + pruning + "]")
		r.apply(0)
		r.run(`cd /srv/site; echo theirs >theirs; echo edit >edited; mv linked ../outside; ln -s ../outside linked; ln -sf ../outside/x swapped`)
		for _, name := range dropped {
			r.Remove("site/" + name)
		}
		r.Steps("cmds = [" + pruning + `, { name = "other", files = [{ content = "ours\n", dest = "/srv/site/moved" }] }]`)
		plan := r.Sub(0, "plan")
		assert.Contains(t, plan, "/srv/site/a b: removed")
		assert.Contains(t, plan, "/srv/site/edited: saved in")
		assert.Contains(t, plan, "/srv/site/linked/x: not pruned: /srv/site/linked is a link")
		assert.Contains(t, plan, "/srv/site/moved: no longer in the step\n")

		r.Write("site/kept", "bad\n")
		r.apply(1)
		assert.True(t, r.host.Has("/srv/site/a b"), "nothing goes before all is validated")
		r.Write("site/kept", "good\n")
		r.apply(0)
		assert.Equal(t, []string{"deep", "kept", "linked", "moved", "swapped", "theirs"}, r.host.List("/srv/site"))
		assert.Empty(t, r.host.List("/srv/site/deep"))
		assert.Equal(t, "ours\n", r.host.Read("/srv/outside/x"))
		assert.Equal(t, []string{"edit\n"}, r.originals(t, "/srv/site/edited"))
		assert.Equal(t, "ok", r.Statuses(0, "provision"))
	})
}

func TestPruneRemembersAnInstallThatWasCutShort(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		r.Touch("site/kept", "site/old")
		r.Steps("cmds = [" + pruning + "]")
		r.apply(0)
		r.host.Write("/srv/mv", "#!/bin/sh\ncase $* in */.sub-*/z/) exit 1; esac\nexec /usr/bin/mv \"$@\"\n")
		r.run("cp /srv/mv /usr/local/bin; chmod +x /usr/local/bin/mv; mkdir /srv/site/z; echo theirs >/srv/site/z/unreached")
		r.Remove("site/old")
		r.Touch("site/new", "site/z/unreached")
		r.apply(1)
		require.Equal(t, []string{"kept", "new", "old", "z"}, r.host.List("/srv/site"))

		r.Remove("site/new")
		r.Remove("site/z")
		r.apply(0)
		assert.Equal(t, []string{"kept", "z"}, r.host.List("/srv/site"))
		assert.Equal(t, "theirs\n", r.host.Read("/srv/site/z/unreached"))
	})
}

func TestAbsent(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		absent := func(dest string) {
			r.Steps(fmt.Sprintf(`cmds = [{ name = "rm", repeatable = true, files = [{ dest = %q, absent = true }, { dest = "/srv/no/such", absent = true }] }]`, dest))
		}
		absent("/srv/file")
		r.run("cd /srv; mkdir folder; echo shipped | tee file >folder/x; ln -s folder link")
		for dest, why := range map[string]string{"/srv/folder": "is a folder", "/srv/link/x": "is a link"} {
			absent(dest)
			assert.Contains(t, r.apply(1), why)
		}
		for _, dest := range []string{"/srv/link", "/srv/file"} {
			absent(dest)
			r.apply(0)
		}
		assert.Equal(t, []string{"folder"}, r.host.List("/srv"))
		assert.Equal(t, "shipped\n", r.host.Read("/srv/folder/x"))
		assert.Equal(t, []string{"shipped\n"}, r.originals(t, "/srv/file"))
		assert.Equal(t, "ok", r.Statuses(0, "plan"))

		r.run("ln -s nowhere /srv/file")
		assert.Equal(t, "changed", r.Statuses(0, "provision"))
		assert.False(t, r.host.Has("/srv/file"))
	})
}

func TestWhatMayNotOrCannotBeSavedIsNotRemoved(t *testing.T) {
	eachRemover(t, func(t *testing.T, r remover) {
		r.Write("key", "hunter2\n")
		r.Steps(`cmds = [{ name = "s", repeatable = true, secrets = ["K"], files = [{ content = "{{ .secrets.K }}", template = true, dest = "/srv/key" }] }]
			[secrets]
			K = { file = "key" }`)
		r.Sub(0, "provision")
		r.run("echo edit >>/srv/key")
		r.Steps(`cmds = [{ name = "s", repeatable = true, files = [{ dest = "/srv/key", absent = true }] }]`)
		assert.Contains(t, r.apply(1), "may hold secrets")
		r.host.Write("/srv/key", "hunter2")
		r.apply(0)
		assert.False(t, r.host.Has("/srv/key"))
		assert.Empty(t, r.originals(t, "/srv/key"))

		r.run("echo theirs >/srv/other; touch /var/lib/sub/originals")
		r.Edit("sub.toml", "/srv/key", "/srv/other")
		assert.Contains(t, r.apply(1), "cannot save /srv/other")
		assert.True(t, r.host.Has("/srv/other"))
	})
}

func TestAFileIsSavedAgainInTheSameTurn(t *testing.T) {
	op, host := newHost(t, "echo first >/srv/a")
	op.Steps(`cmds = [{ name = "put", cmd = "echo second >/srv/a", files = [{ content = "", dest = "/srv/a" }] },
		{ name = "rm", files = [{ dest = "/srv/a", absent = true }] }]`)
	op.Sub(0, "provision")
	assert.ElementsMatch(t, []string{"first\n", "second\n"}, remover{Operator: op, host: host}.originals(t, "/srv/a"))
}

func TestAFileThatIsEditedDuringTheRunIsNotPruned(t *testing.T) {
	op, host := newHost(t)
	op.Touch("site/old")
	op.Steps("cmds = [" + pruning + "]")
	op.Sub(0, "provision")
	op.Remove("site/old")
	op.Touch("site/new")
	op.Edit("sub.toml", "! grep", "echo edit >/srv/site/old; ! grep")
	assert.Contains(t, op.Sub(1, "provision"), "has changed during the run")
	assert.Equal(t, "edit\n", host.Read("/srv/site/old"))
}

func TestLeftoversAreNamedAndCanBePrunedLater(t *testing.T) {
	t.Parallel()
	op := harness.NewOperator(t)
	host := op.InProcess(1)[0]
	op.Touch("site/kept", "site/layered", "uploads/old")
	for i := range 450 {
		op.Touch(fmt.Sprint("site/many/", i))
	}
	op.Steps(`cmds = [{ name = "site", repeatable = true, files = [{ src = "site", dest = "www" }, { src = "uploads", dest = "www/uploads" }] }]`)
	op.Sub(0, "provision")
	require.NoError(t, os.Rename(op.Path("sub.toml"), op.Path("main.toml")))
	op.Steps(`layer = "other"` + "\n" + `cmds = [{ name = "layered", files = [{ content = "", dest = "www/layered" }] }]`)
	op.Sub(0, "provision")
	require.NoError(t, os.Rename(op.Path("main.toml"), op.Path("sub.toml")))
	for _, name := range []string{"site/many", "site/layered", "uploads/old"} {
		op.Remove(name)
	}
	assert.Contains(t, op.Sub(0, "plan"), "./www/many/0: no longer in the step; stays without prune = true")
	op.Sub(0, "provision")
	assert.Len(t, host.List("www/many"), 450)

	op.Edit("sub.toml", `"www" }`, `"www", prune = true }`)
	op.Sub(0, "provision")
	assert.Empty(t, host.List("www/many"))
	assert.True(t, host.Has("www/layered"))
	assert.True(t, host.Has("www/uploads/old"), "its own folder does not prune")
	assert.False(t, host.Has(".sub/originals"))

	op.Steps(`cmds = [{ name = "site", repeatable = true, cmd = "true" }]`)
	assert.Contains(t, op.Sub(0, "plan"), "./www/kept: no longer in the step; stays without absent = true")
}

func TestAnExportThatRemovesFitsInUserData(t *testing.T) {
	op := harness.NewOperator(t)
	op.Write("site/a", "small\n")
	op.Steps(`cmds = [{ name = "s", files = [{ src = "site", dest = "/srv/site", prune = true }, { dest = "/srv/b", absent = true }] }]`)
	assert.Less(t, len(op.Sub(0, "export")), 16<<10)
}
