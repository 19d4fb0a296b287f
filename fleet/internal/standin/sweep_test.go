package standin

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhichRehearsalsAreOver(t *testing.T) {
	ended := exec.CommandContext(t.Context(), "true")
	require.NoError(t, ended.Run())
	own, longAgo := newRunID(), time.Now().Add(-time.Hour)
	killed, elsewhere := runID{own.machine, ended.Process.Pid, own.began}, runID{"0000abcd", own.process, longAgo}
	for name, each := range map[string]struct {
		id           runID
		all, running []string
		over         bool
	}{
		"running here":       {id: own},
		"killed here":        {id: killed, over: true},
		"kept":               {id: killed, all: []string{killed.keptMark()}},
		"running elsewhere":  {id: elsewhere, running: []string{elsewhere.holder(0)}},
		"starting elsewhere": {id: runID{"0000abcd", 1, time.Now()}},
		"killed elsewhere":   {id: elsewhere, running: []string{elsewhere.standIn("web1")}, over: true},
	} {
		parsed, ok := parseRunID(each.id.standIn("web1"))
		require.True(t, ok)
		assert.Equal(t, each.over, parsed.abandoned(each.all, func() ([]string, error) { return each.running, nil }), name)
	}
}

func TestNoNameBreaksALineOfTheHostsFile(t *testing.T) {
	site := NewSite(Layout{Hosts: []Host{{Name: "ann@web1:2222", Aliases: []string{"ann@web1:2222", "web1"}}, {Name: "::1", Aliases: []string{"::1"}}}, Unresolved: []string{"db"}})
	site.assignAddresses(subnet(0).Addr())
	assert.Equal(t, "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n198.18.0.2\tann-web1-2222 web1\n198.18.0.3\t1\n198.19.255.254\tdb\n", site.hostsFile(site.places[0]))
}
