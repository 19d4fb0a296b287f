package expr

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errDown = errors.New("down")

// evaluateOnH1 has three hosts, of which the last is down. It also returns the facts that were read.
func evaluateOnH1(t *testing.T, source string) (any, string, error) {
	t.Helper()
	lazy, err := FactSchema(map[string]string{"key": "string", "up": "ok", "data": "json"}).Compile(source, false)
	require.NoError(t, err)
	var read []string
	value, err := lazy.Evaluate(Source{Count: 3, Hidden: []string{"data", "gen"}, Field: func(host int, name string) (any, error) {
		if IsIdentity(name) {
			return Identity{Name: fmt.Sprint("h", host), Address: fmt.Sprint("192.0.2.", host), Vars: map[string]any{"key": "var"}}.Field(name), nil
		}
		read = append(read, fmt.Sprint(name, host))
		if host == 2 {
			return nil, errDown
		}
		return map[string]any{"key": fmt.Sprint("k", host), "up": host == 1, "data": map[string]any{"key": 7}}[name], nil
	}}, 1)
	return value, strings.Join(read, " "), err
}

func TestOnlyWhatIsReachedIsRead(t *testing.T) {
	for source, want := range map[string]struct {
		value any
		read  string
	}{
		`hosts[0].key`:                             {"k0", "key0"},
		`(host.data.none ?? host)["k" + "ey"]`:     {"k1", "data1 key1"},
		`get(host.data.none ?? host, "key")`:       {"k1", "data1 key1"},
		`find(hosts, .up).address`:                 {"192.0.2.1", "up0 up1"},
		`filter(hosts, .up)[0].name`:               {"h1", "up0 up1"},
		`host.up || hosts[2].up`:                   {true, "up1"},
		`map(hosts, .name)`:                        {[]any{"h0", "h1", "h2"}, ""},
		`map(hosts[:2], ({"k": .key}))`:            {[]any{map[string]any{"k": "k0"}, map[string]any{"k": "k1"}}, "key0 key1"},
		`host.vars.key + string(host.data.key)`:    {"var7", "data1"},
		`find(hosts[:1], .up)?.data.key ?? "none"`: {"none", "up0"},
		`let h = hosts[0]; h.key`:                  {"k0", "key0"},
		`host == hosts[1] && host != hosts[0]`:     {true, ""},
		`"db" in host.groups`:                      {false, ""},
		`sortBy(hosts, .name, "desc")[0].name`:     {"h2", ""},
		`len(hosts) / 2`:                           {1.5, ""},
		`toJSON(host) contains "k1"`:               {true, "key1 up1"},
		`keys(groupBy(hosts[:1], .key))`:           {[]any{"k0"}, "key0"},
		`host`: {map[string]any{
			"name": "h1", "address": "192.0.2.1", "groups": []any{}, "vars": map[string]any{"key": "var"}, "key": "k1", "up": true,
		}, "key1 up1"},
	} {
		t.Run(source, func(t *testing.T) {
			value, read, err := evaluateOnH1(t, source)
			require.NoError(t, err)
			assert.Equal(t, want.value, value)
			assert.Equal(t, want.read, read)
		})
	}
}

func TestWhatCannotBeReadIsNeverAValue(t *testing.T) {
	for _, source := range []string{`hosts[2].key`, `hosts[2]?.key ?? ""`, `count(hosts, .up)`, `hosts`, `toJSON(hosts)`} {
		_, _, err := evaluateOnH1(t, source)
		assert.ErrorIs(t, err, errDown, source)
	}
	for source, want := range map[string]string{
		`(host.data.none ?? host).ky`: `a host has no "ky"`,
		`find(hosts[:1], .up).key`:    "no host matched, so there is no .key to read",
		`1 / 0`:                       "no number",
	} {
		_, _, err := evaluateOnH1(t, source)
		assert.ErrorContains(t, err, want, source)
	}
}
