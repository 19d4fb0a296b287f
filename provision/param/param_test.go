package param

import (
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/jsonvalue"
	"github.com/sub/sub/internal/value"
)

var (
	word   = regexp.MustCompile(`^\w+$`)
	people = Param{Name: "people", Type: List, Keys: []Param{
		{Name: "name", Doc: "Who.", Type: String}, {Name: "tags", Type: List, Optional: true}, {Name: "gone", Type: Boolean, Default: false},
	}}
	settings = Param{Name: "settings", Doc: "Words.", Type: Table, Pattern: word}
)

func parse(t *testing.T, text string) any {
	t.Helper()
	parsed, err := jsonvalue.Parse([]byte(text))
	require.NoError(t, err)
	return parsed
}

func TestFit(t *testing.T) {
	for _, c := range []struct {
		param       Param
		given, want string
	}{
		{Param{}, `{"a": [1]}`, `{"a": [1]}`},
		{Param{Default: 80}, `"8080"`, `8080`},
		{Param{Default: 80}, `"http"`, `"http"`},
		{Param{Type: String}, `7`, `"7"`},
		{Param{Type: Int}, `"7"`, `7`},
		{Param{Type: Boolean}, `"No"`, `false`},
		{Param{Type: List}, `"[1, \"a\"]"`, `[1, "a"]`},
		{settings, `{"a": {"b": 1, "c": {"d": "x"}}, "e.f": 2}`, `{"a.b": "1", "a.c.d": "x", "e.f": "2"}`},
		{people, `[{"name": 1, "tags": null}, {"name": "bo", "tags": [], "gone": "yes"}]`, `[{"name": "1", "gone": false}, {"name": "bo", "tags": [], "gone": true}]`},
	} {
		fitted, err := c.param.Fit(parse(t, c.given))
		require.NoError(t, err, c.given)
		assert.Equal(t, parse(t, c.want), fitted, c.given)
	}
}

func TestAMisfitLeadsToItsPart(t *testing.T) {
	for _, c := range []struct {
		param             Param
		given, path, want string
	}{
		{Param{Name: "p", Type: String}, `false`, "", "p must be text or a number, not the boolean false"},
		{Param{Name: "p", Type: Int}, `1.5`, "", "p must be a whole number"},
		{Param{Name: "p", Type: Boolean}, `"maybe"`, "", "p must be true or false"},
		{Param{Name: "p", Type: List}, `"nginx"`, "", `p must be a list, in [ ], not the text "nginx"`},
		{Param{Name: "p", Type: List}, `["a\u0000"]`, "", "p holds a NUL byte"},
		{settings, `[]`, "", "settings must be a table"},
		{settings, `{"a": {"b": "x y"}}`, "a b", `settings.a.b cannot be the text "x y"; the recipe says of settings: Words.`},
		{settings, `{"a": {"b": 1}, "a.b": 2}`, "a.b", "settings.a.b is given twice"},
		{people, `["ann"]`, "0", "people[0] must be a table with the keys name, tags, gone"},
		{people, `[{"name": "a"}, {"nam": "b"}]`, "1 nam", `unknown key "nam" in people[1]; did you mean "name"?`},
		{people, `[{"gone": true}]`, "0", `people[0] needs the key "name": Who.`},
		{people, `[{"name": "a", "tags": "x"}]`, "0 tags", "people[0].tags must be a list"},
	} {
		_, err := c.param.Fit(parse(t, c.given))
		misfit, is := errors.AsType[*Misfit](err)
		require.True(t, is, "%s: %v", c.given, err)
		assert.ErrorContains(t, err, c.want)
		assert.Equal(t, c.path, strings.Join(misfit.Path, " "), c.given)
	}
	broken := value.Broken{Why: "it has Jinja"}
	_, err := people.Fit(broken)
	assert.Equal(t, broken, err)
}

func FuzzWordsStayText(f *testing.F) {
	for _, seed := range []string{"", "a b", "it's", "$(false) `false` $x", "\\\n\"*\t", "-n", "\xff'\\''"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fitted, err := people.Fit([]any{map[string]any{"name": text, "tags": []any{text, ""}}, map[string]any{"name": "bo"}})
		if strings.Contains(text, "\x00") {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		const script = `eval "set -- $people_words"
for person; do eval "$person"; eval "set -- ${tags_words-none}"; printf '<%s>' "$name" "$gone" "$@"; done
eval "set -- $table_words"; printf '<%s>' "$@"`
		shell := exec.CommandContext(t.Context(), "sh", "-euc", script)
		shell.Env = []string{"people_words=" + people.Words(fitted), "table_words=" + Param{}.Words(map[string]any{text: text})}
		printed, err := shell.Output()
		require.NoError(t, err)
		assert.Equal(t, strings.ReplaceAll("<T><false><T><><bo><false><none><T><T>", "T", text), string(printed))
	})
}
