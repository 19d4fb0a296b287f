package sshhop

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/hosterr"
	"github.com/sub/sub/remote/internal/sshconfig"
)

// hopOf resolves a target from flags alone, without ssh or any file.
func hopOf(t *testing.T, name string, args ...string) *Hop {
	t.Helper()
	target, err := destination.Parse(name)
	require.NoError(t, err)
	flags, err := sshconfig.ParseFlags(args...)
	require.NoError(t, err)
	settings, err := new(sshconfig.Resolver).Resolve(target, flags)
	require.NoError(t, err)
	return &Hop{Settings: settings}
}

func TestAFailureNamesOnlyWhatTheHostsNameDoesNotShow(t *testing.T) {
	for want, failure := range map[string]*hosterr.Error{
		"connect to port 22: closed":         hopOf(t, "db").Failed(Connecting, "closed", ""),
		"handshake on port 2222: closed":     hopOf(t, "db", "-p", "2222").Failed(Handshake, "closed", ""),
		"connect: closed\nprinted":           hopOf(t, "db:2222").Failed(Connecting, "closed", "printed"),
		"connect: closed\n192.0.2.1 port 22": hopOf(t, "db", "-o", "HostName=192.0.2.1").Failed(Connecting, "closed", ""),
	} {
		assert.EqualError(t, failure, want)
	}
}

func TestALoginIsNotRepeatedAfterAPassword(t *testing.T) {
	hop := hopOf(t, "ops@db")
	for want, test := range map[string]struct {
		failure *hosterr.Error
		repeat  bool
	}{
		"login as ops was refused: offered no key; the server accepts nothing more":      {hop.LoginRefused(nil, "", nil), true},
		"login as ops was refused: offered key, a password; the server accepts password": {hop.LoginRefused([]string{"key", APassword}, "password", nil), false},
		"login as ops: the server closed the connection; offered key\nbooting":           {hop.LoginCutOff([]string{"key"}, "booting\n"), true},
		"login as ops: too slow; offered a password":                                     {hop.LoginCutShort("too slow", []string{APassword}), false},
		"login as ops: the key id needs a passphrase":                                    {hop.KeyLocked(KeyNeedsPassphrase("id")), false},
	} {
		assert.EqualError(t, test.failure, want)
		assert.Equal(t, test.repeat, hosterr.MayBeBooting(test.failure), want)
	}
}
