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
	machine := func(target remote.Target) string { return strings.Replace(target.Host, "alias", "192.0.2.1", 1) }
	for name, c := range map[string]struct {
		own, outer, merged string
		names              map[string]string
	}{
		"it lacks the host":  {"a=192.0.2.1", "b=192.0.2.2", "a=192.0.2.1 b=192.0.2.2", map[string]string{"b": "b"}},
		"as another account": {"a=root@192.0.2.1", "a=deploy@192.0.2.1", "a=root@192.0.2.1", map[string]string{"a": "a"}},
		"under another name": {"a=192.0.2.1", "b=192.0.2.1", "a=192.0.2.1", map[string]string{"a": "b"}},
		"at another address": {"a=192.0.2.1", "a=192.0.2.2", "a=192.0.2.2", map[string]string{"a": "a"}},
		"under an alias":     {"a=192.0.2.1", "b=alias", "a=192.0.2.1", map[string]string{"a": "b"}},
		"by its own alias":   {"a=alias", "b=192.0.2.1", "a=alias", map[string]string{"a": "b"}},
		"the address wins":   {"a=192.0.2.1", "b=alias c=192.0.2.1", "a=192.0.2.1 b=alias", map[string]string{"a": "c", "b": "b"}},
		"the name wins":      {"a=192.0.2.1", "b=192.0.2.1 a=192.0.2.1", "a=192.0.2.1 b=192.0.2.1", map[string]string{"a": "a", "b": "b"}},
	} {
		outer := NewRoster()
		assert.Equal(t, hosts(c.merged), outer.Merge(Listing{hosts(c.own), machine}, Listing{hosts(c.outer), machine}, false), name)
		assert.Equal(t, c.names, outer.Names, name)
	}
}
