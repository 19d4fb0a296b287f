package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet/internal/document"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
)

// aStep takes four lines.
const aStep = "[provision]\ngen = 'g'\n[[provision.cmds]]\nname = 'a'\n"

func mustParse(t *testing.T, name, text string, overrides ...Override) *File {
	t.Helper()
	file, err := parse(name, text, Options{Overrides: overrides})
	require.NoError(t, err)
	return file
}

func stepsOf(t *testing.T, file *File) []lockfile.Step {
	t.Helper()
	program, err := file.Compile()
	require.NoError(t, err)
	return program.Steps()
}

// shapeMistakes are those that the published schemas must find too.
var shapeMistakes = [][2]string{
	{"[provison]", `1: unknown key "provison"; did you mean "provision"?`},
	{"[ssh]\nport = '22'", `2: ssh.port must be a whole number from 1 to 65535, not "22"`},
	{"[ssh]\nparallel = 0", "2: ssh.parallel must be a whole number from 1"},
	{"[ssh]\ntimeout = 30", `2: ssh.timeout must be a duration above zero, such as "90s", not 30`},
	{"[ssh]\ntimeout = '0.0s'", "2: ssh.timeout must be a duration above zero"},
	{"[ssh]\nreconnect = '-1s'", "2: ssh.reconnect must be a duration"},
	{"[ssh]\nclient = 'opnssh'", `2: ssh.client cannot be "opnssh"; did you mean "openssh"?`},
	{"[ssh]\nopts = [\n'-4',\n6]", "4: each item of ssh.opts must be a string, not 6"},
	{"[[ssh]]", "1: ssh is one table: write [ssh], with one bracket"},
	{"[collect]", "1: collect is a list of tables: write [[collect]]"},
	{"[[collect]]\ncmd = 'a'", "1: collect needs a type"},
	{"[[collect]]\ntype = 'gen/lsit'", `2: collect.type cannot be "gen/lsit"; did you mean "gen/list"?`},
	{"[[collect]]\ntype = 'gen/list'", `1: gen/list needs the key "hosts"`},
	{"[[collect]]\ntype = 'fil/ping'\nhosts = []", `3: unknown key "hosts" in fil/ping`},
	{"[vars]\na-b = 1", `2: "a-b" cannot be a name in vars`},
	{"[vars.a]\nenv = 'live'\nregion = 'north'", `3: unknown key "region" in vars.a, which env makes a source`},
	{"[vars]\na = {cmd = ['a']}", "2: vars.a.cmd must be a string"},
	{"[[collect]]\ntype = 'gen/list'\nhosts = []\nvars.a.env = 'A'", "4: gen/list.vars.a has env, which is a key of a source"},
	{"[[collect]]\ntype = 'gen/list'\nhosts = []\ngroups = ['a,b']", "4: each item of gen/list.groups must be one word"},
	{"[secrets]\na = {name = 'a'}", `2: unknown key "name" in secrets.a`},
	{"[secrets]\na = 'hunter2'", "2: secrets.a must be a source"},
	{"[provision]\nsudo = true", `1: provision needs the key "gen"`},
	{"[provision]\ngen = '../g'", "2: provision.gen must be up to 100 letters"},
	{"[provision]\ngen = 'g'\nstate_dir = 'ledger'", "3: provision.state_dir must be a folder that starts with / or ~/"},
	{"[provision]\ngen = 'g'\nrollout.batches = [0]", "3: each item of provision.rollout.batches must be"},
	{aStep + "file = []", `5: unknown key "file" in provision.cmds; did you mean "files"?`},
	{aStep + "sudo = true", `5: unknown key "sudo" in provision.cmds; expected one of name, use, with, cmd, script, shell, strict, files, vars, secrets, timeout, retries, retry_delay, repeatable, probe, probe_self, reboot, when, let, parallel, scope, accepts, warn_inputs, warn_clone (sudo is a key of [provision], and of a fact in [query])`},
	{aStep + "accepts = ['abc']", "5: each item of provision.cmds.accepts must be a checksum"},
	{aStep + "files = [\n{src = 'a', dest = 'b', mode = 644}]", "6: provision.cmds.files.mode must be octal permissions in quotes"},
	{"[query]\na = {cmd = 'a', type = 'integer'}", `2: query.a.type cannot be "integer"; did you mean "int"?`},
}

var otherMistakes = [][2]string{
	{"[ssh]\nuser = deploy", "2: unexpected character U+0064 'd' at start of value; text needs quotes"},
	{"[ssh]\nuser =\u00a0'a'", "2: unexpected character U+00A0"},
	{"[ssh]\nuser = “a”", "2: unexpected character U+201C '“'"},
	{"[query]\na = \"grep \\d\"", "a backslash is just a backslash"},
	{"[ssh]\nuser = 'a'\nuser = 'b'", `3: "user" is already defined on line 2`},
	{"[ssh]\n\n[ssh]", `3: "ssh" is already defined on line 1`},
	{"[ssh]\nopts = ['-X']", "2: "},
	{"[vars]\na = inf", "2: inf cannot be read as a finite number"},
	{"[vars]\na = [{b = 2026-01-01}]", "2: vars.a[0].b must be"},
	{"[vars]\na = " + strings.Repeat("[", 40) + strings.Repeat("]", 40), "nested too deeply"},
	{"[vars]\na = 2026-01-01", "2: vars.a must be"},
	{"[vars]\na = \"\\u0000\"", "2: vars.a holds a NUL byte"},
	{"[vars]\nSUB_HOST = 'a'", "2: SUB_HOST is set by sub itself"},
	{"[vars]\na = {env = 'A', cmd = 'a'}", "2: vars.a needs exactly one of"},
	{"vars.a = 1\nsecrets.a.env = 'A'", "2: a is both a var and a secret"},
	{"[[collect]]\ntype = 'gen/list'\nhosts = [\n'a{1..200000}',\n'b{1..200000}']", "5: gen/list: more than the limit of 262,144 hosts"},
	{"[[collect]]\ntype = 'fil/match'\nexpr = 'host.role'", `3: fil/match: a host has no "role"`},
	{aStep, "3: step a has nothing to do"},
	{aStep + "cmd = 'a'\n[[provision.cmds]]\nname = 'A'\ncmd = 'a'", `7: the step name "A" is taken by "a" on line 4`},
	{aStep + "script = 'absent.sh'", "5: step a: script absent.sh: no such file"},
	{aStep + "cmd = 'a'\nprobe = 'a'", "6: step a has a probe"},
	{aStep + "cmd = 'a'\nsecrets = ['tokn']\n[secrets]\ntoken.env = 'A'", `6: step a lists "tokn", which is not in [secrets]; did you mean "token"?`},
	{"[provision]\ngen = 'g'\nrollout.verify = ['up']", `3: verify: there is no test "up"`},
	{"[provision]\ngen = 'g'\nrollout.verify = true", "3: verify = true, and [test] has no test"},
	{"[query]\nname = 'a'", `2: a fact cannot be called "name"`},
	{"query.up = 'a'\n[test]\nt = 'host.up == 1'", "3: test t: invalid operation"},
}

func TestMistakesHaveLineAndCause(t *testing.T) {
	for _, test := range append(otherMistakes, shapeMistakes...) {
		_, err := parse("sub.toml", test[0], Options{})
		if want := test[1]; '0' <= want[0] && want[0] <= '9' {
			assert.ErrorContains(t, err, "sub.toml:"+want, test[0])
		} else {
			assert.ErrorContains(t, err, want, test[0])
		}
	}
}

func TestASecretInTheWrongFormIsNotShown(t *testing.T) {
	_, err := parse("sub.toml", "[secrets]\na = 'hunter2'", Options{})
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestDefaults(t *testing.T) {
	file := mustParse(t, "sub.toml", aStep+"cmd = 'a'\ntimeout = '0h1.5m'")
	assert.Equal(t, SSH{Parallel: 64, Reconnect: 2 * time.Minute, Sudo: []string{"sudo"}}, file.SSH)
	assert.True(t, file.Provision.Claim)
	assert.Equal(t, lockfile.DefaultDir, file.Provision.StateDir)
	assert.Equal(t, 90*time.Second, file.Provision.Steps[0].Timeout)
}

func TestAWindowsCheckoutHasTheSameSteps(t *testing.T) {
	text := aStep + "cmd = '''\ncd /srv\nmake\n'''\n"
	file, err := Load(lab.Write(t, filepath.Join(t.TempDir(), "sub.toml"), "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), Options{})
	require.NoError(t, err)
	assert.Equal(t, "cd /srv\nmake\n", file.Provision.Steps[0].Script)
	assert.Equal(t, stepsOf(t, mustParse(t, "sub.toml", text)), stepsOf(t, file))
}

func TestLimits(t *testing.T) {
	var steps strings.Builder
	steps.WriteString("provision.gen = 'g'\n")
	for i := range document.MaxSteps {
		fmt.Fprintf(&steps, "[[provision.cmds]]\nname = 's%d'\ncmd = 'a'\n", i)
	}
	assert.Len(t, mustParse(t, "sub.toml", steps.String()).Provision.Steps, document.MaxSteps)
	dense := strings.Repeat("1,", document.MaxValues+1)
	mustParse(t, "sub.toml", "# "+dense+"\nvars.a = '''\n"+dense+"'''\nvars.b = \"\\\""+dense+`"`)

	for _, test := range [][3]string{
		{"sub.toml", steps.String() + "[[provision.cmds]]", "10,000 steps"},
		{"sub.cue", `import "list"` + "\n" + `provision: {gen: "g", cmds: [for i in list.Range(0, 10001, 1) {name: "s\(i)", cmd: "a"}]}`, "10,000 steps"},
		{"sub.toml", strings.Repeat("#", document.MaxSize+1), "10 MiB"},
		{"sub.toml", "a = [" + dense + "]", "500,000 keys and values"},
		{"sub.cue", "a: [" + dense + "]", "500,000 keys and values"},
		{"sub.toml", "a = " + strings.Repeat("[", 100_000), "nested"},
		{"sub.toml", strings.Repeat("a.", 100) + "a = 1", "32 parts"},
		{"sub.toml", "ssh.opts = ['" + strings.Repeat("$(", 1<<20) + "']", "4096 bytes"},
	} {
		_, err := Load(lab.Write(t, filepath.Join(t.TempDir(), test[0]), test[1]), Options{})
		assert.ErrorContains(t, err, test[2])
	}
}

func TestSources(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("SUB_TEST_VALUE", "env\n")
	lab.Write(t, filepath.Join(dir, "value"), "file\n\n")
	file := mustParse(t, filepath.Join(dir, "sub.toml"), aStep+`cmd = "a"
secrets = ["used", "empty"]
[vars]
e.env = "SUB_TEST_VALUE"
f.file = "value"
c.cmd = 'echo "$debug $size $version"'
replaced.cmd = "exit 1"
debug = true
size = 1
version = 1.5
[secrets]
used.cmd = "head -n 1 value"
empty.cmd = "true"
unused.cmd = "exit 1"`, Override{Name: "replaced", Text: "x"}, Override{Name: "debug", Text: "false"}, Override{Name: "size", Text: "3"}, Override{Name: "version", Text: "1.10"})
	scope, err := file.Scope(t.Context())
	require.NoError(t, err)
	assert.Equal(t, inventory.Vars{
		"e": value.Text("env\n"), "f": value.Text("file\n"), "c": value.Text("false 3 1.10"),
		"replaced": value.Text("x"), "debug": false, "size": 3, "version": value.Text("1.10"),
	}, scope.Vars())
	secrets, err := file.Secrets(t.Context(), file.SecretNames(), nil, nil)
	assert.Equal(t, map[string]value.Secret{"used": {Text: "file", Exact: "file\n"}}, secrets)
	assert.EqualError(t, err, file.Path+":17: secret empty: it is empty")

	t.Setenv("SUB_HOST", "of-a-hook")
	for source, want := range map[string]string{
		"env = 'SUB_TEST_UNSET'": "SUB_TEST_UNSET is not set", "file = 'absent'": "no such file", "cmd = 'exit 3'": "status 3", `cmd = 'printf "\0"'`: "NUL",
		"cmd = 'echo key-$SUB_HOST'": "per_host = true", "cmd = 'echo $(echo $rack | cat)'": "write ${rack-}",
	} {
		_, err := mustParse(t, "sub.toml", "vars.a."+source).Scope(t.Context())
		assert.ErrorContains(t, err, want)
	}
}

func TestLint(t *testing.T) {
	for _, test := range []struct{ step, err string }{
		{step: "cmd = '[[ a ]] && echo <(a)'"},
		{step: "shell = 'python3'\ncmd = 'print((1)'"},
		{step: "cmd = '''#!/bin/sh -eu\na'''"},
		{step: "cmd = '''#!/usr/bin/env bash\na >/dev/stderr'''"},
		{step: "cmd = '''\na\nif a; then\n'''", err: "sub.toml:7: step a: shell syntax"},
		{step: "shell = 'sh -e'\ncmd = 'a=(1)'", err: "sub.toml:6: step a: shell syntax"},
		{step: "cmd = '" + strings.Repeat("$(", 1<<20) + "'", err: "nested too deeply"},
	} {
		warnings, err := mustParse(t, "sub.toml", aStep+test.step).Lint()
		assert.Empty(t, warnings, "%.80s", test.step)
		if test.err == "" {
			assert.NoError(t, err, "%.80s", test.step)
		} else {
			assert.ErrorContains(t, err, test.err, "%.80s", test.step)
		}
	}
}

func TestCheckAppended(t *testing.T) {
	fileOf := func(steps string) *File {
		return mustParse(t, "sub.toml", "[provision]\ngen = 'g'\ncmds = ["+steps+"]")
	}
	const a, b, c, r = "{name='a',cmd='a'},", "{name='b',cmd='b'},", "{name='c',cmd='c'},", "{name='r',cmd='r',repeatable=true},"
	earlier := stepsOf(t, fileOf(a+r+b))
	accepting := fmt.Sprintf("{name='a',accepts=[%.12q]},", earlier[0].Checksum)
	for steps, want := range map[string]string{
		a + b + c: "", r + accepting + b: "",
		b: "a was removed or renamed", "{name='a',cmd='x'}," + b: "a was edited", b + a: "b was moved before a", a + c + b: "c is new, and comes before b",
		"{name='a',cmd='a',repeatable=true}," + b: "a was edited",
	} {
		file := fileOf(steps)
		if err := file.CheckAppended(earlier, stepsOf(t, file)); want == "" {
			assert.NoError(t, err, steps)
		} else {
			assert.ErrorContains(t, err, want, steps)
		}
	}
	forgetful := fileOf("{name='a',accepts=['000000000000']}")
	assert.ErrorContains(t, forgetful.CheckAppended(stepsOf(t, fileOf(accepting)), stepsOf(t, forgetful)), "no longer accepts")
}
