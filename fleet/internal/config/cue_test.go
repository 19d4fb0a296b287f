package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
)

const site = `vars: stage: "test" | "live"
vars: size: *1 | int & <10
provision: gen: "g-\(vars.stage)"
provision: cmds: [for n in ["a"] {name: n, cmd: """
	cd /srv
	echo \(vars.size)
	"""}]
`

func TestCUEIsTheSameFile(t *testing.T) {
	file := mustParse(t, "site.cue", site, Override{Name: "stage", Text: "live"}, Override{Name: "size", Text: "03"}, Override{Name: "extra", Text: "1"})
	assert.Equal(t, "g-live", file.Provision.Generation)
	assert.Equal(t, inventory.Vars{"stage": value.Text("live"), "size": 3, "extra": value.Text("1")}, file.SampleScope().Vars())
	assert.Equal(t, stepsOf(t, mustParse(t, "sub.toml", aStep+"cmd = '''\ncd /srv\necho 3\n'''")), stepsOf(t, file))
}

func TestAVarTakesTheTypeThatCUEExpects(t *testing.T) {
	file := mustParse(t, "site.cue", "vars: {a!: int, b?: bool, c: number, d: string}", Override{Name: "a", Text: "1"}, Override{Name: "b", Text: "true"}, Override{Name: "c", Text: "1.5"}, Override{Name: "d", Text: "1"})
	assert.Equal(t, inventory.Vars{"a": 1, "b": true, "c": 1.5, "d": value.Text("1")}, file.SampleScope().Vars())
}

func TestAVarUnderAConditionHasItsTypeToo(t *testing.T) {
	file := mustParse(t, "site.cue", `vars: n: "a" | "b"`+"\n"+`if vars.n == "a" {vars: k: *1 | int}`, Override{Name: "k", Text: "5"}, Override{Name: "n", Text: "a"})
	assert.Equal(t, inventory.Vars{"n": value.Text("a"), "k": 5}, file.SampleScope().Vars())
}

func TestCUEMistakes(t *testing.T) {
	test := []Override{{Name: "stage", Text: "test"}}
	for _, each := range []struct {
		text      string
		overrides []Override
		want      string
	}{
		{site, nil, `^site.cue:1: vars.stage: incomplete value .*--var stage=VALUE$`},
		{"\nvars: stage!: string", nil, `^site.cue:2: vars.stage: .*--var stage=VALUE$`},
		{site, []Override{{Name: "stage", Text: "oops"}}, `^site.cue:1: vars.stage: .*"oops"`},
		{site, append(test, Override{Name: "size", Text: "10"}), `^site.cue:2: vars.size: .*10`},
		{`vars: stage: "live"`, test, `^site.cue:1: vars.stage: conflicting values`},
		{site + "provision: sudoo: true", test, `^site.cue:8: unknown key "sudoo" in provision; did you mean "sudo"`},
		{site + "ssh: user: string", test, `^site.cue:8: ssh.user: incomplete value`},
		{site + "ssh: user: null", test, `^site.cue:8: ssh.user: null has no meaning`},
		{"\nprovision: cmds: [{\nname: string}]", nil, `^site.cue:3: `},
		{"\nssh: user: nobody", nil, `^site.cue:2: .*"nobody" not found`},
		{"\nssh: {", nil, `^site.cue:2: expected`},
		{"[1]", nil, `^site.cue: the file must be a table`},
	} {
		_, err := parse("site.cue", each.text, Options{Overrides: each.overrides})
		require.Error(t, err, each.text)
		assert.Regexp(t, each.want, err.Error())
	}
}

func TestCUEImportsOnlyItsOwnModule(t *testing.T) {
	dir := t.TempDir()
	lab.Write(t, filepath.Join(dir, "cue.mod", "module.cue"), "module: \"example.org/site\"\nlanguage: version: \"v0.12.0\"\ndeps: \"example.org/other@v0\": v: \"v0.1.0\"\n")
	importing := func(path string) (*File, error) {
		return parse(filepath.Join(dir, "live", "site.cue"), "import lib \""+path+"\"\nssh: lib.SSH\n", Options{})
	}
	lab.Write(t, filepath.Join(dir, "live", "site.cue"), "")
	library := lab.Write(t, filepath.Join(dir, "lib", "lib.cue"), "package lib\nSSH: parallel: 7\n")
	_, err := importing("example.org/other/lib")
	assert.ErrorContains(t, err, "own module")

	lab.Write(t, filepath.Join(dir, "cue.mod", "module.cue"), "module: \"example.org/site\"\nlanguage: version: \"v0.12.0\"\n")
	file, err := importing("example.org/site/lib")
	require.NoError(t, err)
	assert.Equal(t, 7, file.SSH.Parallel)

	lab.Write(t, library, "package lib\nSSH: workers: 7\n")
	_, err = importing("example.org/site/lib")
	assert.ErrorContains(t, err, library+`:2: unknown key "workers"`)

	lab.Write(t, library, "package lib\nSSH: {}\n//"+strings.Repeat("a", document.MaxSize))
	_, err = importing("example.org/site/lib")
	assert.ErrorContains(t, err, "10 MiB")
}
