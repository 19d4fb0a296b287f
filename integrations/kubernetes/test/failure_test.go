package test

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
)

// resolve applies a Resolution, and waits for that outcome.
func (s *site) resolve(name string, spec api.ResolutionSpec, outcome string) {
	s.t.Helper()
	s.submit(name, spec)
	s.awaitOutcome(name, outcome)
}

func (s *site) submit(name string, spec api.ResolutionSpec) {
	s.t.Helper()
	s.apply(fmt.Sprintf("{apiVersion: %s, kind: Resolution, metadata: {name: %s}, spec: {fleet: %q, host: %q, step: %q, turn: %d, action: %s}}",
		api.Version, name, spec.Fleet, spec.Host, spec.Step, spec.Turn, spec.Action))
}

func (s *site) awaitOutcome(name, outcome string) {
	s.t.Helper()
	s.kubectl("wait", "resolution", name, "--for", "jsonpath={.status.conditions[0].reason}="+outcome, "--timeout", "90s")
}

func settling(problem api.Problem, action string) api.ResolutionSpec {
	return api.ResolutionSpec{Fleet: "web", Host: problem.Hosts[0], Step: problem.Step, Turn: problem.Turn, Action: action}
}

func TestAFailedOnceStepWaitsForAChangeOrAResolution(t *testing.T) {
	s := newSite(t, 1)
	r := s.startReplica()
	m := manifest{steps: []string{noting("a", "echo no room; false")}}
	s.declare(m)
	first := s.becomes("web", "HostsFailed", hasCounts(api.Counts{Total: 1, Failed: 1})).Problems[0]
	assert.Contains(t, first.Message, "step a exited with status 1")
	assert.Equal(t, "no room", first.Detail)
	assert.Contains(t, first.Hints[0], fmt.Sprintf(`step: "a", turn: %d and action: Retry`, first.Turn))
	s.assertIdle(r)
	assert.Equal(t, 1, strings.Count(s.events(), "Warning HostsFailed step a exited"))

	s.kubectl("delete", "fleet", "web")
	r.awaitLog("no longer leading")
	s.declare(m)
	s.becomes("web", "HostsFailed")
	assert.Equal(t, "a", ran(s.hosts[0]), "the ledger holds the step, and no object")

	s.resolve("done", settling(first, "Done"), "Refused")
	s.resolve("retry", settling(first, "Retry"), "Settled")
	s.becomes("web", "HostsFailed", func(status api.FleetStatus) bool { return status.Problems[0].Turn > first.Turn })
	s.kubectl("delete", "resolution", "retry")
	s.resolve("retry", settling(first, "Retry"), "NothingToSettle")
	r.awaitRounds(2)
	assert.Equal(t, "a a", ran(s.hosts[0]))

	s.declare(manifest{steps: []string{noting("a", "true")}})
	s.becomes("web", "Done")
	assert.Equal(t, "a a a", ran(s.hosts[0]))
}

func TestAFailedRepeatableStepBacksOff(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	s.declare(manifest{steps: []string{noting("a", "date +%s >>times; [ $(wc -l <times) = 5 ]", "repeatable: true")}})
	s.becomes("web", "Done")
	var times [5]int
	_, err := fmt.Sscan(contentOf(s.hosts[0].Path("times")), &times[0], &times[1], &times[2], &times[3], &times[4])
	require.NoError(t, err)
	assert.GreaterOrEqual(t, times[4]-times[0], 12, "the waits are 1, 2, 4 and 8 seconds, less their fractions")
}

func TestAStepIsStoppedAndThenSettled(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	spec := api.ResolutionSpec{Fleet: "web", Host: s.hosts[0].Address, Step: "a", Turn: 99, Action: "Stop"}
	s.resolve("early", spec, "Waiting")
	s.declare(manifest{spec: "interval: 1h", steps: []string{gated, noting("b", "")}})
	s.becomes("web", "Applying", hasCounts(api.Counts{Total: 1, Running: 1}))
	s.awaitOutcome("early", "NothingToSettle")

	spec.Turn = s.slices()[0].Status.Members[0].Turn
	s.resolve("stop", spec, "Settled")
	problem := s.becomes("web", "HostsFailed", hasCounts(api.Counts{Total: 1, Refused: 1})).Problems[0]
	assert.Equal(t, "interrupted", problem.Reason)
	s.resolve("done", settling(problem, "Done"), "Settled")
	s.becomes("web", "Done")
	assert.Equal(t, "a b", ran(s.hosts[0]))

	_, err := s.tryKubectl("", "patch", "resolution", "done", "--type", "merge", "-p", `{"spec": {"turn": 7}}`)
	assert.ErrorContains(t, err, "cannot be changed")
}

func TestAHostThatHangsDelaysNoOtherResolution(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	m := manifest{spec: "interval: 1h", steps: []string{noting("a", "false")}}
	s.declare(m)
	problem := s.becomes("web", "HostsFailed").Problems[0]

	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	m.ssh, m.collect = "timeout: 1h", fmt.Sprintf("{type: gen/list, hosts: [%q]}", silent.Addr())
	s.declare(m)
	awaitCall := func() {
		connection, err := silent.Accept()
		require.NoError(t, err)
		t.Cleanup(func() { _ = connection.Close() })
	}
	awaitCall() // the round's
	s.submit("hangs", api.ResolutionSpec{Fleet: "web", Host: silent.Addr().String(), Step: "a", Turn: 1, Action: "Retry"})
	awaitCall()
	s.resolve("retry", settling(problem, "Retry"), "Settled")
}

func TestABadCanaryStopsTheRollout(t *testing.T) {
	for name, c := range map[string]struct{ step, rollout, message string }{
		"step":   {noting("a", "false"), "{}", "step a exited"},
		"verify": {noting("a", ""), "{verify: true, verify_timeout: 1ms}", "verify did not pass"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 3)
			r := s.startReplica()
			s.declare(manifest{provision: "rollout: " + c.rollout, config: "query: {up: {cmd: test -e ~/up, type: ok}}, test: {serves: host.up}", steps: []string{c.step}})
			halted := hasCounts(api.Counts{Total: 3, Failed: 1, NotStarted: 2})
			assert.Contains(t, s.becomes("web", "HostsFailed", halted).Problems[0].Message, c.message)
			r.awaitRounds(2)
			assert.Equal(t, []string{"a", "", ""}, s.ranEverywhere())
			if name == "step" {
				s.assertIdle(r)
			} else {
				s.touch("up")
				s.becomes("web", "Done")
			}
		})
	}
}

func TestAFilterDoesNotDropABrokenCanary(t *testing.T) {
	s := newSite(t, 3)
	r := s.startReplica()
	s.hosts[2].Stop()
	m := manifest{collect: `{type: fil/ssh, cmd: "! test -e ~/broken"}`, provision: "rollout: {}", steps: []string{noting("a", "touch broken; false")}}
	s.declare(m)
	s.becomes("web", "HostsFailed", hasCounts(api.Counts{Total: 2, NotStarted: 2}))
	assert.Equal(t, []string{"", "", ""}, s.ranEverywhere(), "the host that is down holds the rollout up")

	m.spec = "allow: [dropped]"
	s.declare(m)
	halted := hasCounts(api.Counts{Total: 2, Failed: 1, NotStarted: 1})
	s.becomes("web", "HostsFailed", halted)
	r.awaitRounds(2)
	hostsOf := map[string][]string{}
	for _, warning := range s.becomes("web", "HostsFailed", halted).Warnings {
		hostsOf[warning.Message] = warning.Hosts
	}
	assert.Equal(t, []string{s.hosts[2].Address}, hostsOf["fil/ssh dropped it, so it is neither observed nor changed"])
	assert.Equal(t, []string{"a", "", ""}, s.ranEverywhere())
}
