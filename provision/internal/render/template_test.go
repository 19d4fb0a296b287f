package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/inventory"
)

var templateVars = inventory.Vars{"port": 80, "host": "db", "hosts": "a b", "peers": []any{map[string]any{"host": "c"}}}

func renderTemplate(t *testing.T, source string) (string, error) {
	t.Helper()
	parsed, err := Parse("t", strings.NewReader(source))
	require.NoError(t, err)
	text, err := parsed.Render(Data{Host: inventory.Host{Name: "web1", Vars: templateVars}})
	return string(text), err
}

func TestNoHelperHidesAMissingKey(t *testing.T) {
	for _, helper := range []string{"quote", "shellquote", "int", "add 1", "toString", "toJson", `join ","`, `printf "%s"`, `cat "a"`, "print", "html"} {
		_, err := renderTemplate(t, "\n"+`{{ index .vars "prot" | `+helper+` }}`)
		require.ErrorIs(t, err, ErrNotSet, helper)
		assert.Regexp(t, `^t:2: \w+ was given a value that is not set$`, err.Error())
	}
}

func TestTextThatIsNoNumberIsNotZero(t *testing.T) {
	for _, call := range []string{`int "4x"`, `atoi ""`, `add 1 "1.5"`, `mul 1.5 2`, `float64 "1,5"`} {
		_, err := renderTemplate(t, "{{ "+call+" }}")
		assert.ErrorContains(t, err, "number", call)
	}
}

func TestHelpers(t *testing.T) {
	for source, want := range map[string]string{
		`{{ index .vars "prot" | default 4 | quote }}`:                   `"4"`,
		`{{ coalesce (index .vars "prot") .vars.port }}`:                 "80",
		`{{ list (index .vars "prot") .vars.port | compact | join "" }}`: "80",
		`{{ printf "%s:%d" .host.name (add .vars.port 1 2) }}{{ cat }}`:  "web1:83",
		`{{ add "010" (int "2") }} {{ float64 "1.5" }}`:                  "12 1.5",
		`{{ .vars.hosts | shellquote }}`:                                 "'a b'",
	} {
		text, err := renderTemplate(t, source)
		require.NoError(t, err, source)
		assert.Equal(t, want, text, source)
	}
}
