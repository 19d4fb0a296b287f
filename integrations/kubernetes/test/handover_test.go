package test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
)

func TestAnotherReplicaCarriesOn(t *testing.T) {
	t.Parallel()
	// After SIGTERM, a Lease that was not released would outlast the test.
	for signal, lease := range map[syscall.Signal]string{syscall.SIGKILL: "6s", syscall.SIGTERM: "1h"} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t, 2)
			first := s.startReplica("--lease-duration", lease)
			s.declare(manifest{spec: "interval: 1h", provision: "rollout: {}", steps: []string{gated, noting("b", "")}})
			s.awaitRan(s.hosts[0], "a")
			second := s.startReplica()
			first.signal(signal)
			assert.Equal(t, signal == syscall.SIGTERM, first.Wait() == nil, "only SIGTERM ends it with status 0")
			second.awaitLog("waiting: ")
			assert.Equal(t, []string{"a", ""}, s.ranEverywhere())
			s.touch("go")
			s.becomes("web", "Done")
			assert.Equal(t, []string{"a a-end b", "a a-end b"}, s.ranEverywhere())
		})
	}
}

func TestAReplicaThatWakesStartsNothing(t *testing.T) {
	s := newSite(t, 1)
	frozen := s.startReplica("--lease-duration", "6s")
	m := manifest{ssh: "timeout: 1h", steps: []string{gated, noting("withdrawn", "", "repeatable: true")}}
	s.declare(m)
	s.awaitRan(s.hosts[0], "a")
	frozen.signal(syscall.SIGSTOP)
	s.startReplica()
	m.steps = m.steps[:1]
	s.declare(m)
	s.becomes("web", "Applying", hasCounts(api.Counts{Total: 1, Running: 1}))
	s.touch("go")
	s.awaitRan(s.hosts[0], "a a-end")
	frozen.signal(syscall.SIGCONT) // its turn on the host is still alive, so only its own check can stop it
	frozen.awaitLog("no longer leading")
	s.becomes("web", "Done")
	assert.Equal(t, "a a-end", ran(s.hosts[0]))
}

func TestAHostRefusesAnEarlierRevision(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	version := func(name string, number int) manifest {
		return manifest{name: name, steps: []string{fmt.Sprintf("{name: app, cmd: echo %d >>ran, repeatable: true}", number)}}
	}
	s.declare(version("stale", 1))
	earlier := s.becomes("stale", "Done").Revision
	s.declare(version("web", 1))
	s.becomes("web", "Done")
	s.declare(version("web", 2))
	require.True(t, s.becomes("web", "Done").Revision.Time.After(earlier.Time.Time))
	assert.Equal(t, "ahead", s.becomes("stale", "HostsFailed").Problems[0].Reason)

	s.kubectl("delete", "fleet", "stale")
	s.declare(version("web", 1))
	s.becomes("web", "Done")
	assert.Equal(t, "1 2 1", ran(s.hosts[0]), "to revert the spec is a later revision")
}
