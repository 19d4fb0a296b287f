package fleet_test

import (
	"encoding/json"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
)

func TestAProgramChoosesAmongItsOwnHosts(t *testing.T) {
	tree := fstest.MapFS{"sub.toml": {}, "down": {Data: []byte("# down\rb\r")}}
	file, err := fleet.Load("sub.toml", fleet.LoadOptions{FS: tree, Confined: true})
	require.NoError(t, err)
	hosts := []fleet.Host{
		{Name: "a", Groups: []string{"web", "live", "web"}}, {Name: "b", Groups: []string{"web", "live"}},
		{Name: "c", Groups: []string{"web"}}, {Name: "d", Groups: []string{"live"}},
	}
	opened, err := file.Open(t.Context(), fleet.Options{Hosts: hosts, Limit: []string{"group:web,!@down"}, Where: []string{`"live" in host.groups`}})
	require.NoError(t, err)
	defer opened.Close()
	text, err := json.Marshal(opened.Hosts())
	require.NoError(t, err)
	assert.JSONEq(t, `{"hosts": [{"name": "a", "groups": ["live", "web"], "vars": {}}], "dropped": []}`, string(text))

	for want, options := range map[string]fleet.Options{
		"one word":            {Hosts: []fleet.Host{{Name: "a", Groups: []string{"a,b"}}}},
		"expression is empty": {Hosts: hosts, Where: []string{""}},
		`has no "group"`:      {Hosts: hosts, Where: []string{`"web" in host.group`}},
	} {
		_, opening := file.Open(t.Context(), options)
		for _, err := range []error{opening, file.Validate(options)} {
			assert.ErrorAs(t, err, new(*fleet.InputError), want)
			assert.ErrorContains(t, err, want)
		}
	}
}
