package remote

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/sub/sub/internal/shellsyntax"
)

// watchCases gives the hidden failure that makes each script's result no answer, or 0.
var watchCases = map[string]int{
	"grep x /no/such | wc -l":                              2,
	"echo a | cat /no/such | cat | wc -l":                  1,
	"n=$(cat /no/such | wc -l); echo $n":                   1,
	"echo `cat /no/such | wc -l`":                          1,
	"! cat /no/such | grep -q x":                           1,
	"set -eu; IFS=1; cat /no/such | wc -l":                 1,
	"f() { cat /no/such | wc -l; }; f":                     1,
	"cat <<END\n$(cat /no/such | wc -l)\nEND":              1,
	"cat /no/such | cat; yes | head -n 20000 >&2":          1,
	"echo a | grep x /no/such":                             2,
	"! missing":                                            127,
	`test -z "$(missing)"`:                                 127,
	"missing && echo yes || echo no":                       127,
	"/dev/null; echo $?":                                   126,
	"missing || echo none":                                 0,
	"missing 2>/dev/null | wc -l; echo noise >&2":          0,
	"{ missing | wc -l; } 2>/dev/null; echo noise >&2":     0,
	"f() { cat /no/such | wc -l; }; f 2>&1":                0,
	"exec 2>&1; cat /no/such | wc -l":                      0,
	"echo noise >&2; command -v missing; echo end":         0,
	`echo a | echo b\`:                                     0,
	"false | cat":                                          0,
	"echo noise >&2; echo a | grep b | wc -l":              0,
	"echo noise >&2; yes | head -n 1":                      0,
	"echo noise >&2; while :; do echo y; done | head -n 1": 0,
	"false; echo $? | cat; false; echo $?":                 0,
	"set -e; { false; echo on; } | cat; echo end":          0,
	"cat <<A | cat - /dev/null\na\nA\necho é | wc -c # b":  0,
	"x=$(cat <<A | cat\na\nA\n); echo $x":                  0,
	"x=$(cat <<A\na\nA\necho b); echo $x":                  0,
	"echo `echo \\`echo a | cat\\` | cat`":                 0,
	"for i in 1 2; do(echo $i)|(cat)done":                  0,
	"</dev/null cat | \\\n wc -l \\\n | cat":               0,
	"set -- a b; shift; case $1 in b)echo $#;; esac":       0,
}

func TestWatchFindsHiddenFailuresAndChangesNothingElse(t *testing.T) {
	inEachShell(t, func(t *testing.T, shell *Shell, _ string) {
		for script, want := range watchCases {
			outcomes, err := shell.Batch([]Command{{Script: script, Limit: 1000}, {Script: script, Limit: 1000, Watch: true}})
			require.NoError(t, err, script)
			plain, got := outcomes[0], outcomes[1]
			assert.Equal(t, []any{plain.Status, string(plain.Stdout), plain.Stderr}, []any{got.Status, string(got.Stdout), got.Stderr}, script)
			if want == 0 {
				assert.NoError(t, got.CouldNotTell(), script)
			} else if assert.Error(t, got.CouldNotTell(), script) {
				assert.Equal(t, want, got.HiddenFailure, script)
			}
		}
	})
}

func FuzzWatchKeepsTheCommands(f *testing.F) {
	for script := range watchCases {
		f.Add(script)
	}
	programs := func(script string) (names []string) {
		if file, err := shellsyntax.Parse(script, syntax.LangBash); err == nil {
			for node := range syntax.Preorder(file) {
				if statement, ok := node.(*syntax.Stmt); ok {
					names = append(names, programOf(statement))
				}
			}
		}
		return slices.DeleteFunc(names, func(name string) bool { return name == "" || name == ":" || strings.HasPrefix(name, "_sub_") })
	}
	f.Fuzz(func(t *testing.T, script string) { assert.Equal(t, programs(script), programs(watched(script))) })
}
