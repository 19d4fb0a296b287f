package shellsyntax

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"
)

func TestIdleNegations(t *testing.T) {
	for script, want := range map[string][]int{
		"! a\n! b\n! c":                     {1, 2},
		"a\n! b | c; d":                     {2},
		"a &&\n! b\nc":                      {2},
		"{ ! a; }\nb":                       {1},
		"if a; then\n! b\nelse\n! c\nfi\nd": {2, 4},
		"case a in b) ! c;; esac\nd":        {1},
		"for u in a b; do\n! id $u\ndone":   {2},
		"f() {\n! a\nb\n}\nf":               {2},
		"! a\nif b; then c; echo $?; fi":    {1},
		"a\n! b\n# the end\n":               nil,
		"! a || exit 1\nb":                  nil,
		"! a &&\n! b":                       nil,
		"! a && exit 1\nb":                  nil,
		"if ! a; then ! b; fi":              nil,
		"while ! a; do b; done\nc":          nil,
		"(! a)\nb":                          nil,
		"f() { ! a; }\nf\nb":                nil,
		"[ ! -e a ]\ntest ! -e b\nc":        nil,
		"! a\nok=$?\n! b\nif [ $? = 0 ]; then ! c; exit; fi": nil,
		"cat <<END\n! a\nEND\nb":                             nil,
	} {
		parsed, err := Parse(script, syntax.LangBash)
		require.NoError(t, err, script)
		assert.Equal(t, want, IdleNegations(parsed), script)
	}
}
