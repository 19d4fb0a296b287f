package inventory

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/option"
)

func mixedHosts(t testing.TB) []Host {
	t.Helper()
	found, err := Collect(t.Context(), []Stage{
		FromList{Patterns: []string{"web{0..12}"}, Groups: []string{"web"}},
		FromList{Patterns: []string{"db{1,2}", "web2"}, Groups: []string{"db", "prod"}},
		FromList{Patterns: []string{"2001:db8::{1,2}", "[2001:db8::3]:2222", "1:2222", "app:2222"}},
	}, Options{})
	require.NoError(t, err)
	return found.Hosts
}

func TestGlobsAddressesAndPortsAreNoHabits(t *testing.T) {
	for pattern, want := range map[string]string{
		"web[1-3]": "web1 web2 web3", "db[12]": "db1 db2", "web[01]": "web0 web1", "db[!1]": "db2", "db[^1]": "db2", "web1[0-1]": "web10 web11",
		"2001:db8::1": "2001:db8::1", "2001:db8::[12]": "2001:db8::1 2001:db8::2", "app:2222": "app:2222", "a*:22*": "app:2222",
		"[2001:db8::3]:2222": "[2001:db8::3]:2222", "[2001:db8::*]:2222": "[2001:db8::3]:2222", `\[2001:*`: "[2001:db8::3]:2222",
	} {
		kept, err := Limit(mixedHosts(t), []string{pattern})
		require.NoError(t, err, pattern)
		assert.Equal(t, strings.Fields(want), names(kept), pattern)
	}
	for _, pattern := range []string{"2001:db8::9", "2001:db8:0:0:0:0:0:9", "[2001:db8::1]:2222", "app:23", "group:dbb", "cache"} {
		_, err := Limit(mixedHosts(t), []string{pattern})
		require.ErrorContains(t, err, "no host matches", pattern)
		assert.NotErrorAs(t, err, new(*PatternError), pattern)
	}
}

func TestTheCureOfAHabitPicksWhatWasMeant(t *testing.T) {
	cure := regexp.MustCompile(`write '(.*)'$`)
	for pattern, want := range map[string]string{
		"web[10:12]": "web10 web11 web12", "web[10-12]": "web10 web11 web12", "web[1..2]": "web1 web2", "db[1:2]": "db1 db2",
		"prod": "web2 db1 db2", "pro*": "web2 db1 db2", "db:web1": "web1 web2 db1 db2", "db:!web": "db1 db2", "group:db:!db1": "web2 db2",
		"!web:db1": "db1", "web1:web3": "web1 web3",
	} {
		_, err := Limit(mixedHosts(t), []string{pattern})
		require.ErrorAs(t, err, new(*PatternError), pattern)
		require.Regexp(t, cure, err.Error())
		kept, err := Limit(mixedHosts(t), option.Split(cure.FindStringSubmatch(err.Error())[1:]))
		require.NoError(t, err, pattern)
		assert.Equal(t, strings.Fields(want), names(kept), pattern)
	}
}

func TestHabitsAreRefused(t *testing.T) {
	for pattern, want := range map[string]string{
		"web[0]": "no position", "web[-1]": "no position", "web[12]": "no position", "web*[0]": "no position", "!db[1]": "no position",
		"web[1:]": "no range", "web[:2]": "no range", "web[1:9:2]": "no range", "web[01:03]": "'web{01..03}'", "!web[10:12]": "'!web{10..12}'",
		"web[1": "not a glob", "all": "'group:all'", "all:!db": "'group:all,!group:db'",
		"web:&prod": `--limit 'group:web' --where '"prod" in host.groups'`, "&prod": `add --where '"prod" in host.groups'`,
		`~web\d{2}`: `--where 'host.name matches "^(?:web\\d{2})"'`, "!~db": "not matches",
	} {
		_, err := Limit(mixedHosts(t), []string{pattern})
		require.ErrorAs(t, err, new(*PatternError), pattern)
		assert.ErrorContains(t, err, want, pattern)
	}
}

func TestARangeInAListGoesInBraces(t *testing.T) {
	for pattern, cure := range map[string]string{
		"web[01:03].example.org": "web{01..03}.example.org", "db[a:c][1-2]": "db{a..c}{1..2}", "192.0.2.1-9": "192.0.2.{1..9}", "web10..12": "web{10..12}",
	} {
		_, err := CountPattern(pattern)
		assert.ErrorContains(t, err, `write "`+cure+`"`)
		_, err = CountPattern(cure)
		assert.NoError(t, err)
	}
}

func FuzzLimit(f *testing.F) {
	for _, seed := range []string{"web[10:12]", "!web:&db", "~(", "[::1]:22", `\[[]`, "group:", "&", ":"} {
		f.Add(seed)
	}
	hosts := mixedHosts(f)
	f.Fuzz(func(t *testing.T, pattern string) {
		kept, err := Limit(hosts, []string{pattern})
		require.NotEqual(t, err == nil, len(kept) == 0)
		if miswritten, ok := errors.AsType[*PatternError](err); ok {
			require.Equal(t, pattern, miswritten.Pattern)
		}
	})
}
