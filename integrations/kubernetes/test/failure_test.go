package test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/lab"
)

// resolve applies a Resolution, and waits for that outcome.
func (s *site) resolve(name string, spec api.ResolutionSpec, outcome string) {
	s.t.Helper()
	s.submit(name, spec)
	s.awaitOutcome(name, outcome)
}

func (s *site) submit(name string, spec api.ResolutionSpec) {
	s.t.Helper()
	require.NoError(s.t, s.client.Create(s.t.Context(), &api.Resolution{ObjectMeta: s.meta(name), Spec: spec}))
}

func (s *site) awaitOutcome(name, outcome string) {
	s.t.Helper()
	s.kubectl("wait", "resolution", name, "--for", "jsonpath={.status.conditions[0].reason}="+outcome, "--timeout", "90s")
}

func settling(problem api.Problem, action string) api.ResolutionSpec {
	return api.ResolutionSpec{Fleet: "web", Host: problem.Hosts[0], Step: problem.Step, Turn: problem.Turn, Attempt: problem.Attempt, Action: action}
}

func TestAFailedOnceStepWaitsForAChangeOrAResolution(t *testing.T) {
	s := newSite(t, 1)
	r := s.startReplica()
	m := manifest{steps: []string{noting("a", "echo no room; false")}}
	s.declare(m)
	first := s.becomes("web", "HostsFailed", hasCounts(api.Counts{Total: 1, Failed: 1})).Problems[0]
	assert.Contains(t, first.Message, "step a exited with status 1")
	assert.Equal(t, "no room", first.Detail)
	assert.Contains(t, first.Hints[0], fmt.Sprintf(`step: "a", turn: %d, attempt: %q and action: Retry`, first.Turn, first.Attempt))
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
	t.Parallel()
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

func TestARepeatableStepThatIsKilledOrNeverSatisfiedBacksOff(t *testing.T) {
	t.Parallel()
	for message, step := range map[string]string{
		"was interrupted":         noting("r", "kill -KILL $$", "repeatable: true"),
		"its effect did not last": noting("r", "", "repeatable: true", "probe: 'false'"),
	} {
		t.Run(message, func(t *testing.T) {
			s := newSite(t, 1)
			s.startReplica()
			s.declare(manifest{spec: "interval: 1h", steps: []string{step}})
			problem := s.becomes("web", "HostsFailed").Problems[0]
			assert.Contains(t, problem.Message, message)
			assert.Contains(t, problem.Hints[0], "less and less often")
			s.declare(manifest{spec: "interval: 2h", steps: []string{step}})
			s.becomes("web", "HostsFailed")
			assert.Equal(t, "r", ran(s.hosts[0]))
			s.resolve("now", settling(problem, "Retry"), "Settled")
			s.awaitRan(s.hosts[0], "r r")
		})
	}
}

func TestAStepThatIsAlwaysDueIsAProblem(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	s.declare(manifest{config: "query: {runs: cat ~/ran 2>/dev/null | wc -l}", steps: []string{noting("r", "", "repeatable: true", "let: {runs: host.runs}")}})
	problem := s.becomes("web", "Applying", func(status api.FleetStatus) bool { return status.Problems != nil }).Problems[0]
	assert.Contains(t, problem.Message, "step r is due again right after it ran")
}

func TestAnOldResolutionSettlesNothingOnARebuiltHost(t *testing.T) {
	s := newSite(t, 1)
	s.startReplica()
	s.declare(manifest{steps: []string{noting("m", "kill -KILL $$")}})
	first := s.becomes("web", "HostsFailed").Problems[0]
	byTurn, byID := settling(first, "Done"), settling(first, "Done")
	byTurn.Attempt, byID.Turn = "", 0
	s.resolve("by-turn", byTurn, "Settled")
	s.becomes("web", "Done")

	time.Sleep(time.Second) // a ledger has whole seconds
	require.NoError(t, os.Rename(s.hosts[0].Path(".sub"), s.hosts[0].Path("old")))
	again := s.becomes("web", "HostsFailed", func(status api.FleetStatus) bool { return status.Problems[0].Reason == "interrupted" }).Problems[0]
	require.Equal(t, first.Turn, again.Turn)
	s.kubectl("delete", "resolution", "by-turn")
	s.kubectl("annotate", "fleet", "web", api.Group+"/resolutions-") // as kubectl replace does
	s.resolve("by-turn", byTurn, "NothingToSettle")
	s.resolve("by-id", byID, "NothingToSettle")
	assert.Contains(t, s.kubectl("get", "resolution", "by-turn", "-o", "wide"), "another attempt, "+again.Attempt)
	assert.NoFileExists(t, s.hosts[0].Path(".sub/locks/m"))
	s.resolve("new", settling(again, "Done"), "Settled")
}

func TestOneResolutionSettlesEveryHostThatIsStuckOnAStep(t *testing.T) {
	s := newSite(t, 3)
	r := s.startReplica()
	lab.Write(t, s.hosts[2].Path("cured"), "")
	s.declare(manifest{steps: []string{noting("a", "test -e cured")}})
	problem := s.becomes("web", "HostsFailed", hasCounts(api.Counts{Total: 3, OK: 1, Failed: 2})).Problems[0]
	assert.Contains(t, problem.Hints[1], fmt.Sprintf(`host: "*" and before: %q`, problem.Began.UTC().Format(time.RFC3339)))

	every := api.ResolutionSpec{Fleet: "web", Host: api.EveryHost, Step: "a", Action: "Retry", Before: problem.Began}
	lab.Write(t, s.hosts[0].Path("cured"), "")
	time.Sleep(time.Second) // a ledger has whole seconds
	s.resolve("all", every, "Settled")
	s.becomes("web", "HostsFailed", hasCounts(api.Counts{Total: 3, OK: 2, Failed: 1}), func(status api.FleetStatus) bool { return status.Problems[0].Turn > problem.Turn })
	s.resolve("again", every, "NothingToSettle")
	r.awaitRounds(2)
	assert.Equal(t, []string{"a a", "a a", "a"}, s.ranEverywhere())

	for _, wrong := range []api.ResolutionSpec{{Host: api.EveryHost, Turn: 1}, {Host: "one"}} {
		wrong.Fleet, wrong.Step, wrong.Action = "web", "a", "Done"
		assert.ErrorContains(t, s.client.Create(t.Context(), &api.Resolution{ObjectMeta: s.meta("wrong"), Spec: wrong}), "give one host with its attempt")
	}
}
