package minify

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestShell(t *testing.T) {
	assert.Equal(t, "f() {\necho $# # kept\n}\n", Shell("# gone\nf() {\n\n\t# gone\n\techo $# # kept\n}\n"))
}

func TestUsed(t *testing.T) {
	scripts := []string{
		"trap last EXIT\nlast() { :; }\nfirst() {\n\t# unused\n\t{\n\t\tsecond || barred\n\t}\n} 2>&1\nunused() {\n\tsecond\n}\n",
		"second() (\n\t:\n)\nbarred() { unused; }\n",
	}
	assert.Equal(t, []string{"trap last EXIT\nlast() { :; }\nfirst() {\n{\nsecond || barred\n}\n} 2>&1\n", "second() (\n:\n)\n"}, Used(scripts, "first x", "barred"))
}
