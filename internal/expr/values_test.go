package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/value"
)

// evaluateWithVars is on the first of three hosts, whose cells rack are 9, 10 and 9.
func evaluateWithVars(t *testing.T, source string) (any, error) {
	t.Helper()
	program, err := FactSchema(nil).Compile(source, false)
	require.NoError(t, err, source)
	return program.Evaluate(Source{Count: 3, Origin: func(string) string { return "hosts.csv:2" }, Field: func(host int, name string) (any, error) {
		return Identity{Name: fmt.Sprint("h", host), Vars: map[string]any{
			"rack": value.Text(fmt.Sprint(9 + host%2)), "debug": value.Text("FALSE"), "site": value.Text("oslo"), "quoted": "7", "ratio": 2.0,
			"users": map[string]any{"cy": 3, "ann": 1, "bo": 2, "di": 4}, "ports": map[string]any{"80": "a", "443": "b", "9": "c"},
			"pass": value.Broken{Why: "pass holds Jinja"},
		}}.Field(name), nil
	}}, 0)
}

func TestUntypedTextIsWhatItIsUsedAs(t *testing.T) {
	for _, source := range []string{
		`host.vars.rack == 9 && host.vars.rack != 7 && host.vars.rack == "9" && 8 < host.vars.rack < 10`,
		`host.vars.rack in [8, 9] && host.vars.rack not in [7] && host.vars.rack in 1..9000000000 && host.vars.rack in ["9"]`,
		`10 in map(hosts, .vars.rack) && count(hosts, .vars.rack == 9) == 2 && [host.vars.rack] == [9]`,
		`!host.vars.debug && host.vars.debug == false && (host.vars.debug ? false : true) && !(host.vars.debug || false)`,
		`none(hosts, .vars.debug) && filter(hosts, .vars.debug) == [] && (host.vars.none ?? host.vars.debug) != true`,
		`host.vars.rack + 1 == 10 && host.vars.rack % 2 == 1 && -host.vars.rack == -9 && "r" + host.vars.rack == "r9"`,
		`sum(hosts, .vars.rack) == 28 && max(map(hosts, .vars.rack)) == 10 && int(host.vars.rack) == 9`,
		`host.vars.site startsWith "o" && host.vars.site matches "^o" && upper(host.vars.site) == "OSLO" && host.vars.site[:2] == "os"`,
		`join(map(hosts, .vars.rack), " ") == "9 10 9" && len(host.vars.site) == 4 && string(host.vars.rack) == "9" && type(host.vars.rack) == "string"`,
		`host.vars.ports[host.vars.rack] == "c" && host.vars.rack in host.vars.ports && {(host.vars.site): 1}.oslo == 1`,
		`len(groupBy(hosts, .vars.rack)[9]) == 2 && 10 in groupBy(hosts, .vars.rack) && len(uniq(map(hosts, .vars.rack))) == 2`,
		`host.vars.ratio == 2 && host.vars.none == nil && host.vars.none != 7 && host.vars.none?.a.b == nil && get(host.vars.none, "a") == nil`,
		`version(host.vars.rack) < version("10") && version("1.10") > "1.9" && "a" < "b" && int(host.vars.quoted) == 7`,
		`last(sortBy(hosts, version(.vars.rack))).name == "h1" && sort(["2", "1"]) == ["1", "2"] && sort([2, 10], "desc") == [10, 2]`,
		`let version = 3; version == 3`,
		`now() > date("2020-01-01") && date("2020-01-01").Year() == 2020 && duration("1h") < duration("2h") && now() + duration("1h") > now()`,
	} {
		result, err := evaluateWithVars(t, source)
		require.NoError(t, err, source)
		assert.Equal(t, true, result, source)
	}
}

func TestAGuessIsAnError(t *testing.T) {
	for source, want := range map[string]string{
		`host.vars.quoted == 7`:               `cannot compare the text "7" with the number 7; put quotes around both or neither`,
		`host.vars.quoted not in [7, 8]`:      "cannot compare",
		`host.vars.site != 7`:                 `"oslo" is not a number (site is from hosts.csv:2)`,
		`host.vars.ratio == "2"`:              "cannot compare",
		`host.vars.ratio != true`:             "cannot compare",
		`host.vars.users == "ann"`:            "cannot compare a table",
		`!host.vars.site`:                     "neither true nor false",
		`"12" < "9"`:                          "version()",
		`host.vars.rack >= "10"`:              "version()",
		`host.vars.rack < hosts[1].vars.rack`: "version()",
		`sort(map(hosts, .vars.rack))`:        "sortBy(LIST, version(#))",
		`sortBy(hosts, .vars.rack)[0].name`:   "version(",
		`host.vars.rack + hosts[1].vars.rack`: "may add or join",
		`host.vars.ports[80]`:                 "keys are texts",
		`string(keys(host.vars.users))`:       "join() or toJSON()",
		`version("1.2") > 1.1`:                "in quotes",
		`host.vars.pass`:                      "pass holds Jinja",
		`host.vars.pass ?? "changeme"`:        "pass holds Jinja",
		`get(host.vars, "pass")`:              "pass holds Jinja",
		`host.vars.pass?.inner`:               "pass holds Jinja",
		`map(hosts, .vars["pa" + "ss"])`:      "pass holds Jinja",
		`toJSON(host.vars)`:                   "pass holds Jinja",
		`values(host.vars)`:                   "pass holds Jinja",
		`any(values(host.vars), # == nil)`:    "pass holds Jinja",
		`host`:                                "pass holds Jinja",
	} {
		_, err := evaluateWithVars(t, source)
		require.ErrorIs(t, err, value.ErrUnfit, source)
		assert.ErrorContains(t, err, want, source)
	}
}

func TestTablesAreWalkedInKeyOrder(t *testing.T) {
	for source, want := range map[string]string{
		`keys(host.vars.users)`:                       `["ann","bo","cy","di"]`,
		`values(host.vars.users)`:                     `[1,2,3,4]`,
		`toPairs(host.vars.users)[:2]`:                `[["ann",1],["bo",2]]`,
		`sort(keys(host.vars.ports))`:                 `["443","80","9"]`,
		`keys(groupBy([10, 9, 100, 2], #))`:           `[2,9,10,100]`,
		`keys(fromPairs([["b", 1], [2, 1], [1, 1]]))`: `[1,2,"b"]`,
	} {
		for range 20 {
			result, err := evaluateWithVars(t, source)
			require.NoError(t, err, source)
			require.Equal(t, want, value.Format(result), source)
		}
	}
}

func TestAFleetHasNoMemoryBudget(t *testing.T) {
	program, err := FactSchema(nil).Compile(`len(join(map(filter(hosts, .name != host.name), .vars.key), " "))`, false)
	require.NoError(t, err)
	vars := map[string]any{"key": strings.Repeat("k", 740)}
	size, err := program.Evaluate(Source{Count: 5001, Field: func(host int, name string) (any, error) {
		return Identity{Name: fmt.Sprint(host), Vars: vars}.Field(name), nil
	}}, 0)
	require.NoError(t, err)
	assert.Equal(t, 5000*741-1, size)

	_, err = evaluateWithVars(t, `len(hosts) in map(1..9000000000, #)`)
	assert.ErrorContains(t, err, "the range is longer than the limit")
}

func TestANameThatNoHostHasIsAnError(t *testing.T) {
	known := new(value.Names)
	known.Add(map[string]any{"stage": "live", "db": map[string]any{"port": 1}}, []string{"web"})
	for source, want := range map[string]string{
		`host.vars.stage == "a" && "web" in host.groups && host.vars.db.port == 1`: "",
		`(host.vars.x ?? host.vars.y ?? 1) == 1 && get(host.vars, "z") == nil`:     "",
		`"x" in host.vars && host.vars.x > 1`:                                      "",
		`host.vars.x?.y == nil && 0.50 < 1.0`:                                      "",
		`"db" in (host.groups ?? [])`:                                              "",
		`host.data.vars.x == 1 && "g" in host.data.groups && len(hosts) > 0`:       "",
		`host.vars?.stge != "live"`:                                                `the var "stge"`,
		`let v = host.vars; v.stge != "live"`:                                      `the var "stge"`,
		`let h = host; "wbe" in h.groups`:                                          `the group "wbe"`,
		`host.vars.stge != "live"`:                                                 `no host has the var "stge"; did you mean "stage"?`,
		`host.vars["stge"] != nil`:                                                 `write get(host.vars, "stge")`,
		`false && host.vars.db.prot == 1`:                                          `write get(host.vars.db, "prot")`,
		`(host.vars.x ?? host.vars.y) == 1`:                                        `the var "y"`,
		`any(hosts, .vars.stge == "live")`:                                         `the var "stge"`,
		`hosts[0].vars.stge == "live"`:                                             `the var "stge"`,
		`"wbe" not in host.groups`:                                                 `write "wbe" in (host.groups ?? [])`,
		`count(hosts, "wbe" in .groups) > 0`:                                       `the group "wbe"`,
		`any(host.groups, # == "wbe")`:                                             `the group "wbe"`,
		`any(["web", "wbe"], # in host.groups)`:                                    `the group "wbe"`,
	} {
		program, err := FactSchema(map[string]string{"data": "json"}).Compile(source, true)
		require.NoError(t, err, source)
		if err := program.CheckNames(known); want == "" {
			assert.NoError(t, err, source)
		} else if assert.ErrorIs(t, err, ErrUnknownName, source) {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestANumberThatLosesItsSpellingIsAnError(t *testing.T) {
	for _, source := range []string{`"é" != "" && 2 >= 1.10`, `0644`} {
		program, err := FactSchema(nil).Compile(source, false)
		require.NoError(t, err)
		assert.ErrorContains(t, program.CheckNames(new(value.Names)), "would lose a 0", source)
	}
	_, err := evaluateWithVars(t, `lower(host.vars.none)`)
	assert.ErrorContains(t, err, "a function was given nil")
}

func FuzzAnExpressionGivesAValueOrAnError(f *testing.F) {
	for _, seed := range []string{`sortBy(hosts, .name)[0]?.vars.a`, `get(host, 1)`, `sum([])`, `sort(nil)`, `host.vars.a?.[1:]`, `any([], true)`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		program, err := FactSchema(nil).Compile(source, false)
		if err != nil {
			return
		}
		result, err := program.Evaluate(Source{Count: 2, Field: func(_ int, name string) (any, error) { return Identity{}.Field(name), nil }}, 0)
		assert.True(t, err == nil || result == nil)
	})
}
