package remote

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestAMachineIsToldByWhatItsProxyIsGiven(t *testing.T) {
	lab.Need(t, "ssh")
	for proxy, same := range map[string]bool{"ProxyCommand false %n": false, "ProxyJump %n.example.org": false, "ProxyCommand false %r %h": true, "ProxyCommand false %%n": true} {
		config := lab.Write(t, filepath.Join(t.TempDir(), "config"), "HostName 192.0.2.1\n"+proxy)
		flags, err := ParseFlags("-F", config)
		require.NoError(t, err)
		dialer, err := NewDialer(Options{Flags: flags})
		require.NoError(t, err)
		assert.Equal(t, same, dialer.Machine(Target{User: "ann", Host: "a"}) == dialer.Machine(Target{User: "bo", Host: "b"}), proxy)
	}
}
