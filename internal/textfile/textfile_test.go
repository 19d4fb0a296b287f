package textfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/folder"
)

func TestDecode(t *testing.T) {
	for _, raw := range []string{"é\n", "\ufeffé\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		text, err := Decode([]byte(raw))
		require.NoError(t, err)
		assert.Equal(t, "é\n", text)
	}
	for raw, line := range map[string]int{"a\n\xe9": 2, "\ufeffa\n\n\xe9": 3, "a\x00b\x00": 1, "\xff\xfe\x00\x00a\x00\x00\x00": 1} {
		_, err := Decode([]byte(raw))
		assert.Equal(t, &EncodingError{line}, err, "%q", raw)
	}
}

func TestReadStopsAtItsLimit(t *testing.T) {
	_, err := Read(folder.Folder{}, "/dev/zero", 1<<20)
	assert.ErrorContains(t, err, "limit of 1 MiB")
	_, err = Read(folder.Folder{}, filepath.Join(t.TempDir(), "absent"), 1)
	assert.ErrorIs(t, err, os.ErrNotExist)
}
