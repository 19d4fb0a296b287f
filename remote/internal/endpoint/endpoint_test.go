package endpoint

import (
	"context"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/remote/internal/destination"
	"github.com/sub/sub/remote/internal/sshconfig"
)

func endpointOf(t *testing.T, host string, rules Rules, args ...string) Endpoint {
	t.Helper()
	flags, err := sshconfig.ParseFlags(args...)
	require.NoError(t, err)
	settings, err := new(sshconfig.Resolver).Resolve(destination.Target{Host: host}, flags)
	require.NoError(t, err)
	return Of(settings, rules)
}

func TestWhichHostsAreProxied(t *testing.T) {
	for flag, want := range map[string]bool{"-4": false, "-JNONE": false, "-Jgate": true, "-oProxyCommand=nc": true} {
		assert.Equal(t, want, endpointOf(t, "127.0.0.1", Rules{}, flag).Proxied, flag)
	}
}

func TestWhatAJumpHostIsAskedToDial(t *testing.T) {
	limited := Rules{Allow: func(address netip.Addr) bool { return address.IsLoopback() || address.IsUnspecified() }}
	for _, test := range []struct {
		host  string
		rules Rules
		want  string // empty if it is refused
	}{
		{"db", Rules{}, "db:22"},
		{"::ffff:127.0.0.1", limited, "127.0.0.1:22"},
		{"192.0.2.1", limited, ""},
		{"0.0.0.0", limited, ""},
	} {
		var dialled string
		_, err := endpointOf(t, test.host, test.rules).DialFrom(t.Context(), func(_ context.Context, _, address string) (net.Conn, error) {
			dialled = address
			return nil, net.ErrClosed
		})
		assert.Equal(t, test.want, dialled)
		if test.want == "" {
			assert.EqualError(t, err, "the host's address is not among those allowed\n"+test.host)
		}
	}
}
