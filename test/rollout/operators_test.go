package rollout

import (
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const allThree = "out-1 step-1 in-1 out-2 step-2 in-2 out-3 step-3 in-3"

func TestTheNextRunFinishesAKilledOne(t *testing.T) {
	for moment, want := range map[string]string{
		"out-1":  "out-1 out-1 step-1 in-1 out-2 step-2 in-2",
		"step-1": "out-1 step-1 out-1 in-1 out-2 step-2 in-2",
		"in-1":   "out-1 step-1 in-1 out-1 in-1 out-2 step-2 in-2",
	} {
		t.Run(moment, func(t *testing.T) {
			s, _ := builtIn(t, 2)
			s.write()
			s.set("hold-" + moment)
			killed := s.start("provision")
			s.await(moment)
			killed.signal(os.Kill)
			require.Error(t, killed.Wait())

			next := s.start("provision")
			if moment == "step-1" {
				next.await("waiting")
			}
			s.clear("hold-" + moment)
			assert.Equal(t, "changed changed", next.finish(0))
			assert.Equal(t, want, s.diary())
		})
	}
}

func TestOperatorsWhoStartTogetherDrainOneHostAtATime(t *testing.T) {
	s, _ := builtIn(t, 3)
	s.write()
	operators := []*operator{s.start("provision"), s.start("provision"), s.start("provision")}
	finished := 0
	for _, each := range operators {
		if statuses := each.statuses(); each.ProcessState.Success() {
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
			s, _ := builtIn(t, 3)
			s.rollout = "max_failures = 9"
			s.write()
			s.set("hold-" + moment)
			first := s.start("provision")
			s.await(moment)
			assert.Equal(t, "refused:busy not-started not-started", s.run(1, "provision"))
			assert.Equal(t, "refused:busy", s.run(1, "provision", "-f", "plain.toml", "--limit", s.hosts[0]))
			s.clear("hold-" + moment)
			assert.Equal(t, "changed changed changed", first.finish(0))
			assert.Equal(t, allThree, s.diary())
		})
	}
}

func TestAPlainRunLeavesADeadMarkForTheNextRollout(t *testing.T) {
	s, hosts := builtIn(t, 1)
	s.write()
	s.set("fail-out-1")
	s.run(1, "provision")
	s.awaitDeadMark()
	assert.Equal(t, "changed", s.run(0, "provision", "-f", "plain.toml"))
	assert.True(t, marked(hosts[0]))
	assert.Equal(t, "pending", s.run(3, "plan", "--exit-code"))
}

func TestAMarkOutlastsTheTimeoutWhileItsOperatorLives(t *testing.T) {
	s, _ := builtIn(t, 1)
	s.ssh = "timeout = '4s'"
	s.write()
	s.set("hold-out-1")
	first := s.start("provision")
	s.await("out-1")
	time.Sleep(6 * time.Second)
	assert.Equal(t, "refused:busy", s.run(1, "plan"))
	s.clear("hold-out-1")
	first.finish(0)
}

// To a host, a stopped operator is a half-open connection.
func TestASilentOperatorLosesTheHost(t *testing.T) {
	for name, c := range map[string]struct{ moment, trouble, second, want string }{
		"and runs no step on it undrained": {"out-1", "", "changed changed", "out-1 out-1 step-1 in-1 out-2 step-2 in-2"},
		"and does not put back a bad one":  {"step-1", "fail-out-1", "failed not-started", "out-1 step-1 out-1"},
	} {
		t.Run(name, func(t *testing.T) {
			s, hosts := builtIn(t, 2)
			s.ssh = "timeout = '4s'"
			s.write()
			s.set("hold-" + c.moment)
			silent := s.start("provision")
			s.await(c.moment)
			silent.signal(syscall.SIGSTOP)
			s.awaitDeadMark()
			s.clear("hold-" + c.moment)
			if c.trouble != "" {
				s.set(c.trouble)
			}
			assert.Equal(t, c.second, s.start("provision").statuses())
			s.awaitDeadMark()

			silent.signal(syscall.SIGCONT)
			assert.Equal(t, "refused:busy not-started", silent.finish(1))
			assert.Equal(t, c.want, s.diary())
			assert.Equal(t, c.trouble != "", marked(hosts[0]))
		})
	}
}

func TestALostMarkIsRenewedBeforeTheNextHook(t *testing.T) {
	s, hosts := builtIn(t, 1)
	s.rollout = "verify = true\nverify_timeout = '2m'"
	s.write()
	s.set("sick-1", "hold-in-1")
	run := s.start("provision")
	run.await("verifying")
	hosts[0].Cut()
	s.awaitDeadMark()
	s.clear("sick-1")
	s.await("in-1")
	assert.Equal(t, "refused:busy", s.run(1, "plan"))
	s.clear("hold-in-1")
	assert.Equal(t, "changed", run.finish(0))
}

func TestACutConnectionIsMadeAgain(t *testing.T) {
	for _, moment := range []string{"out-1", "step-1", "in-1"} {
		t.Run(moment, func(t *testing.T) {
			s, hosts := builtIn(t, 3)
			s.write()
			s.set("hold-" + moment)
			run := s.start("provision")
			s.await(moment)
			hosts[0].Cut()
			s.clear("hold-" + moment)
			assert.Equal(t, "changed changed changed", run.finish(0))
			assert.Equal(t, allThree, s.diary())
			assert.False(t, marked(hosts[0]))
		})
	}
}

func TestCtrlCFinishesWhatIsRunningAndStartsNothing(t *testing.T) {
	for moment, want := range map[string]string{"out-1": "pending", "step-1": "pending", "in-1": "changed"} {
		t.Run(moment, func(t *testing.T) {
			s, hosts := builtIn(t, 2)
			s.write()
			s.set("hold-" + moment)
			run := s.start("provision")
			s.await(moment)
			run.signal(os.Interrupt)
			run.await("interrupted")
			assert.Equal(t, "refused:busy pending", s.run(1, "plan"))
			s.clear("hold-" + moment)
			assert.Equal(t, want+" not-started", run.finish(130))
			assert.True(t, strings.HasSuffix(s.diary(), moment), s.diary())
			assert.Equal(t, want == "pending", marked(hosts[0]))
		})
	}
}

func TestASecondCtrlCLeavesTheStepRunning(t *testing.T) {
	s, hosts := builtIn(t, 2)
	s.write()
	s.set("hold-step-1")
	run := s.start("provision")
	s.await("step-1")
	run.signal(os.Interrupt)
	run.await("interrupted")
	run.signal(os.Interrupt)
	assert.Equal(t, "running not-started", run.finish(130))
	assert.True(t, marked(hosts[0]))
	s.clear("hold-step-1")
	s.awaitDeadMark()
	s.run(0, "provision")
	assert.Equal(t, "out-1 step-1 out-1 in-1 out-2 step-2 in-2", s.diary())
}
