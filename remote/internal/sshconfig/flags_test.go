package sshconfig

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func flagsOf(t *testing.T, args ...string) Flags {
	t.Helper()
	flags, err := ParseFlags(args...)
	require.NoError(t, err)
	return flags
}

func TestParseFlags(t *testing.T) {
	for given, want := range map[string]string{
		"-l|me|-p2222|-ikey":    "-l|me|-p|2222|-i|key",
		"-A4l|me":               "-o|forwardagent=yes|-o|addressfamily=inet|-l|me",
		"-J|a,me@b:22":          "-o|proxyjump=a,me@b:22",
		"-o|Port 22|-oUser = x": "-p|22|-o|user=x",
		"-o|SetEnv=A=b":         "-o|setenv=A=b",
		"-F|first|-F|second":    "-F|first|-F|first",
	} {
		assert.Equal(t, want, strings.Join(flagsOf(t, strings.Split(given, "|")...).Args(), "|"))
	}
	for given, want := range map[string]string{
		"db": "not an ssh flag", "-": "not an ssh flag", "-t": "not supported", "-At": "not supported", "-l": "needs a value",
		"-p|ssh": "not a number", "-o|Port=ssh": "not a number", "-o|Compression": "Option=value", "-o|=yes": "Option=value", "-J|a,,b": "not a host",
		"-o|-F=x": "Option=value",
	} {
		_, err := ParseFlags(strings.Split(given, "|")...)
		assert.ErrorContains(t, err, want, given)
	}
}

func FuzzParseFlags(f *testing.F) {
	for _, seed := range []string{"-l|me", "-A6p22", "-o|ProxyCommand nc %h %p", "-J|none", "-J|a ", "-o|port=22", "-F|a|-Fb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if flags, err := ParseFlags(strings.Split(line, "|")...); err == nil {
			assert.Equal(t, flags.Args(), flagsOf(t, flags.Args()...).Args())
		}
	})
}
