package remote

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/sshconfig"
)

func TestNoJumpHostInAnyLetterCase(t *testing.T) {
	dialer, err := NewDialer(Options{Confined: true, Flags: flagsOf(t, "-J", "NONE")})
	require.NoError(t, err)
	defer dialer.Close()
	route, err := dialer.route(Target{Host: "127.0.0.1"})
	require.NoError(t, err)
	require.Len(t, route, 1)
	assert.False(t, route[0].endpoint(nil).Proxied)
}

// FuzzRoute makes no connection: without ssh, a route comes from the flags alone.
func FuzzRoute(f *testing.F) {
	f.Add("-J", "a,b", "web")
	f.Add("-o", "ProxyJump=%h", "none")
	f.Add("-o", `UserKnownHostsFile=""`, "[::1]:22")
	f.Fuzz(func(t *testing.T, flag, value, host string) {
		flags, err := ParseFlags(flag, value)
		if err != nil {
			return
		}
		dialer := &Dialer{shared: &shared{resolver: new(sshconfig.Resolver)}, flags: flags.parsed}
		if route, err := dialer.route(Target{Host: host}); err == nil {
			assert.Equal(t, host, route[len(route)-1].Target.Host)
		}
	})
}
