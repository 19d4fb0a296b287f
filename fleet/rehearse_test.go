package fleet

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet/internal/rehearsal"
	"github.com/sub/sub/fleet/internal/standin"
)

func TestHostsThatAProgramGivesAreFencedOffWithTheInventory(t *testing.T) {
	written, err := LoadEstate([]string{"sub.toml"}, LoadOptions{Values: map[string]any{
		"collect":   []any{map[string]any{"type": "gen/list", "hosts": []any{"192.0.2.1"}}},
		"provision": map[string]any{"gen": "g"},
	}})
	require.NoError(t, err)
	r := newRehearser(written, Options{Hosts: []Host{{Name: "web1", Address: "192.0.2.2"}}}, RehearseOptions{})
	defer r.close()
	substitutes, err := rehearsal.Substitutes(written.members(), nil)
	require.NoError(t, err)
	require.NoError(t, r.openToday(t.Context(), substitutes))

	var layout standin.Layout
	require.NoError(t, rehearsal.Settings{}.Fence(t.Context(), &layout, r.options.production, nil))
	assert.Equal(t, []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")}, layout.Production)
}

func TestARehearsalRetriesAsTheCommandLineDoes(t *testing.T) {
	for given, used := range map[time.Duration]time.Duration{0: 10 * time.Second, time.Nanosecond: time.Nanosecond, time.Minute: time.Minute} {
		assert.Equal(t, used, RehearseOptions{Retry: given}.retry())
	}
}
