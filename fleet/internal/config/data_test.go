package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

const dataVars = `[vars]
none = []
blank = {}
admins = [{ name = "a", cmd = "sh" }, { name = "b", ids = [1, 2.5, true] }]
[vars.limits]
soft = 1
[[collect]]
type = "gen/list"
hosts = ["a"]
groups = ["web", "role:db"]
vars = { ports = [80] }
`

const dataVarsInCUE = `vars: {
	none: [...string]
	blank: {}
	admins: [{name: "a", cmd: "sh"}, {name: "b", ids: [1, 2.5, true]}]
	limits: soft: *1 | int
}
collect: [{type: "gen/list", hosts: ["a"], groups: ["web", "role:db"], vars: ports: [80]}]
`

func envOfFirstHost(t *testing.T, path, text string, options Options) remote.Env {
	t.Helper()
	file, err := parse(path, text, options)
	require.NoError(t, err)
	assert.False(t, file.HasSourcedVars())
	scope, err := file.Scope(t.Context())
	require.NoError(t, err)
	found, err := inventory.Collect(t.Context(), file.Collect, inventory.Options{Scope: scope})
	require.NoError(t, err)
	assert.Equal(t, []string{"role:db", "web"}, found.Hosts[0].Groups)
	return scope.Apply(found.Hosts)[0].Vars.Env()
}

func TestListsAndTablesAreTheSameInEveryForm(t *testing.T) {
	want := remote.Env{
		"none": "[]", "blank": "{}", "limits": `{"soft":1}`, "ports": "[80]",
		"admins": `[{"cmd":"sh","name":"a"},{"ids":[1,2.5,true],"name":"b"}]`,
	}
	type table = map[string]any
	assert.Equal(t, want, envOfFirstHost(t, "sub.toml", dataVars, Options{Confined: true}))
	assert.Equal(t, want, envOfFirstHost(t, "sub.cue", dataVarsInCUE, Options{}))
	assert.Equal(t, want, envOfFirstHost(t, "values", "", Options{Values: table{
		"vars": table{
			"none": []string{}, "blank": table{}, "limits": map[string]float64{"soft": 1},
			"admins": []table{{"name": "a", "cmd": "sh"}, {"name": "b", "ids": []any{1, 2.5, true}}},
		},
		"collect": []table{{"type": "gen/list", "hosts": []string{"a"}, "groups": []string{"web", "role:db"}, "vars": table{"ports": []int{80}}}},
	}}))
}

func TestAnOverrideOfAListOrTableIsJSON(t *testing.T) {
	for path, text := range map[string]string{"sub.toml": dataVars, "sub.cue": dataVarsInCUE} {
		env := envOfFirstHost(t, path, text, Options{Overrides: []Override{
			{Name: "none", Text: `[ "x" ]`}, {Name: "limits", Text: `{ "soft": 2 }`}, {Name: "ports", Text: "[1, 2]"}, {Name: "other", Text: "[1, 2]"},
		}})
		assert.Subset(t, env, remote.Env{"none": `["x"]`, "limits": `{"soft":2}`, "ports": "[1,2]", "other": "[1, 2]"}, path)
		for _, override := range []Override{{Name: "none", Text: "x,y"}, {Name: "none", Text: "{}"}, {Name: "limits", Text: "[]"}, {Name: "ports", Text: "80"}, {Name: "ports", Text: ""}} {
			_, err := parse(path, text, Options{Overrides: []Override{override}})
			assert.ErrorContains(t, err, override.Name, "%s %v", path, override)
		}
	}
}
