package fleet_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
)

// valueSource gives one host the vars rack and debug, as 7 and false.
type valueSource struct {
	// collect and vars are TOML; ADDRESS and PORT stand for the host's. Without collect, the host is listed.
	collect, vars string
	files         map[string]string
	overrides     map[string]string
	given         map[string]any
	needs         string
}

var valueSources = map[string]valueSource{
	"[vars]":           {vars: "rack = 7\ndebug = false"},
	"a float":          {vars: "rack = 7e0\ndebug = false"},
	"a generator":      {collect: "type = 'gen/list'\nhosts = ['deploy@ADDRESS:PORT']\nvars = {rack = 7, debug = false}"},
	"a source":         {vars: "rack = {cmd = 'echo 7'}\ndebug = {file = 'debug'}", files: map[string]string{"debug": "FALSE\n"}},
	"--var":            {overrides: map[string]string{"rack": "7", "debug": "no"}},
	"--var over a var": {vars: "rack = 1\ndebug = true", overrides: map[string]string{"rack": "7", "debug": "FALSE"}},
	"a program":        {given: map[string]any{"rack": 7.0, "debug": false}},
	"CSV":              {collect: "type = 'gen/file'\npath = 'h.csv'", files: map[string]string{"h.csv": "host,rack,debug\ndeploy@ADDRESS:PORT,7,FALSE\n"}},
	"CSV over a var":   {collect: "type = 'gen/file'\npath = 'h.csv'", vars: "rack = 1\ndebug = true", files: map[string]string{"h.csv": "host;rack;debug\r\ndeploy@ADDRESS:PORT; 7 ;0\r\n"}},
	"CSV over a text":  {collect: "type = 'gen/file'\npath = 'h.csv'", vars: "rack = ''\ndebug = ''", files: map[string]string{"h.csv": "host,rack,debug\ndeploy@ADDRESS:PORT,7,off\n"}},
	"a command's JSON": {collect: "type = 'gen/bash'\nformat = 'json'\ncmd = 'cat h'", files: map[string]string{"h": `{"host": "deploy@ADDRESS:PORT", "rack": 7.0, "debug": false}`}},
	"Ansible's YAML": {
		collect: "type = 'gen/ansible'\npath = 'h.yml'", needs: "ansible-inventory",
		files: map[string]string{"h.yml": "all: {hosts: {ADDRESS: {ansible_port: PORT, ansible_user: deploy, rack: 7, debug: no}}}"},
	},
	"Ansible's INI": {
		collect: "type = 'gen/ansible'\npath = 'h.ini'", needs: "ansible-inventory",
		files: map[string]string{"h.ini": "ADDRESS:PORT ansible_user=deploy debug=false\n[all:vars]\nrack=7\n"},
	},
}

// openWith returns a fleet of one host, and that host's home.
func (s valueSource) openWith(t *testing.T, rest string, where ...string) (*fleet.Fleet, string, error) {
	t.Helper()
	if s.needs != "" {
		lab.Need(t, s.needs)
	}
	servers, options := startHosts(t, "web1")
	address, port, _ := strings.Cut(servers.Hosts[0].Address, ":")
	collect := s.collect
	if collect == "" {
		collect = "type = 'gen/list'\nhosts = ['deploy@ADDRESS:PORT']"
	}
	files := map[string]string{"sub.toml": fmt.Sprintf("[vars]\n%s\n[[collect]]\n%s\n%s", s.vars, collect, rest)}
	maps.Copy(files, s.files)
	for name, text := range files {
		files[name] = strings.NewReplacer("ADDRESS", address, "PORT", port).Replace(text)
	}
	options.Hosts[0].Vars, options.Where = s.given, where
	if s.given == nil {
		options.Hosts = nil
	}
	file, err := fleet.Load(filepath.Join(writeFiles(t, files), "sub.toml"), fleet.LoadOptions{Vars: s.overrides})
	if err != nil {
		return nil, "", err
	}
	opened, err := file.Open(t.Context(), options)
	t.Cleanup(func() { assert.NoError(t, opened.Close()) })
	return opened, servers.Hosts[0].Home, err
}

const provisionTable = "[provision]\ngen = 'a'\nstate_dir = '~/ledger'\n[[provision.cmds]]\nname = 'first'\ncmd = 'touch began'\n"

func TestEverySourceReadsAlikeToEveryReader(t *testing.T) {
	const holds = `host.vars.rack == 7 && host.vars.rack in [6, 7] && host.vars.rack < 12 && !host.vars.debug && host.vars.debug != true`
	file := fmt.Sprintf(`[[collect]]
type = 'fil/match'
expr = '%[1]s'
[[collect]]
type = 'fil/bash'
cmd = 'test "$rack" = 7'
[query]
rack = { cmd = 'echo $rack', type = 'int' }
[test]
holds = '%[1]s && host.rack == host.vars.rack'
%[2]s
[[provision.cmds]]
name = 's'
when = '%[1]s'
let = { next = 'host.vars.rack + 1', passed = 'host.vars.debug' }
cmd = 'echo " $rack $next" >> out'
[[provision.cmds.files]]
dest = 'out'
template = true
content = '{{ .vars.rack }} {{ eq .vars.rack 7 }} {{ lt .vars.rack 12 }} {{ if or .vars.debug .vars.passed }}on{{ else }}off{{ end }}'
`, holds, provisionTable)
	for name, source := range valueSources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hosts, home, err := source.openWith(t, file, holds)
			require.NoError(t, err)
			_, err = hosts.Provision(t.Context(), fleet.StepOptions{})
			require.NoError(t, err)
			out, err := os.ReadFile(filepath.Join(home, "out"))
			require.NoError(t, err)
			assert.Equal(t, "7 true true off 7 8\n", string(out))
			_, err = hosts.Test(t.Context(), fleet.TestOptions{})
			assert.NoError(t, err)
		})
	}
}

// expressionReaders are the places of an expression, but for Options.Where.
var expressionReaders = map[string]string{
	"filter": "[[collect]]\ntype = 'fil/match'\nexpr = 'EXPR'\n" + provisionTable,
	"when":   provisionTable + "[[provision.cmds]]\nname = 's'\ncmd = 'true'\nwhen = 'EXPR'",
	"let":    provisionTable + "[[provision.cmds]]\nname = 's'\ncmd = 'true'\nlet.x = 'EXPR'",
	"where":  provisionTable,
}

// provisionFails returns the error, having checked that it came before any step.
func provisionFails(t *testing.T, source valueSource, rest string, where ...string) error {
	t.Helper()
	hosts, home, err := source.openWith(t, rest, where...)
	if err == nil {
		_, err = hosts.Provision(t.Context(), fleet.StepOptions{})
	}
	require.Error(t, err)
	if where == nil {
		assert.ErrorAs(t, err, new(*fleet.InputError))
	}
	assert.NoFileExists(t, filepath.Join(home, "began"))
	return err
}

func TestEveryExpressionRefusesToGuess(t *testing.T) {
	for expression, want := range map[string]string{
		`host.vars.rak != 7`:      `no host has the var "rak"; did you mean "rack"?`,
		`"db" not in host.groups`: `no host is in the group "db"`,
		`host.vars.debug != 7`:    `"FALSE" is not a number (debug is from h.csv:2)`,
		`host.vars.rack >= "12"`:  "version()",
		`host.vars.rack != ["7"]`: "cannot compare",
	} {
		for reader, text := range expressionReaders {
			t.Run(reader+" "+expression, func(t *testing.T) {
				var where []string
				if reader == "where" {
					where = []string{expression}
				}
				err := provisionFails(t, valueSources["CSV"], strings.ReplaceAll(text, "EXPR", expression), where...)
				assert.ErrorContains(t, err, want)
				assert.Equal(t, reader == "when" || reader == "let", strings.Contains(err.Error(), "accepts = ["))
			})
		}
		hosts, _, err := valueSources["CSV"].openWith(t, "[test]\nt = '"+expression+"'")
		require.NoError(t, err)
		report, err := hosts.Test(t.Context(), fleet.TestOptions{})
		require.Error(t, err)
		if report != nil {
			err = report.Results[0].Err
		}
		assert.ErrorContains(t, err, want)
	}
	err := provisionFails(t, valueSources["CSV"], "[test]\nt = 'host.vars.rak != 7'\n"+provisionTable+"[provision.rollout]\nverify = true")
	assert.ErrorContains(t, err, `sub.toml:7: test t: no host has the var "rak"`)
}

func TestEveryReaderRefusesAVarThatIsBroken(t *testing.T) {
	source := valueSource{
		collect: "type = 'gen/file'\npath = 'h.json'", vars: "py = 'changeme'",
		files: map[string]string{"h.json": `[{"host": "deploy@ADDRESS:PORT", "py": 3.10}]`},
	}
	const step = provisionTable + "[[provision.cmds]]\nname = 's'\nrepeatable = true\n"
	readers := map[string]string{
		"script":   step + "cmd = 'echo python$py'",
		"listed":   step + "cmd = 'true'\nvars = ['py']",
		"probe":    step + "cmd = 'true'\nprobe = 'test -n \"${py:-}\"'",
		"validate": step + "files = [{content = 'a', dest = 'a', validate = 'python$py $SUB_FILE'}]",
		"template": step + "files = [{content = '{{ .vars.py }}', dest = 'a', template = true}]",
		"hook":     provisionTable + "[provision.rollout]\nafter = 'echo $py'",
		"secret":   "[secrets]\nK = {cmd = 'echo key$py', per_host = true}\n" + step + "cmd = 'true'\nsecrets = ['K']",
		"fil/bash": "[[collect]]\ntype = 'fil/bash'\ncmd = 'test \"$py\" != 2'\n" + provisionTable,
		"fil/ssh":  "[[collect]]\ntype = 'fil/ssh'\ncmd = 'test \"$py\" != 2'\n" + provisionTable,
	}
	for reader, text := range expressionReaders {
		readers[reader] = strings.ReplaceAll(text, "EXPR", `(host.vars.py ?? "") != ""`)
	}
	for reader, text := range readers {
		t.Run(reader, func(t *testing.T) {
			var where []string
			if reader == "where" {
				where = []string{"host.vars.py != nil"}
			}
			assert.Regexp(t, `h.json:1.*3\.10`, provisionFails(t, source, text, where...).Error())
		})
	}

	hosts, _, err := source.openWith(t, "[query]\npy = 'echo $py'\n"+step+"cmd = 'mkdir py'")
	require.NoError(t, err)
	_, err = hosts.Provision(t.Context(), fleet.StepOptions{})
	assert.NoError(t, err, "no step reads it")
	_, err = hosts.Exec(t.Context(), fleet.ExecOptions{Script: "echo $py"})
	assert.ErrorContains(t, err, "3.10")
	answers, err := hosts.Query(t.Context(), fleet.QueryOptions{})
	require.Error(t, err)
	assert.ErrorContains(t, answers.Hosts[0].Errors["py"], "3.10")
}

func TestAVarFlagCannotChooseHosts(t *testing.T) {
	source := valueSource{
		collect: "type = 'gen/file'\npath = 'h.csv'", vars: "stage = 'live'", overrides: map[string]string{"stage": "test"},
		files: map[string]string{"h.csv": "host,stage\ndeploy@ADDRESS:PORT,\nother.invalid,test\n"},
	}
	for _, filter := range []string{`type = 'fil/match'
expr = 'get(host.vars, "stage") == "test"'`, `type = 'fil/bash'
cmd = 'test $stage = test'`} {
		err := provisionFails(t, source, "[[collect]]\n"+filter+"\n"+provisionTable)
		assert.ErrorContains(t, err, `write instead: --where 'host.vars.stage == "test"'`)
	}
	assert.ErrorContains(t, provisionFails(t, source, provisionTable, `host.vars.stage == "test"`), "hides each host's own stage")

	source.overrides = map[string]string{"wanted": "test"}
	hosts, _, err := source.openWith(t, "", "host.vars.stage == host.vars.wanted")
	require.NoError(t, err)
	assert.Equal(t, "other.invalid", hosts.Hosts().Hosts[0].Name)
}

func TestTheCuresOfAnUnknownNameWorkAsPrinted(t *testing.T) {
	servers, options := startHosts(t, "web1")
	provision := func(when, accepts string) error {
		text := fmt.Sprintf("[provision]\ngen = 'a'\nstate_dir = '~/ledger'\n[[provision.cmds]]\nname = 's'\ncmd = 'echo ran >> log'\nwhen = '%s'\n%s", when, accepts)
		_, err := open(t, loadText(t, text), options).Provision(t.Context(), fleet.StepOptions{})
		return err
	}
	options.Hosts[0].Groups, options.Hosts[0].Vars = []string{"db"}, map[string]any{"tier": 1}
	const when = `"db" in host.groups || host.vars.tier == 1`
	require.NoError(t, provision(when, ""))

	cured := when
	var accepts []string
	for _, gone := range []string{`"db" in host.groups`, "host.vars.tier"} {
		options.Hosts[0].Groups, options.Hosts[0].Vars = nil, nil
		err := provision(cured, "")
		require.Error(t, err)
		advice := regexp.MustCompile(`write (.*)\n.*accepts = \[(.*)\]`).FindStringSubmatch(err.Error())
		require.NotNil(t, advice, err)
		cured, accepts = strings.Replace(cured, gone, advice[1], 1), append(accepts, advice[2])
	}
	require.NoError(t, provision(cured, "accepts = ["+accepts[0]+"]"))
	log, err := os.ReadFile(filepath.Join(servers.Hosts[0].Home, "log"))
	require.NoError(t, err)
	assert.Equal(t, "ran\n", string(log))
}
