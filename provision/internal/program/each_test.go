package program

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/param"
)

func eachOf(expression, dest string) []FileSpec {
	return []FileSpec{{Each: expression, Dest: dest, Inline: true, Content: "{{ .item }}", Template: true, DestIsTemplate: true, Prune: true}}
}

func bindOne(t *testing.T, step StepSpec, vars inventory.Vars, inputs Inputs) (*Binding, error) {
	t.Helper()
	compiled, err := Compile(Spec{Steps: []StepSpec{step}})
	require.NoError(t, err)
	bound, err := compiled.Bind([]inventory.Host{{Name: "a", Vars: vars}}, inputs, 1)
	return bound[0], err
}

func TestASecretReachesNoPathAndNoMessage(t *testing.T) {
	vars := inventory.Vars{"vault": []any{"hunter2"}, "json": `["hunter2"]`, "copy": []any{"x-hunter2"}}
	inputs := Inputs{SecretVars: []string{"vault", "json"}, HoldsSecret: func(text string) bool { return strings.Contains(text, "hunter2") }}
	for want, step := range map[string]StepSpec{
		"each and dest cannot read vault":  {Files: eachOf("host.vars.vault ?? []", "/{{ .item }}")},
		"each and dest cannot read json":   {Files: eachOf("[1]", `/{{ index .vars "json" | default "x" }}`)},
		"dest would hold a secret":         {Files: eachOf("host.vars.copy", "/{{ .item }}")},
		"json is a secret text":            {Params: []param.Param{{Name: "json", Type: param.List}}},
		"json does not fit, and is not sh": {Params: []param.Param{{Name: "json", Type: param.Int}}},
	} {
		_, err := bindOne(t, step, vars, inputs)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOnlyWhatFitsADestIsPruned(t *testing.T) {
	for dest, paths := range map[string]map[string]bool{
		"/etc/s/{{ .item }}.conf":           {"/etc/s/old.conf": true, "/etc/s/old.txt": false, "/etc/old.conf": false},
		"/etc//site-{{ .item }}":            {"/etc/site-old": true, "/etc/hosts": false},
		"~/{{ .item }}/{{ .item }}.conf":    {"./a/a.conf": true, "/a/a.conf": false},
		"{{ .vars.dir }}/{{ .item }}.timer": {"/old/a.timer": true, "./a.timer": true, "/old/a.service": false},
	} {
		bound, err := bindOne(t, StepSpec{Files: eachOf("[1]", dest)}, inventory.Vars{"dir": "/new"}, Inputs{})
		require.NoError(t, err)
		for path, pruned := range paths {
			root, _ := bound.Steps[0].RootOf(path)
			assert.Equal(t, pruned, root.Prune, "%s for %s", path, dest)
		}
	}
}

func TestAStepThatIsDecidedAgainLetsGoOfItsPaths(t *testing.T) {
	undecided, err := bindOne(t, StepSpec{Let: map[string]string{"n": "host.gen"}, Files: eachOf("[host.vars.n]", "/{{ .item }}")}, nil, Inputs{})
	require.NoError(t, err)
	s := undecided.Steps[0]
	first, err := undecided.With(s, Choice{Vars: inventory.Vars{"n": "one"}})
	require.NoError(t, err)
	second, err := first.With(s, Choice{Vars: inventory.Vars{"n": "two"}})
	require.NoError(t, err)
	assert.Equal(t, [][]string{nil, {"/one"}, {"/two"}, nil}, [][]string{undecided.WrittenPaths(), first.WrittenPaths(), second.WrittenPaths(), second.Undo(s).WrittenPaths()})
}
