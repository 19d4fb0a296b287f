package program

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyALeadingTildeInSrcIsTheHomeFolder(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, fstest.MapFS{
		"home/a": {Data: []byte("private")}, "beside/a": {Data: []byte("beside home")}, "project/~/a": {Data: []byte("stray")},
	}))
	t.Setenv("HOME", filepath.Join(root, "home"))
	checksum := func(source string) string {
		spec := Spec{Generation: "g", Steps: []StepSpec{{Name: "a"}}}
		spec.Dir, spec.Steps[0].Files = filepath.Join(root, "project"), []FileSpec{{Source: source, Dest: "/srv"}}
		program, err := Compile(spec)
		require.NoError(t, err, source)
		return program.Identities()[0].Checksum
	}
	for source, means := range map[string]string{".": "project", "./~": "project/~", "~/": "home", "~/../beside": "beside"} {
		assert.Equal(t, checksum(filepath.Join(root, means)), checksum(source), source)
	}
}
