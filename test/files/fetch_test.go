package files

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestFetchBringsAnyFileAndRefusesTheRest(t *testing.T) {
	files := map[string]string{"empty": "", "-n": "a\r\nb", "it's \"$HOME\" `x` *\n\\": "\x00\xff", "large": randomBytes(3_000_001)}
	refused := map[string]string{
		"/srv": "it is a folder", "/srv/fifo": "it is a FIFO", "/dev/zero": "it is a FIFO, a socket or a device", "/srv/no/file": "there is no such file",
		"/srv/dangling": "it is a link that leads to no file", "/proc/sys/kernel/random/uuid": "two readings of it differ", "/proc/self/mem": "the host could not read it",
	}
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		paths := []string{"/proc/version", "/srv/link"}
		for name, content := range files {
			host.Write("/srv/"+name, content)
			paths = append(paths, "/srv/"+name)
		}
		for path := range refused {
			paths = append(paths, path)
		}
		require.NoError(t, syscall.Mkfifo(host.Path("/srv/fifo"), 0o600))
		require.NoError(t, os.Symlink("-n", host.Path("/srv/link")))
		require.NoError(t, os.Symlink("nowhere", host.Path("/srv/dangling")))

		for _, client := range []string{"builtin", "openssh"} {
			op.SSH = "client = '" + client + "'"
			op.Describe("")
			printed, folder := op.Sub(1, append([]string{"fetch", "--to", client}, paths...)...), client+"/"+host.Address+"/"
			for path, why := range refused {
				assert.Contains(t, printed, path+": "+why)
			}
			for name, content := range files {
				require.True(t, content == op.Read(folder+name), name) //nolint:testifylint // Equal would print megabytes
			}
			assert.Equal(t, files["-n"], op.Read(folder+"link"))
			assert.Contains(t, op.Read(folder+"version"), "Linux")
			assert.Len(t, namesIn(t, op.Path(folder)), len(files)+2)
			for path, want := range map[string]os.FileMode{client: 0o700, folder: 0o700, folder + "large": 0o600} {
				info, err := os.Stat(op.Path(path))
				require.NoError(t, err)
				assert.Equal(t, want, info.Mode().Perm(), path)
			}
		}
	})
}

// hookedDD runs /tmp/hook in place of reading /srv/big.
const hookedDD = `cp /usr/bin/dd /run/dd
printf '%s\n' '#!/bin/sh' '[ "$1" != if=/srv/big ] || exec sh /tmp/hook' 'exec /run/dd "$@"' >/run/hooked
chmod +x /run/hooked; mount --bind /run/hooked /usr/bin/dd`

func TestAGrowingFileGivesItsBeginning(t *testing.T) {
	op, host := newHost(t, hookedDD)
	op.Describe("")
	for _, hook := range []string{"echo more >>/srv/big; cat /srv/big", "cat /srv/big; echo more >>/srv/big"} {
		beginning := randomBytes(1_000_000)
		host.Write("/tmp/hook", hook)
		host.Write("/srv/big", beginning)
		assert.Contains(t, op.Sub(0, "fetch", "/srv/big", "--to", "out"), "still growing", hook)
		assert.Equal(t, beginning, op.Read("out/"+host.Address+"/big"), hook)
	}
}

func TestALogThatOutgrowsItsReaderIsFetched(t *testing.T) {
	harness.EachShell(t, func(t *testing.T, shell harness.Shell) {
		op := harness.NewOperator(t)
		host := op.Isolated(shell)
		op.Describe("")
		host.Write("/srv/log", strings.Repeat("line\n", 400_000))
		op.StartProgram("sh", "-c", `while echo line >>"$0"; do :; done`, host.Path("/srv/log"))
		harness.Await(t, "growth", func() bool { return len(host.Read("/srv/log")) > 2_000_000 })
		op.Sub(0, "fetch", "/srv/log", "--to", "out")
		copied := op.Read("out/" + host.Address + "/log")
		assert.Greater(t, len(copied), 2_000_000)
		assert.True(t, strings.HasPrefix(host.Read("/srv/log"), copied))
	})
}

func TestAFetchThatFailsKeepsTheOlderCopy(t *testing.T) {
	op, host := newHost(t, hookedDD)
	op.Describe("")
	folder := "out/" + host.Address
	prepare := func(hook string) {
		host.Write("/tmp/hook", hook)
		host.Write("/srv/big", randomBytes(1_000_000))
		host.Write("/srv/small", hook)
		op.Write(folder+"/big", "older")
	}
	fetch := []string{"fetch", "/srv/big", "/srv/small", "--to", "out"}
	for hook, why := range map[string]string{
		"cat /srv/big; echo more >>/srv/big; echo other 1<>/srv/big":          "it changed while it was read",
		"cat /srv/big; cat /srv/big /srv/big >/srv/new; mv /srv/new /srv/big": "it changed while it was read",
		"cat /srv/big; touch /srv/big":                                        "it changed while it was read",
		"head -c 999 /srv/big":                                                "it changed while it was read",
		"tr a b </srv/big":                                                    "it changed while it was read",
		"yes":                                                                 "it changed while it was read",
		"head -c 999 /srv/big; echo I/O >&2; exit 1":                          "the host could not read it\n  | I/O",
	} {
		prepare(hook)
		assert.Contains(t, op.Sub(1, fetch...), "/srv/big: "+why, hook)
		assert.Equal(t, "older", op.Read(folder+"/big"), hook)
		assert.Equal(t, hook, op.Read(folder+"/small"), "the next file still comes")
		assert.Equal(t, []string{"big", "small"}, namesIn(t, op.Path(folder)), hook)
	}

	partials := func() []string {
		found, _ := filepath.Glob(op.Path(folder + "/.sub-partial-*"))
		return found
	}
	halfway := func(args ...string) *harness.Run {
		prepare("head -c 500000 /srv/big; while printf x; do sleep 0.1; done")
		run := op.Start(append(fetch, args...)...)
		harness.Await(t, "a partial file", func() bool { return len(partials()) > 0 })
		return run
	}
	run := halfway()
	run.Signal(os.Interrupt)
	run.Exits(130)
	assert.Empty(t, partials())

	relay := op.Relay(host.Address, harness.Link{})
	direct := folder
	folder = "out/" + relay.Address
	run = halfway("-H", relay.Address)
	relay.Cut()
	run.Exits(1)
	assert.Empty(t, partials())
	assert.Equal(t, "older", op.Read(folder+"/big"))

	folder = direct
	halfway().Kill()
	assert.Equal(t, "older", op.Read(folder+"/big"))
	op.Sub(0, "fetch", "/srv/small", "--to", "out")
	assert.Empty(t, partials())
}
