package inventory

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/value"
	"github.com/sub/sub/remote"
)

// listed is what a Host shows of itself.
type listed struct {
	Name   string
	Target remote.Target
	Vars   Vars
	Groups []string
}

func listing(hosts []Host) []listed {
	return lists.Map(hosts, func(h Host) listed { return listed{h.Name, h.Target, h.Vars, h.Groups} })
}

func list(patterns ...string) FromList { return FromList{Patterns: patterns} }

func collect(t *testing.T, options Options, stages ...Stage) *Inventory {
	t.Helper()
	found, err := Collect(t.Context(), stages, options)
	require.NoError(t, err)
	return found
}

func TestPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		"web{08..10}":       "web08 web09 web10",
		"web{3..1}":         "web3 web2 web1",
		"{web,db}{a..b}:22": "weba:22 webb:22 dba:22 dbb:22",
		"192.0.2.5/30":      "192.0.2.5 192.0.2.6",
		"192.0.2.4/31":      "192.0.2.4 192.0.2.5",
		"192.0.2.4/32":      "192.0.2.4",
		"2001:db8::/126":    "2001:db8::1 2001:db8::2 2001:db8::3",
	} {
		assert.Equal(t, strings.Fields(want), names(collect(t, Options{}, list(pattern)).Hosts))
		count, err := CountPattern(pattern)
		require.NoError(t, err)
		assert.Len(t, strings.Fields(want), count)
	}
	for pattern, want := range map[string]string{
		"2001:db8::/32": "262,144", "{1..999}{1..999}": "262,144", "{1..99999999999999999999}": "262,144",
		"web{1-3}": "neither a range", "web{1..3": "cannot hold '{'", "web/24": "not a CIDR block", "web:{65535..65536}": "1 to 65535",
	} {
		_, err := CountPattern(pattern)
		assert.ErrorContains(t, err, want, pattern)
	}
}

func TestRepeatsCollapse(t *testing.T) {
	table := FromCommand{Format: CSV, Vars: Vars{"zone": "a", "role": "any"}, Script: `printf '%s\n' host,address,port,role b,192.0.2.2,,db c,,22, c,,23,`}
	hosts := collect(t, Options{}, list("b", "a", "B", "a:22", "::1", "[::1]"), table, list("c:22")).Hosts
	assert.Equal(t, []string{"b", "a", "a:22", "::1", "c", "c:23"}, names(hosts))
	assert.Equal(t, listed{"b", remote.Target{Host: "192.0.2.2"}, Vars{"zone": "a", "role": value.Text("db")}, nil}, listing(hosts)[0])
}

func TestScopeOrder(t *testing.T) {
	scope := Scope{Defaults: Vars{"a": 1, "b": 1, "c": 1e6}, Overrides: Vars{"a": true}}
	host := scope.Apply([]Host{{Name: "web1", Vars: Vars{"a": 2, "b": []any{"x"}}}})[0]
	assert.Equal(t, remote.Env{"SUB_HOST": "web1", "a": "true", "b": `["x"]`, "c": "1000000"}, host.Env())
}

func TestCommand(t *testing.T) {
	lab.Need(t, "bash")
	options := Options{Dir: t.TempDir(), Scope: Scope{Defaults: Vars{"tier": "db"}}}
	lab.Write(t, filepath.Join(options.Dir, "here"), "web1")
	for script, want := range map[string]string{
		"cat here; echo ' '${tier}{1..2}":    "web1 db1 db2",
		"yes web1 | head -n 1":               "web1",
		"(sleep 1.3; echo late) & echo soon": "soon late",
	} {
		assert.Equal(t, strings.Fields(want), names(collect(t, options, FromCommand{Script: script}).Hosts))
	}
	for want, stage := range map[string]FromCommand{
		"status 3\nexpired":       {Script: "echo web1; echo expired >&2; exit 3"},
		"status 1":                {Script: "false | cat"},
		"timed out after 50ms":    {Script: "echo web1; sleep 600 &", Timeout: 50 * time.Millisecond},
		"the limit of 64 MiB":     {Script: "yes"},
		"cannot hold '<'\nno key": {Script: "echo '<html>'; echo no key >&2"},
	} {
		_, err := Collect(t.Context(), []Stage{stage}, options)
		assert.ErrorContains(t, err, want)
	}
}

func TestLimit(t *testing.T) {
	hosts := collect(t, Options{}, list("web1", "web1:2222", "web2", "root@db1", "[::1]:22"),
		FromCommand{Format: CSV, Script: "echo host,address; echo cache:22,192.0.2.7"}).Hosts
	for patterns, want := range map[string]string{
		"web2 web1": "web1 web2", "WEB*": "web1 web1:2222 web2", "web{1..2}": "web1 web2", "db1": "root@db1",
		"[::1]:22": "[::1]:22", "192.0.2.?": "cache:22", "cache": "cache:22", "*:2222": "web1:2222",
	} {
		picked, err := Limit(hosts, strings.Fields(patterns))
		require.NoError(t, err)
		assert.Equal(t, strings.Fields(want), names(picked), patterns)
	}
	_, err := Limit(hosts, []string{"web1", "wbe2"})
	assert.EqualError(t, err, `no host matches "wbe2"; did you mean "web2"?`)
}
