package joint

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/remote"
)

func TestARequiredFileKnowsAHostByNameOrAddress(t *testing.T) {
	hosts := func(text string) (hosts []inventory.Host) {
		for entry := range strings.FieldsSeq(text) {
			name, address, _ := strings.Cut(entry, "=")
			target, err := remote.ParseTarget(address)
			require.NoError(t, err)
			hosts = append(hosts, inventory.Host{Name: name, Target: target})
		}
		return hosts
	}
	for name, c := range map[string]struct {
		own, outer, merged string
		names              map[string]string
	}{
		"it lacks the host":  {"a=192.0.2.1", "b=192.0.2.2", "a=192.0.2.1 b=192.0.2.2", map[string]string{"b": "b"}},
		"as another account": {"a=root@192.0.2.1", "a=deploy@192.0.2.1", "a=root@192.0.2.1", map[string]string{"a": "a"}},
		"under another name": {"a=192.0.2.1", "b=192.0.2.1", "a=192.0.2.1", map[string]string{"a": "b"}},
		"at another address": {"a=192.0.2.1", "a=192.0.2.2", "a=192.0.2.2", map[string]string{"a": "a"}},
		"the name wins":      {"a=192.0.2.1", "b=192.0.2.1 a=192.0.2.1", "a=192.0.2.1 b=192.0.2.1", map[string]string{"a": "a", "b": "b"}},
	} {
		outer := NewRoster()
		assert.Equal(t, hosts(c.merged), outer.Merge(hosts(c.own), hosts(c.outer)), name)
		assert.Equal(t, c.names, outer.Names, name)
	}
}
