package files

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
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
	for shell, prepare := range shells {
		t.Run(shell, func(t *testing.T) {
			s := newSite(t, prepare)
			for name, content := range files {
				s.write("tree/"+name, content)
			}
			s.describe(`cmds = [{ name = "put", repeatable = true, files = [{ src = "tree", dest = "/srv/new/tree", mode = "2750", owner = "daemon", group = 7 }] }]`)
			s.start("provision").exits(0)
			for name, content := range files {
				require.True(t, content == s.read("/srv/new/tree/"+name), name) //nolint:testifylint // Equal would print megabytes
			}
			for path, want := range map[string][3]uint32{"tree/streamed": {0o2750, 1, 7}, "tree/日本語": {0o755, 1, 7}, "": {0o755, 0, 0}} {
				var status syscall.Stat_t
				require.NoError(t, syscall.Stat(s.Path("/srv/new/"+path), &status))
				assert.Equal(t, want, [3]uint32{uint32(status.Mode) & 0o7777, status.Uid, status.Gid}, path) //nolint:unconvert // it is shorter on macOS
			}
			assert.Contains(t, s.start("provision").exits(0), "1 ok", "each file reads back as it was written")

			require.NoError(t, os.Chown(s.Path("/srv/new/tree/-n"), 0, 7))
			assert.Contains(t, s.start("plan").exits(0), "owner root to daemon")

			// An exported script carries the same bytes.
			require.NoError(t, os.RemoveAll(s.Path("/var/lib/sub")))
			require.NoError(t, os.RemoveAll(s.Path("/srv/new")))
			require.NoError(t, os.Remove(filepath.Join(s.dir, "tree/streamed")))
			lab.Write(t, s.Path("/tmp/bake.sh"), s.start("export").exits(0))
			s.start("exec", "--", "sh /tmp/bake.sh").exits(0)
			assert.Contains(t, s.start("provision").exits(0), "1 ok")
		})
	}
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

func (s *site) stallUpload() *run {
	s.write("big", "old")
	s.describe(putBig)
	s.start("provision").exits(0)
	s.write("big", randomBytes(1_000_000))
	upload := s.start("provision")
	s.await(func() bool {
		names := s.list("/srv")
		return len(names) == 2 && len(s.read("/srv/"+names[0])) >= 500_000
	})
	return upload
}

func TestACutUploadLeavesTheOldFileAndNoLitter(t *testing.T) {
	s := newSite(t, slowHead)
	upload := s.stallUpload()
	staged, err := os.Stat(s.Path("/srv/" + s.list("/srv")[0]))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), staged.Mode(), "it is staged privately")
	upload.kill()
	s.Restart()
	assert.Equal(t, "old", s.read("/srv/big"))

	// Even a run that has nothing else to do clears up.
	s.write("big", "old")
	assert.Contains(t, s.start("provision").exits(0), "1 ok")
	assert.Equal(t, []string{"big"}, s.list("/srv"))
}

func TestAnUploadGoesOnAfterAPowerCut(t *testing.T) {
	s := newSite(t, slowHead)
	upload := s.stallUpload()
	s.Stop()
	lab.Write(t, s.Path("/tmp/go"), "")
	s.Boot()
	upload.exits(0)
	assert.Len(t, s.read("/srv/big"), 1_000_000)
	assert.Equal(t, []string{"big"}, s.list("/srv"))
}

func TestAFullDiskIsNamedAndReplacesNothing(t *testing.T) {
	for shell, prepare := range shells {
		t.Run(shell, func(t *testing.T) {
			s := newSite(t, "mount -t tmpfs -o size=64k small /srv; echo old >/srv/big\n"+prepare)
			s.describe(putBig)
			for _, size := range []int{100_000, 20_000_000} {
				s.write("big", randomBytes(size))
				assert.Contains(t, s.start("provision").exits(1), "the disk is full")
				assert.Contains(t, s.start("exec", "--", "ls -A /srv; cat /srv/big").exits(0), "\nbig\nold\n")
			}
		})
	}
}

func TestASourceThatChangesInMidRunIsNotInstalled(t *testing.T) {
	for name, size := range map[string]int{"inline": 100_000, "streamed": 500_000, "shorter": 400_000} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "")
			s.write("big", strings.Repeat("a", map[bool]int{true: 500_000, false: size}[name == "shorter"]))
			s.describe(`cmds = [
				{ name = "wait", cmd = "touch /tmp/waiting; until [ -e /tmp/go ]; do sleep 0.05; done" },
				{ name = "put", files = [{ src = "big", dest = "/srv/big" }] }]`)
			provision := s.start("provision")
			s.await(func() bool { return len(s.list("/tmp")) > 0 })
			s.write("big", strings.Repeat("b", size))
			lab.Write(t, s.Path("/tmp/go"), "")
			assert.Contains(t, provision.exits(1), "changed on this machine")
			s.await(func() bool { return len(s.list("/srv")) == 0 })
			assert.Equal(t, []string{"wait"}, s.list("/var/lib/sub/locks"))
		})
	}
}

func TestAnUnknownOwnerReplacesNothing(t *testing.T) {
	s := newSite(t, "")
	s.write("new", "new")
	lab.Write(t, s.Path("/srv/first"), "old")
	s.describe(`cmds = [{ name = "put", files = [{ src = "new", dest = "/srv/first" }, { src = "new", dest = "/srv/second", owner = "nobody-here" }] }]`)
	assert.Contains(t, s.start("provision").exits(1), "nobody-here")
	assert.Equal(t, "old", s.read("/srv/first"))
	assert.Equal(t, []string{"first"}, s.list("/srv"))
}

func TestAFolderGetsItsOwnerWhateverWentBefore(t *testing.T) {
	s := newSite(t, "")
	s.write("site/deep/page", "page")
	const steps = `cmds = [{ name = "put", files = [{ src = "site/deep/page", dest = "/srv/site/extra" }, { src = "site", dest = "/srv/site", owner = "%s" }] }]`
	s.describe(fmt.Sprintf(steps, "mistyped"))
	s.start("provision").exits(1)
	s.describe(fmt.Sprintf(steps, "daemon"))
	s.start("provision").exits(0)
	assert.Contains(t, s.start("exec", "--", "stat -c %U /srv/site /srv/site/deep").exits(0), "\ndaemon\ndaemon\n")
}
