package minify

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShell(t *testing.T) {
	assert.Equal(t, "f() {\necho $# # kept\n}\n", Shell("# gone\nf() {\n\n\t# gone\n\techo $# # kept\n}\n"))
}
