package download

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestChecksumsAreThoseOfTheUtilities(t *testing.T) {
	for _, method := range []string{"cksum", "sha256sum"} {
		for _, size := range []int{0, 1, 7, 8, 255, 256, 65536, 100_003} {
			data := make([]byte, size)
			_, _ = rand.NewChaCha8([32]byte{}).Read(data)
			utility := exec.CommandContext(t.Context(), lab.Need(t, method))
			utility.Stdin = bytes.NewReader(data)
			printed, err := utility.Output()
			require.NoError(t, err)
			sum := newChecksum(method)
			for piece := range slices.Chunk(data, 1021) {
				_, _ = sum.Write(piece)
			}
			assert.Equal(t, strings.Fields(string(printed))[0], sum.String(), "%s of %d bytes", method, size)
		}
	}
}

func TestNoHostNameLeavesTheFolder(t *testing.T) {
	for host, want := range map[string]string{
		"web1": "web1", "me@[::1]:22": "me@[::1]:22", ".": "%2E", "..": "%2E%2E", "../x": "..%2Fx", "/etc": "%2Fetc",
	} {
		assert.Equal(t, "out/"+want+"/f", NewFolder("out", host).Path("/a/../f"))
	}
}

func TestOnlyAbandonedPartialFilesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	first, second := NewFolder(dir, "h"), NewFolder(dir, "h")
	defer first.Close()
	defer second.Close()
	live, err := first.create(0)
	require.NoError(t, err)
	defer live.discard()
	abandoned := first.Path(partialPrefix + "X")
	require.NoError(t, os.WriteFile(abandoned, nil, 0o600))

	require.NoError(t, second.open())
	assert.NoFileExists(t, abandoned)
	assert.NoError(t, live.keepAs("kept"))
}

func TestAFullDiskIsNamed(t *testing.T) {
	folder := NewFolder(t.TempDir(), "h")
	defer folder.Close()
	_, err := folder.create(1 << 62)
	assert.ErrorIs(t, err, ErrNoRoom)
	assert.ErrorIs(t, localError(&os.PathError{Op: "write", Err: syscall.ENOSPC}), ErrNoRoom)
}
