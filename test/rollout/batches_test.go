package rollout

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
)

func TestBatchSizes(t *testing.T) {
	for name, c := range map[string]struct {
		batches string
		done    int // hosts that have nothing to do
		want    []int
	}{
		"one at a time by default":      {"", 3, []int{1, 1, 1}},
		"the last size repeats":         {"batches = [1, 2]", 0, []int{1, 2, 2, 1}},
		"a share rounds down":           {`batches = [1, "45%"]`, 0, []int{1, 2, 2, 1}},
		"a share is at least one":       {`batches = ["1%", "100%"]`, 0, []int{1, 5}},
		"a share is of those with work": {`batches = ["50%"]`, 2, []int{2, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := inProcess(t, 6)
			s.rollout = c.batches
			s.describe()
			if c.done > 0 {
				s.Statuses(0, "provision", "-f", "plain.toml", "--limit", strings.Join(s.Hosts[:c.done], ","))
				s.Touch("diary")
			}
			require.Equal(t, strings.TrimSpace(strings.Repeat("ok ", c.done)+strings.Repeat("changed ", 6-c.done)), s.Statuses(0, "provision"))
			var sizes []int
			for _, batch := range regexp.MustCompile(`(?:(?:out|step)-\d )+`).FindAllString(s.diary(), -1) {
				sizes = append(sizes, strings.Count(batch, "out"))
			}
			assert.Equal(t, c.want, sizes, s.diary())
		})
	}
}

func TestNothingToDoRunsNoHook(t *testing.T) {
	s, hosts := inProcess(t, 2)
	s.describe()
	s.Statuses(0, "provision")
	logins := hosts[0].Logins()
	assert.Equal(t, "ok ok", s.Statuses(0, "provision"))
	assert.Equal(t, "out-1 step-1 in-1 out-2 step-2 in-2", s.diary())
	assert.Equal(t, logins+1, hosts[0].Logins())
}

func TestAFailedHostKeepsItsMarkAndGoesFirst(t *testing.T) {
	for name, c := range map[string]struct{ trouble, message, first, second string }{
		"before": {"fail-out-2", "out went wrong on 2", "out-2", "out-2 step-2 in-2"},
		"step":   {"fail-step-2", "step went wrong on 2", "out-2 step-2", "out-2 step-2 in-2"},
		"verify": {"sick-2", "test well", "out-2 step-2", "out-2 in-2"},
		"after":  {"fail-in-2", "in went wrong on 2", "out-2 step-2 in-2", "out-2 in-2"},
	} {
		t.Run(name, func(t *testing.T) {
			s, hosts := inProcess(t, 3)
			s.rollout = "verify = true\nverify_timeout = '100ms'"
			s.describe()
			s.Touch(c.trouble)
			first := s.StartJSON("provision", "--limit", s.Hosts[1]+","+s.Hosts[2])
			assert.Equal(t, "failed not-started", first.Statuses(1))
			assert.Contains(t, first.Stdout(), c.message)
			assert.Equal(t, c.first, s.diary())
			assert.True(t, marked(hosts[1]))

			s.awaitDeadMark()
			assert.Equal(t, "not-started failed not-started", s.Statuses(1, "provision"))
			s.awaitDeadMark()
			s.Remove(c.trouble)
			s.Touch("diary")
			assert.Equal(t, "changed changed changed", s.Statuses(0, "provision"))
			assert.Equal(t, c.second+" out-1 step-1 in-1 out-3 step-3 in-3", s.diary())
			assert.False(t, marked(hosts[1]))
		})
	}
}

func TestOneBudgetForEveryKindOfFailure(t *testing.T) {
	s, hosts := inProcess(t, 5)
	s.rollout = "max_failures = 2"
	s.describe()
	hosts[4].Stop()
	s.Touch("fail-out-1", "fail-step-3")
	assert.Equal(t, "failed changed failed not-started unreachable", s.Statuses(1, "provision"))
}

func TestVerifyFailsAHostOrItsBatch(t *testing.T) {
	for verify, want := range map[string]string{
		`true`:       "failed failed changed not-started",
		`["quorum"]`: "failed failed failed not-started",
	} {
		t.Run(verify, func(t *testing.T) {
			s, _ := inProcess(t, 4)
			s.rollout = "batches = [3]\nverify_timeout = '100ms'\nverify = " + verify
			s.describe()
			s.Touch("sick-1", "sick-2")
			assert.Equal(t, want, s.Statuses(1, "provision"))
			assert.Equal(t, strings.Count(want, "changed"), strings.Count(s.diary(), "in-"))
		})
	}
}

func TestVerifyWaitsForGreen(t *testing.T) {
	s, hosts := inProcess(t, 1)
	s.rollout = "verify = true\nverify_timeout = '2m'"
	s.describe()
	s.Touch("sick-1")
	run := s.StartJSON("provision")
	// One login reads, one marks and one runs the step; the rest verify.
	harness.Await(t, "a second try", func() bool { return hosts[0].Logins() >= 5 })
	assert.Equal(t, "out-1 step-1", s.diary())
	s.Remove("sick-1")
	assert.Equal(t, "changed", run.Statuses(0))
}

func TestABadRolloutTouchesNoHost(t *testing.T) {
	for _, line := range []string{"batches = [0]", `batches = ["0%"]`, `batches = ["101%"]`, `verify = ["wel"]`, "max_failures = -1"} {
		t.Run(line, func(t *testing.T) {
			s, hosts := inProcess(t, 1)
			s.rollout = line
			s.describe()
			run := s.StartJSON("provision")
			run.Exits(2)
			assert.Contains(t, run.Stderr(), "sub.toml:")
			assert.Zero(t, hosts[0].Logins())
		})
	}
}
