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

func TestShortNames(t *testing.T) {
	script := `own_one() { a_x=$boot_id l_y=${a_x}; }; called_one() { own_one "$a_xx"; }`
	assert.Equal(t, `Q0() { Q1=$boot_id l_y=${Q1}; }; called_one() { Q0 "$a_xx"; }`, ShortNames(script, "called_one 1"))
}
