package files

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

func randomBytes(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return string(data)
}

func TestAnyBytesAndAnyNamesArriveWhole(t *testing.T) {
	files := map[string]string{
		"empty": "", "-n": "-n", "it's a \"file\" $HOME `x` *": "%s %% \\n \\0 \\c", `back\slash`: "a\r\nb",
		"日本語/tab\there.conf": "\x00\x00\x001", "two  spaces ": "x\n\n", strings.Repeat("n", 255): "long",
		"inline": randomBytes(100_000), "streamed": randomBytes(3_000_001), "streamed too": randomBytes(200_000),
	}
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		for name, content := range files {
			op.Write("tree/"+name, content)
		}
		op.Steps(`cmds = [{ name = "put", repeatable = true, files = [{ src = "tree", dest = "/srv/new/tree", mode = "2750", owner = "daemon", group = 7 }] }]`)
		op.Sub(0, "provision")
		for name, content := range files {
			require.True(t, content == host.Read("/srv/new/tree/"+name), name) //nolint:testifylint // Equal would print megabytes
		}
		for path, want := range map[string][3]uint32{"tree/streamed": {0o2750, 1, 7}, "tree/日本語": {0o755, 1, 7}, "": {0o755, 0, 0}} {
			var status syscall.Stat_t
			require.NoError(t, syscall.Stat(host.Path("/srv/new/"+path), &status))
			assert.Equal(t, want, [3]uint32{uint32(status.Mode) & 0o7777, status.Uid, status.Gid}, path) //nolint:unconvert // it is shorter on macOS
		}
		assert.Contains(t, op.Sub(0, "provision"), "1 ok", "each file reads back as it was written")

		require.NoError(t, os.Chown(host.Path("/srv/new/tree/-n"), 0, 7))
		assert.Contains(t, op.Sub(0, "plan"), "owner root to daemon")

		// An exported script carries the same bytes.
		host.Remove("/var/lib/sub")
		host.Remove("/srv/new")
		op.Remove("tree/streamed")
		export := op.Start("export")
		export.Exits(0)
		host.Write("/tmp/export.sh", export.Stdout())
		op.Sub(0, "exec", "--", "sh /tmp/export.sh")
		assert.Contains(t, op.Sub(0, "provision"), "1 ok")
	})
}

const putBig = `cmds = [{ name = "put", repeatable = true, files = [{ src = "big", dest = "/srv/big" }] }]`

// slowHead makes an upload stall halfway, until /tmp/go exists. Without dd, it goes through head.
const slowHead = `mount --bind /usr/bin/false /usr/bin/dd; cp /usr/bin/head /run/head
cat >/run/slow <<'END'
#!/bin/sh
[ "$1 $2" = "-c 1000000" ] || exec /run/head "$@"
/run/head -c 500000; until [ -e /tmp/go ]; do sleep 0.05; done; exec /run/head -c 500000
END
chmod +x /run/slow; mount --bind /run/slow /usr/bin/head`

func stallUpload(t *testing.T, op *harness.Operator, host *harness.SSHDHost) *harness.Run {
	t.Helper()
	op.Write("big", "old")
	op.Steps(putBig)
	op.Sub(0, "provision")
	op.Write("big", randomBytes(1_000_000))
	upload := op.Start("provision")
	harness.Await(t, "half of the upload", func() bool {
		names := host.List("/srv")
		return len(names) == 2 && len(host.Read("/srv/"+names[0]+"/big")) >= 500_000
	})
	return upload
}

func TestACutUploadLeavesTheOldFileAndNothingStaged(t *testing.T) {
	op, host := newHost(t, slowHead)
	upload := stallUpload(t, op, host)
	staged, err := os.Stat(host.Path("/srv/" + host.List("/srv")[0]))
	require.NoError(t, err)
	assert.Equal(t, os.ModeDir|0o700, staged.Mode(), "it is staged privately")
	upload.Kill()
	host.Restart()
	assert.Equal(t, "old", host.Read("/srv/big"))

	// Even a run that has nothing else to do clears up.
	op.Write("big", "old")
	assert.Contains(t, op.Sub(0, "provision"), "1 ok")
	assert.Equal(t, []string{"big"}, host.List("/srv"))
}

func TestAnUploadGoesOnAfterAPowerCut(t *testing.T) {
	op, host := newHost(t, slowHead)
	upload := stallUpload(t, op, host)
	host.Stop()
	host.Touch("/tmp/go")
	host.Boot()
	upload.Exits(0)
	assert.Len(t, host.Read("/srv/big"), 1_000_000)
	assert.Equal(t, []string{"big"}, host.List("/srv"))
}

func TestAFullDiskIsNamedAndReplacesNothing(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		op.Isolated(shell, "mount -t tmpfs -o size=64k small /srv; echo old >/srv/big")
		op.Steps(putBig)
		for _, size := range []int{100_000, 20_000_000} {
			op.Write("big", randomBytes(size))
			assert.Contains(t, op.Sub(1, "provision"), "the disk is full")
			assert.Contains(t, op.Sub(0, "exec", "--", "ls -A /srv; cat /srv/big"), "\nbig\nold\n")
		}
	})
}

func TestASourceThatChangesInMidRunIsNotInstalled(t *testing.T) {
	for name, size := range map[string]int{"inline": 100_000, "streamed": 500_000, "shorter": 400_000} {
		t.Run(name, func(t *testing.T) {
			op, host := newHost(t)
			op.Write("big", strings.Repeat("a", map[bool]int{true: 500_000, false: size}[name == "shorter"]))
			op.Steps(`cmds = [
				{ name = "wait", cmd = "touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.05; done" },
				{ name = "put", files = [{ src = "big", dest = "/srv/big" }] }]`)
			provision := op.Start("provision")
			host.AwaitFile("/tmp/waiting")
			op.Write("big", strings.Repeat("b", size))
			host.Touch("/tmp/go")
			assert.Contains(t, provision.Exits(1), "changed on this machine")
			harness.Await(t, "the staged file to go", func() bool { return len(host.List("/srv")) == 0 })
			assert.Equal(t, []string{"wait"}, host.List("/var/lib/sub/locks"))
		})
	}
}

func TestAnUnknownOwnerReplacesNothing(t *testing.T) {
	op, host := newHost(t)
	op.Write("new", "new")
	host.Write("/srv/first", "old")
	op.Steps(`cmds = [{ name = "put", files = [{ src = "new", dest = "/srv/first" }, { src = "new", dest = "/srv/second", owner = "nobody-here" }] }]`)
	assert.Contains(t, op.Sub(1, "provision"), "nobody-here")
	assert.Equal(t, "old", host.Read("/srv/first"))
	assert.Equal(t, []string{"first"}, host.List("/srv"))
}

func TestAFolderGetsItsOwnerWhateverWentBefore(t *testing.T) {
	op, _ := newHost(t)
	op.Write("site/deep/page", "page")
	const steps = `cmds = [{ name = "put", files = [{ src = "site/deep/page", dest = "/srv/site/extra" }, { src = "site", dest = "/srv/site", owner = "%s" }] }]`
	op.Steps(fmt.Sprintf(steps, "mistyped"))
	op.Sub(1, "provision")
	op.Steps(fmt.Sprintf(steps, "daemon"))
	op.Sub(0, "provision")
	assert.Contains(t, op.Sub(0, "exec", "--", "stat -c %U /srv/site /srv/site/deep"), "\ndaemon\ndaemon\n")
}
