package remote

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

func TestOnlyALineThatNamesAnAddressExpectsAMachineThere(t *testing.T) {
	key := lab.Key(t, filepath.Join(t.TempDir(), "key")) + "\n"
	dialer, err := NewDialer(Options{
		Confined: true, HostKeys: map[Target]string{{Host: "192.0.2.4"}: key},
		KnownHosts: []byte("192.0.2.1 " + key + "@cert-authority *.example.org,192.0.2.* " + key + "@revoked 192.0.2.3 " + key),
	})
	require.NoError(t, err)
	defer dialer.Close()
	for host, want := range map[string]bool{"192.0.2.1": true, "192.0.2.2": false, "192.0.2.3": false, "192.0.2.4": true, "a.example.org": true, "example.org": false} {
		known, err := dialer.KnowsKeys([]Target{{Host: host}})
		require.NoError(t, err)
		assert.Equal(t, []bool{want}, known, host)
	}
}
