package lfs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestIsPointer(t *testing.T) {
	version, rest := "version https://git-lfs.github.com/spec/v1\n", "oid sha256:"+strings.Repeat("a", 64)+"\nsize 5\n"
	for content, want := range map[string]bool{
		version + rest: true,
		strings.ReplaceAll(version+rest, "\n", "\r\n"): true,
		version + "ext-0-zip sha256:ab\n" + rest:       true,
		version:                                        false,
		"A pointer is:\n" + version + rest:             false,
		version + rest + "is a pointer.\n":             false,
		version + rest + strings.Repeat(" ", Longest):  false,
	} {
		assert.Equal(t, want, IsPointer([]byte(content)), content)
	}
}
