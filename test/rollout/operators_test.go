package rollout

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/test/internal/harness"
)

const allThree = "out-1 step-1 in-1 out-2 step-2 in-2 out-3 step-3 in-3"

func TestTheNextRunFinishesAKilledOne(t *testing.T) {
	for moment, want := range map[string]string{
		"out-1":  "out-1 out-1 step-1 in-1 out-2 step-2 in-2",
		"step-1": "out-1 step-1 out-1 in-1 out-2 step-2 in-2",
		"in-1":   "out-1 step-1 in-1 out-1 in-1 out-2 step-2 in-2",
	} {
		t.Run(moment, func(t *testing.T) {
			s, _ := inProcess(t, 2)
			s.describe()
			s.Touch("hold-" + moment)
			killed := s.StartJSON("provision")
			s.AwaitText("diary", moment)
			killed.Kill()

			next := s.StartJSON("provision")
			if moment == "step-1" {
				next.AwaitStderr("waiting")
			}
			s.Remove("hold-" + moment)
			assert.Equal(t, "changed changed", next.Statuses(0))
			assert.Equal(t, want, s.diary())
		})
	}
}

func TestOperatorsWhoStartTogetherDrainOneHostAtATime(t *testing.T) {
	s, _ := inProcess(t, 3)
	s.describe()
	operators := []*harness.Run{s.StartJSON("provision"), s.StartJSON("provision"), s.StartJSON("provision")}
	finished := 0
	for _, each := range operators {
		if statuses := each.Report().Statuses(); each.Wait().Success() {
			finished++
		} else {
			assert.Contains(t, statuses, "refused:busy")
		}
	}
	assert.Positive(t, finished)
	assert.Equal(t, allThree, s.diary())
}

func TestALiveMarkTurnsOthersAway(t *testing.T) {
	for _, moment := range []string{"out-1", "step-1", "in-1"} {
		t.Run(moment, func(t *testing.T) {
			s, _ := inProcess(t, 3)
			s.rollout = "max_failures = 9"
			s.describe()
			s.Touch("hold-" + moment)
			first := s.StartJSON("provision")
			s.AwaitText("diary", moment)
			assert.Equal(t, "refused:busy not-started not-started", s.Statuses(1, "provision"))
			assert.Equal(t, "refused:busy", s.Statuses(1, "provision", "-f", "plain.toml", "--limit", s.Hosts[0]))
			s.Remove("hold-" + moment)
			assert.Equal(t, "changed changed changed", first.Statuses(0))
			assert.Equal(t, allThree, s.diary())
		})
	}
}

func TestABusyHostHasNotFailedWhileItsStepIsRetried(t *testing.T) {
	s, hosts := inProcess(t, 1)
	s.step = "retries = 1\nretry_delay = '1h'"
	s.describe()
	s.Touch("fail-step-1")
	s.StartJSON("provision")
	hosts[0].AwaitText(".sub/turns/2", "end change failed")
	assert.Equal(t, "refused:busy", s.Statuses(1, "provision", "-f", "plain.toml"))
}

func TestAKilledOnceStepOnABusyHostIsNotCalledSafeToRepeat(t *testing.T) {
	s, hosts := inProcess(t, 1)
	s.describe()
	s.Touch("hold-step-1")
	s.StartJSON("provision")
	s.AwaitText("diary", "step-1")
	hosts[0].Write(".sub/turns/2", hosts[0].Read(".sub/turns/2")+"killed change 137\n") // as just before the turn is closed
	assert.Equal(t, "refused:busy", s.Statuses(1, "provision", "-f", "plain.toml"))
	s.Remove("hold-step-1")
}

func TestAPlainRunLeavesADeadMarkForTheNextRollout(t *testing.T) {
	s, hosts := inProcess(t, 1)
	s.describe()
	s.Touch("fail-out-1")
	s.Statuses(1, "provision")
	s.awaitDeadMark()
	assert.Equal(t, "changed", s.Statuses(0, "provision", "-f", "plain.toml"))
	assert.True(t, marked(hosts[0]))
	assert.Equal(t, "pending", s.Statuses(3, "plan", "--exit-code"))
}

func TestAMarkOutlastsTheTimeoutWhileItsOperatorLives(t *testing.T) {
	s, _ := inProcess(t, 1)
	s.SSH = "timeout = '4s'"
	s.describe()
	s.Touch("hold-out-1")
	first := s.StartJSON("provision")
	s.AwaitText("diary", "out-1")
	time.Sleep(6 * time.Second)
	assert.Equal(t, "refused:busy", s.Statuses(1, "plan"))
	s.Remove("hold-out-1")
	first.Statuses(0)
}

// To a host, a stopped operator is a half-open connection.
func TestASilentOperatorLosesTheHost(t *testing.T) {
	for name, c := range map[string]struct{ moment, trouble, second, want string }{
		"and runs no step on it undrained": {"out-1", "", "changed changed", "out-1 out-1 step-1 in-1 out-2 step-2 in-2"},
		"and does not put back a bad one":  {"step-1", "fail-out-1", "failed not-started", "out-1 step-1 out-1"},
	} {
		t.Run(name, func(t *testing.T) {
			s, hosts := inProcess(t, 2)
			s.SSH = "timeout = '4s'"
			s.describe()
			s.Touch("hold-" + c.moment)
			silent := s.StartJSON("provision")
			s.AwaitText("diary", c.moment)
			silent.Signal(syscall.SIGSTOP)
			s.awaitDeadMark()
			s.Remove("hold-" + c.moment)
			if c.trouble != "" {
				s.Touch(c.trouble)
			}
			assert.Equal(t, c.second, s.StartJSON("provision").Report().Statuses())
			s.awaitDeadMark()

			silent.Signal(syscall.SIGCONT)
			assert.Equal(t, "refused:busy not-started", silent.Statuses(1))
			assert.Equal(t, c.want, s.diary())
			assert.Equal(t, c.trouble != "", marked(hosts[0]))
		})
	}
}

func TestALostMarkIsRenewedBeforeTheNextHook(t *testing.T) {
	s, hosts := inProcess(t, 1)
	s.rollout = "verify = true\nverify_timeout = '2m'"
	s.describe()
	s.Touch("sick-1", "hold-in-1")
	run := s.StartJSON("provision")
	run.AwaitStderr("verifying")
	hosts[0].Cut()
	s.awaitDeadMark()
	s.Remove("sick-1")
	s.AwaitText("diary", "in-1")
	assert.Equal(t, "refused:busy", s.Statuses(1, "plan"))
	s.Remove("hold-in-1")
	assert.Equal(t, "changed", run.Statuses(0))
}

func TestACutConnectionIsMadeAgain(t *testing.T) {
	for _, moment := range []string{"out-1", "step-1", "in-1"} {
		t.Run(moment, func(t *testing.T) {
			s, hosts := inProcess(t, 3)
			s.describe()
			s.Touch("hold-" + moment)
			run := s.StartJSON("provision")
			s.AwaitText("diary", moment)
			hosts[0].Cut()
			s.Remove("hold-" + moment)
			assert.Equal(t, "changed changed changed", run.Statuses(0))
			assert.Equal(t, allThree, s.diary())
			assert.False(t, marked(hosts[0]))
		})
	}
}

func TestCtrlCFinishesWhatIsRunningAndStartsNothing(t *testing.T) {
	for moment, want := range map[string]string{"out-1": "pending", "step-1": "pending", "in-1": "changed"} {
		t.Run(moment, func(t *testing.T) {
			s, hosts := inProcess(t, 2)
			s.describe()
			s.Touch("hold-" + moment)
			run := s.StartJSON("provision")
			s.AwaitText("diary", moment)
			run.Signal(os.Interrupt)
			run.AwaitStderr("interrupted")
			assert.Equal(t, "refused:busy pending", s.Statuses(1, "plan"))
			s.Remove("hold-" + moment)
			assert.Equal(t, want+" not-started", run.Statuses(130))
			assert.True(t, strings.HasSuffix(s.diary(), moment), s.diary())
			assert.Equal(t, want == "pending", marked(hosts[0]))
		})
	}
}

func TestASecondCtrlCLeavesTheStepRunning(t *testing.T) {
	s, hosts := inProcess(t, 2)
	s.describe()
	s.Touch("hold-step-1")
	run := s.StartJSON("provision")
	s.AwaitText("diary", "step-1")
	run.Signal(os.Interrupt)
	run.AwaitStderr("interrupted")
	run.Signal(os.Interrupt)
	assert.Equal(t, "running not-started", run.Statuses(130))
	assert.True(t, marked(hosts[0]))
	s.Remove("hold-step-1")
	s.awaitDeadMark()
	s.Statuses(0, "provision")
	assert.Equal(t, "out-1 step-1 out-1 in-1 out-2 step-2 in-2", s.diary())
}
