package inventory

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/value"
)

func grouped(t *testing.T) []Host {
	t.Helper()
	return collect(t, Options{},
		FromList{Patterns: []string{"web{1..3}"}, Groups: []string{"web", "live", "web"}},
		FromList{Patterns: []string{"db1", "WEB1"}, Groups: []string{"live", "db"}},
		FromList{Patterns: []string{"group:22"}},
	).Hosts
}

func TestAHostThatIsListedTwiceIsInTheGroupsOfBoth(t *testing.T) {
	hosts := grouped(t)
	assert.Equal(t, []string{"db", "live", "web"}, hosts[0].Groups)
	assert.Equal(t, []string{"live", "web"}, hosts[1].Groups)
	assert.Empty(t, hosts[4].Groups)
}

func TestEveryGeneratorGivesGroupsThatAFilterSees(t *testing.T) {
	options := Options{Dir: t.TempDir()}
	lab.Write(t, filepath.Join(options.Dir, "hosts.csv"), "host,groups\na,x\nb,y\n")
	hosts := collect(t, options,
		FromFile{Path: "hosts.csv", Groups: []string{"filed"}}, FromCommand{Script: "echo b c", Groups: []string{"printed"}},
		IfMatch{Expression: `"filed" in host.groups && "printed" in host.groups`},
	).Hosts
	require.Equal(t, []string{"b"}, names(hosts))
	assert.Equal(t, Vars{"groups": value.Text("y")}, hosts[0].Vars, "a column is a var, whatever its name")
}

func TestLimitByGroupAndNegation(t *testing.T) {
	for patterns, want := range map[string]string{
		"group:db":                 "web1 db1",
		"group:{db,web}":           "web1 web2 web3 db1",
		"group:w*":                 "web1 web2 web3",
		"group:all !web*":          "db1 group:22",
		"group:22":                 "group:22",
		"!web2":                    "web1 web3 db1 group:22",
		"!group:live":              "group:22",
		"!web{2..3} group:web":     "web1",
		"group:web !group:db web1": "web2 web3",
		"db1 !web2":                "db1",
	} {
		kept, err := Limit(grouped(t), strings.Fields(patterns))
		require.NoError(t, err, patterns)
		assert.Equal(t, strings.Fields(want), names(kept), patterns)
	}
}

func TestAMistypedLimitChoosesNothing(t *testing.T) {
	for patterns, want := range map[string]string{
		"group:lvie":      `no host matches "group:lvie"; did you mean "live"?`,
		"!group:lvie":     `did you mean "live"?`,
		"group:":          "expected one of db, live, web",
		"web* !wbe2":      `no host matches "wbe2"`,
		"!web{1..4}":      `no host matches "web4"`,
		"!cache*":         `no host matches "cache*"`,
		"!live":           "for the group, write '!group:live'",
		"! web1":          "right before",
		"!!web1":          "right before",
		"web1 !group:web": "leave them all out",
	} {
		kept, err := Limit(grouped(t), strings.Fields(patterns))
		assert.ErrorContains(t, err, want, patterns)
		assert.Empty(t, kept)
	}
}

func TestANegationOnlyNarrowsWhereverItStands(t *testing.T) {
	hosts, random := grouped(t), rand.New(rand.NewPCG(1, 2))
	items := []string{"web1", "web*", "db1", "group:db", "group:web", "web{2..3}"}
	for range 200 {
		patterns := []string{items[random.IntN(len(items))], items[random.IntN(len(items))]}
		unwanted := items[random.IntN(len(items))]
		before, _ := Limit(hosts, patterns)
		out, _ := Limit(hosts, []string{unwanted})
		after, _ := Limit(hosts, slices.Insert(patterns, random.IntN(3), "!"+unwanted))
		assert.ElementsMatch(t, slices.DeleteFunc(names(before), func(name string) bool { return slices.Contains(names(out), name) }), names(after))
	}
}

func TestACellThatReplacesAListIsJSON(t *testing.T) {
	options := Options{Dir: t.TempDir(), Scope: Scope{Defaults: Vars{"ports": []any{80}}}}
	lab.Write(t, filepath.Join(options.Dir, "good.csv"), "host;ports;other\na;[1, 2];[3]\n")
	lab.Write(t, filepath.Join(options.Dir, "bad.csv"), "host;ports\na;[1]\nb;80\n")
	assert.Equal(t, Vars{"ports": []any{1, 2}, "other": value.Text("[3]")}, collect(t, options, FromFile{Path: "good.csv"}).Hosts[0].Vars)
	_, err := Collect(t.Context(), []Stage{FromFile{Path: "bad.csv"}}, options)
	assert.ErrorContains(t, err, "bad.csv:3: ports: the var is a list")
}
