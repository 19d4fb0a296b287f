package destination

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var goodTargets = map[string]Target{
	"web1":                  {Host: "web1"},
	"deploy@192.0.2.1:2222": {User: "deploy", Host: "192.0.2.1", Port: 2222},
	"me@example.org@db":     {User: "me@example.org", Host: "db"},
	"::1":                   {Host: "::1"},
	"[192.0.2.1]":           {Host: "192.0.2.1"}, // as ssh -G spells a ProxyJump
	"[::1]":                 {Host: "::1"},
	"root@[::1]:22":         {User: "root", Host: "::1", Port: 22},
	"fe80::1%eth0":          {Host: "fe80::1%eth0"},
	"192.000.002.007":       {Host: "192.000.002.007"},
	"010.example.org":       {Host: "010.example.org"},
	"gate+db":               {Host: "gate+db"},
	"サーバー":                  {Host: "サーバー"},
}

var badTargets = map[string]string{
	"192.0.2.010": "write 10", "me@192.0.002.08:22": "write 8", "192.000.010": "octal",
	"": "empty", "me@": "empty", "@db": "no user", "-v": "start with -", "-l@db": "start with -",
	"db:": "port", "db:0": "port", "db:65536": "port", "db:+22": "port", "a:b:c": "no IPv6",
	`a\b@db`: "cannot hold", "[::1": "bracketed", "[::1]22": "bracketed", "a b": "cannot hold", "a;b": "cannot hold", "$(a)": "cannot hold",
	"a%h": "cannot hold", "fe80::1%$x": "cannot hold", "a\xff": "cannot hold", strings.Repeat("a", 256): "at most 255",
}

func TestParseTarget(t *testing.T) {
	for text, want := range goodTargets {
		got, err := Parse(text)
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for text, want := range badTargets {
		_, err := Parse(text)
		assert.ErrorContains(t, err, want, text)
	}
}

func FuzzParseTarget(f *testing.F) {
	for text := range goodTargets {
		f.Add(text)
	}
	for text := range badTargets {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := Parse(text)
		if err != nil {
			return
		}
		again, err := Parse(target.String())
		require.NoError(t, err)
		assert.Equal(t, target, again)
		assert.NotRegexp(t, "^-|[\\s;&|$`'\"\\\\<>(){}*?]", target.String())
	})
}
