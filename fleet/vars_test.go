package fleet_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
)

func TestVarsThatDoNotArriveAreNamed(t *testing.T) {
	const hosts = "[[collect]]\ntype = 'gen/file'\npath = 'hosts.csv'\n"
	const step = "[provision]\ngen = 'a'\n[[provision.cmds]]\nname = 's'\ncmd = 'echo $word'\nfiles = [{src = 't', dest = '/t', template = true}]\n"
	const inCUE = "collect: [{type: \"gen/file\", path: \"hosts.csv\"}]\n"
	for _, test := range []struct{ file, text, columns, override, want string }{
		{"sub.toml", hosts + "[vars]\npy = 3.10", "role", "", "sub.toml:5: py is the number 3.10, .* as 3.1;"},
		{"sub.toml", hosts + "vars = {mode = 0o644}", "role", "", "as 420;"},
		{"sub.cue", inCUE + "vars: py: 3.10", "role", "", "py is the number 3.10"},
		{"sub.toml", hosts + "[vars]\nratio = 1.5\nsize = 1_000\npy = '3.10'", "role", "role", "^$"},
		{"sub.toml", hosts + "[vars]\nRANDOM = 4", "role", "", "the shell sets RANDOM itself"},
		{"sub.toml", hosts, "2nd IP", "", `^web1: "2nd_ip" cannot be[^\n]*\n$`},
		{"sub.toml", hosts + "[vars]\ntimezone = 'UTC'", "role", "timezon", `--var timezon .* did you mean "timezone"`},
		{"sub.cue", inCUE + "vars: timezone: \"UTC\"", "role", "timezon", `--var timezon .* did you mean "timezone"`},
		{"sub.toml", hosts + step, "role", "word", "^$"},
		{"sub.toml", hosts + step, "role", "rendered", "^$"},
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{test.file: test.text, "hosts.csv": "host," + test.columns + "\nweb1,a\nweb2,b\n", "t": "{{ .vars.rendered }}"} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		vars := map[string]string{test.override: "1"}
		delete(vars, "")
		file, err := fleet.Load(filepath.Join(dir, test.file), fleet.LoadOptions{Vars: vars})
		require.NoError(t, err)
		var warnings string
		open(t, file, fleet.Options{Warn: func(text string) { warnings += text + "\n" }})
		assert.Regexp(t, test.want, warnings, test.text)
	}
}

func TestASecretThatAStepCannotGetIsRefused(t *testing.T) {
	const file = "[provision]\ngen = 'a'\n[[provision.cmds]]\nname = 's'\nsecrets = ['PWD']\n"
	_, err := fleet.Load("sub.toml", fleet.LoadOptions{FS: fstest.MapFS{"sub.toml": {Data: []byte(file + "cmd = 'echo ${PWD}'")}}, Secrets: []string{"PWD"}})
	require.ErrorContains(t, err, "its value would not arrive")
	report, err := loadText(t, file+"cmd = 'true'", "PWD").Check(t.Context(), fleet.CheckOptions{})
	require.NoError(t, err)
	assert.Len(t, report.Warnings, 1)
}

func TestLoadFindsAStepThatCannotRun(t *testing.T) {
	for want, keys := range map[string]string{
		"sub.toml:5: step s: a file has a src or content, not both": `files = [{ src = "a", content = "b", dest = "/a" }]`,
		"has a dest, and no other key":                              `files = [{ absent = true, mode = "0644", dest = "/a" }]`,
		"it must be a program":                                      "cmd = 'true'\nshell = \"''\"",
		"a probe that is blank":                                     "cmd = 'true'\nrepeatable = true\nprobe = '\u00a0'",
		"set by sub itself":                                         "cmd = 'true'\nsecrets = ['SUB_HOST']",
	} {
		text := "[provision]\ngen = 'a'\n[[provision.cmds]]\nname = 's'\n" + keys
		_, err := fleet.Load("sub.toml", fleet.LoadOptions{FS: fstest.MapFS{"sub.toml": {Data: []byte(text)}}, AnySecret: true})
		assert.ErrorContains(t, err, want)
	}
}
