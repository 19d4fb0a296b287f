package stdin

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestOnlyAFileThatNobodyHasBegunIsUnread(t *testing.T) {
	for _, test := range []struct {
		text   string
		offset int64
		want   bool
	}{{"a\nb\n", 0, true}, {"a\nb\n", 2, false}, {"", 0, false}} {
		path := filepath.Join(t.TempDir(), "input")
		lab.Write(t, path, test.text)
		file, err := os.Open(path)
		require.NoError(t, err)
		_, err = file.Seek(test.offset, io.SeekStart)
		require.NoError(t, err)
		assert.Equal(t, test.want, Unread(file), test)
		require.NoError(t, file.Close())
	}
}

func TestAPipeIsUnreadWhileItHoldsData(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	assert.False(t, Unread(reader), "idle")
	_, err = writer.WriteString("data")
	require.NoError(t, err)
	assert.True(t, Unread(reader))
	require.NoError(t, writer.Close())
	left, err := io.ReadAll(reader)
	require.NoError(t, err)
	assert.Equal(t, "data", string(left))
	assert.False(t, Unread(reader), "ended")
}

func TestAStopEndsAReadThatBlocks(t *testing.T) {
	silent, writer := io.Pipe()
	defer writer.Close()
	stop := make(chan struct{})
	close(stop)
	_, err := io.ReadAll(Until(stop, silent))
	assert.ErrorIs(t, err, errStopped)
}
