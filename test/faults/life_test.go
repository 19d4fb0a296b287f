package faults

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/provision"
	"github.com/sub/sub/test/internal/harness"
)

var slow = once("a", gate)

func TestOutputGoesOnAcrossAReconnect(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		o := h.operator(once("a", "echo before\n"+gate+"seq 300000"), b)
		o.Follow = true
		o.start(build).awaitText(&o.output, "before\n")
		h.server.Cut()
		o.awaitText(&o.notices, "waiting: this run has been running step a")
		h.Touch("go")
		o.expect("changed: a=ran b=ran")
		assert.Equal(t, "a b", h.journal())
		assert.Equal(t, "<a><b>", o.events.String())
		assert.Equal(t, len(h.Read("ledger/logs/a.log")), o.output.Len())
		assert.True(t, strings.HasSuffix(o.output.String(), "\n299999\n300000\n"))
	})
}

func TestAHostThatStaysAwayIsNotBlamed(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		o := h.operator(slow, b)
		o.Reconnect = 100 * time.Millisecond
		o.start(build).awaitText(&o.events, "<a")
		h.server.Stop()
		assert.ErrorContains(t, o.expect("unreachable: a=running b=pending").Err, "the host records how it ends")
		h.Touch("go")
		harness.Await(h.t, "the turn to close", func() bool { return strings.HasSuffix(h.Read("ledger/turns/1"), "end a ok\nclosed\n") })
		assert.Equal(t, "a", h.journal())
	})
}

func TestTheFirstCtrlCWaitsAndStartsNothing(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		o := h.run(build, slow, b)
		h.awaitJournal("a")
		close(o.stop)
		h.server.Cut() // even for a host that has to be found again
		o.awaitText(&o.notices, "waiting")
		h.Touch("go")
		o.expect("pending: a=ran b=pending")
		assert.Equal(t, "a", h.journal())
		assert.False(t, h.Has("ledger/turns/2"))
	})
}

func TestTheSecondCtrlCLeavesAStepToAttachTo(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		first := h.run(build, slow, b)
		h.awaitJournal("a")
		close(first.stop)
		first.leave()
		first.expect("running: a=running b=pending")

		assert.Contains(t, h.run(resolve(provision.Retry)).expect("running:").Note, "nothing to settle")
		second := h.run(build, slow, b)
		second.awaitText(&second.notices, "waiting: ann has been running step a since")
		h.Touch("go")
		second.expect("changed: a=done b=ran")
		assert.Equal(t, "a b", h.journal())
	})
}

func TestAFailureIsSharedByThoseWhoWaited(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		broken := once("a", gate+"echo why; exit 3")
		first := h.run(build, broken, b)
		h.awaitJournal("a")
		second := h.run(build, broken, b)
		second.awaitText(&second.notices, "waiting")
		h.Touch("go")
		assert.ErrorContains(t, first.expect("failed: a=failed b=pending").Err, "status 3\nwhy")
		assert.ErrorContains(t, second.expect("failed: a=failed b=pending").Err, "in the run of ann, step a exited with status 3\nwhy")
		assert.Equal(t, "a", h.journal())

		h.run(build, broken, b).expect("failed: a=failed b=pending")
		assert.Equal(t, "a a", h.journal(), "a later run tries again")
	})
}

func TestRacersRunEachStepOnce(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		var racers []*operator
		for range 6 {
			racers = append(racers, h.run(build, a, b))
		}
		for _, racer := range racers {
			assert.NoError(t, racer.wait().Err)
		}
		assert.Equal(t, "a b", h.journal())
	})
}

func TestHowAStepEnds(t *testing.T) {
	const failed, unknown = "failed: a=failed", "refused interrupted: a=interrupted"
	eachShell(t, func(t *testing.T, sh shell) {
		for script, want := range map[string]string{
			"exit 1": failed, "exit 255": failed, "kill -USR1 $$": failed, "false | true": failed,
			"kill -HUP $$": unknown, "kill -INT $$": unknown, "kill -TERM 0": unknown, "kill -KILL 0": unknown,
			"exit 130": unknown, "kill -KILL $PPID": unknown,
		} {
			t.Run(script, func(t *testing.T) {
				h, step := newHost(t, sh), once("a", "echo last words\n"+script)
				step.Retries = 1
				assert.ErrorContains(t, h.run(build, step).expect(want).Err, "last words")
				assert.Equal(t, map[string]string{failed: "a a", unknown: "a"}[want], h.journal(), "only a failure is retried")
			})
		}
	})
}

func TestRetriesAreCountedAcrossAReconnect(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		step := once("a", gate+"exit 1")
		step.Retries = 2
		o := h.operator(step)
		o.Events = func(event provision.Event) {
			if strings.Contains(event.Text, "try 3 of 3") { // the start command for this one never arrives
				h.server.Cut()
			}
		}
		o.start(build).awaitJournal("a")
		h.server.Cut()
		h.Touch("go")
		assert.ErrorContains(t, o.expect("failed: a=failed").Err, "try 3 of 3")
		assert.Equal(t, "a a a", h.journal())
	})
}

func (h *host) pid(file string) int {
	pid, err := strconv.Atoi(strings.TrimSpace(h.Read(file)))
	require.NoError(h.t, err)
	return pid
}

func (h *host) lives(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestATimeoutEndsTheWholeGroup(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		// On TERM it exits 0, and its child goes on. The deadline may come at any point of that.
		step := once("a", "trap '' TERM\n(echo $BASHPID >child\n"+gate+") &\ntrap 'exit 0' TERM\nwait")
		step.Timeout = time.Second / 2
		assert.ErrorContains(t, h.run(build, step).expect("failed: a=failed").Err, "timed out after 500ms")
		if h.Read("child") != "" {
			harness.Await(h.t, "the child to end", func() bool { return !h.lives(h.pid("child")) })
		}

		step = slow
		step.Timeout = time.Microsecond
		assert.ErrorContains(t, h.run(build, step).expect("failed: a=failed").Err, "timed out")
	})
}

func TestATimerHoldsNoConnection(t *testing.T) {
	eachHost(t, func(_ *testing.T, h *host) {
		step := once("a", "kill -KILL $PPID")
		step.Timeout = 2 * harness.Patience
		h.run(build, step).expect("refused interrupted: a=interrupted")
	})
}

func TestATimeoutOutlivesTheRunner(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		step := once("a", "kill -KILL $PPID\n"+gate)
		step.Timeout = 2 * time.Second
		assert.Error(t, h.run(build, step).wait().Err)
		assert.False(t, h.Has("ledger/locks/a"))
	})
}

func TestADaemonLivesOnAndHoldsNothing(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		step := once("a", "("+gate+"echo still here) &\necho $! >daemon")
		step.Timeout = harness.Patience
		o := h.operator(step, b)
		o.Follow = true
		o.start(build).expect("changed: a=ran b=ran")
		h.run(plan, step, b).expect("ok: a=done b=done")
		assert.True(t, h.lives(h.pid("daemon")))
		h.Touch("go")
		harness.Await(h.t, "the daemon to write", func() bool { return h.Read("ledger/logs/a.log") == "still here\n" })
	})
}

func TestTheWatchdogEndsAHalfOpenTurn(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		// An operator that is frozen between two steps keeps its connection.
		thaw := make(chan struct{})
		h.silence = 3 * time.Second
		frozen := h.operator(once("a", "echo freeze"), b)
		frozen.Follow, frozen.Events = true, func(event provision.Event) {
			if event.Kind == provision.StepOutput {
				<-thaw
			}
		}
		frozen.start(build)
		harness.Await(h.t, "a to be locked", func() bool {
			if len(frozen.ended) > 0 { // on a busy machine, the short timeout may not allow a login
				require.Equal(t, provision.Unreachable, frozen.wait().Status)
				frozen.start(build)
			}
			return h.Has("ledger/locks/a")
		})
		h.silence = harness.Patience
		h.run(build, frozen.steps...).expect("changed: a=done b=ran")
		close(thaw)
		frozen.expect("changed: a=ran b=done")
		assert.Equal(t, "a b", h.journal())
	})
}

func TestTheWatchdogSparesALongStep(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		o := h.run(build, once("a", "echo $PPID >runner\n"+gate), b)
		harness.Await(h.t, "the step", func() bool { return h.Read("runner") != "" })
		require.NoError(t, syscall.Kill(h.pid("runner"), syscall.SIGALRM))
		require.NoError(t, syscall.Kill(h.pid("runner"), syscall.SIGHUP))
		h.Touch("go")
		o.expect("changed: a=ran b=ran")
		assert.Equal(t, 1, h.server.Logins())
	})
}

func TestAStoppedStepHasNoResultWhateverItExitsWith(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		step := once("a", "trap 'exit 0' TERM\necho ready >>journal\n"+gate)
		o := h.run(build, step, b)
		h.awaitJournal("a ready")
		h.run(resolve(provision.Stop)).expect("changed:")
		o.expect("refused interrupted: a=interrupted b=pending")
		h.settled("g1")
		assert.Contains(t, h.run(resolve(provision.Stop)).expect("ok:").Note, "nothing to stop")

		h.run(resolve(provision.Done)).expect("changed:")
		assert.Contains(t, h.run(resolve(provision.Retry)).expect("ok:").Note, "nothing to settle")
		h.run(plan, a, b).expect("refused edited: a=done b=pending") // it is locked as it was begun
		h.run(build, step, b).expect("changed: a=done b=ran")
	})
}

func TestAStepInheritsNothingOfTheRunner(t *testing.T) {
	const signals = "grep -e SigIgn -e SigBlk /proc/self/status"
	eachHost(t, func(t *testing.T, h *host) {
		step := once("a", signals+" >signals\numask >umask\npwd >pwd\nenv >env\nls /proc/self/fd >fds\n"+
			`read -r pid _ _ _ group session _ </proc/$$/stat; [ $pid = $group ]; [ $pid = $session ]`+"\n"+
			`[ /dev/stdin -ef /dev/null ]; [ -p /dev/stdout ]; [ /dev/stderr -ef /dev/stdout ]`)
		step.Timeout = harness.Patience
		o := h.operator(step)
		o.Follow = true
		o.start(build).expect("changed: a=ran")

		ours, err := exec.CommandContext(t.Context(), "/bin/sh", "-c", "exec "+signals).Output()
		require.NoError(t, err)
		assert.Equal(t, string(ours), h.Read("signals"))
		assert.Equal(t, "0022\n", h.Read("umask"))
		assert.Equal(t, h.Dir+"\n", h.Read("pwd"))
		assert.Equal(t, "0\n1\n2\n3\n", h.Read("fds"), "the last is ls's own")
		assert.NotRegexp(t, `(?m)^[a-z]`, h.Read("env"), "the runner's variables are in lower case")
	})
}
