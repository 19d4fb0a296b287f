package faults

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/provision"
)

func TestDamageIsNeverReadAsNotDone(t *testing.T) {
	swap := func(name string, put func(path string) error) func(*host) {
		return func(h *host) {
			h.Remove(name)
			require.NoError(h.t, put(h.Path(name)))
		}
	}
	dangle := func(path string) error { return os.Symlink("nowhere", path) }
	eachShell(t, func(t *testing.T, sh shell) {
		for message, harm := range map[string]func(*host){
			"locks/b is empty":                   func(h *host) { h.Write("ledger/locks/b", "") },
			"locks/a is cut short":               func(h *host) { h.Write("ledger/locks/a", strings.TrimSuffix(h.Read("ledger/locks/a"), "an\n")) },
			"locks/a has no valid checksum":      func(h *host) { h.Write("ledger/locks/a", strings.Repeat("\x00", 300)) },
			"locks/a cannot be read":             swap("ledger/locks/a", dangle),
			"locks cannot be read":               swap("ledger/locks", dangle),
			"turns cannot be read":               swap("ledger/turns", func(path string) error { return os.WriteFile(path, nil, 0o700) }),
			"locks/ is missing":                  func(h *host) { h.Remove("ledger/locks") },
			"turns/1 is missing":                 func(h *host) { h.Remove("ledger/turns") },
			"turns/1 does not say who wrote it":  func(h *host) { h.Write("ledger/turns/1", "") },
			"there are locks, and no generation": func(h *host) { h.Remove("ledger/generation") },
			"generation does not hold a name":    func(h *host) { h.Write("ledger/generation", "") },
			"it is in format 2":                  func(h *host) { h.Write("ledger/format", "2\n") },
		} {
			t.Run(message, func(t *testing.T) {
				h := newHost(t, sh)
				h.run(build, a, b).expect("changed: a=ran b=ran")
				harm(h)
				h.arm(0, "")
				for _, work := range []command{build, resolve(provision.Retry), adopt("")} {
					assert.ErrorContains(t, h.run(work, a, b, once("c", "")).expect("refused damaged:").Err, message)
				}
				assert.NotContains(t, h.Read("rig/trace"), "before", "nothing is written")
			})
		}
	})
}

func TestAdoptRebuildsADamagedLedgerAndNoNewerOne(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		h.run(build, a, b).expect("changed: a=ran b=ran")
		h.Write("ledger/locks/a", "")
		h.run(adopt("g1"), a, b).expect("changed: a=done b=done")
		h.Write("ledger/format", "2\n")
		h.run(adopt("g1"), a, b).expect("refused damaged:")
		assert.Equal(t, "2\n", h.Read("ledger/format"))
	})
}

func TestDamageNamesTheFurthestStepThatFinished(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		steps := []provision.StepSpec{a, b, once("c", "echo why; false")}
		h.run(build, steps...).expect("failed: a=ran b=ran c=failed")
		h.Remove("ledger/locks")
		var problem *provision.Problem
		require.ErrorAs(t, h.run(build, steps...).expect("refused damaged:").Err, &problem)
		assert.Equal(t, "b", problem.Step, "adopt is to lock the steps up to it")
		assert.Contains(t, problem.Detail, "why")
	})
}

func TestUnknownKeysAndFilesAreIgnored(t *testing.T) {
	eachHost(t, func(_ *testing.T, h *host) {
		h.run(build, a).expect("changed: a=ran")
		h.Write("ledger/locks/a", "colour=red\n"+h.Read("ledger/locks/a")+"size=3\n")
		for _, name := range []string{"notes", "locks/.a.swp", "locks/a~", "turns/1.bak", "turns/notes"} {
			h.Write("ledger/"+name, "anything")
		}
		h.run(build, a, b).expect("changed: a=done b=ran")
	})
}

func TestDeletingALockAsksForTheStepAgain(t *testing.T) {
	eachHost(t, func(_ *testing.T, h *host) {
		h.run(build, a, b).expect("changed: a=ran b=ran")
		h.Remove("ledger/locks/b")
		h.run(build, a, b).expect("changed: a=done b=ran")
	})
}

// A turn of this very process stands in for a runner.
func TestATurnLivesOnlyWithItsOwnProcess(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		h.run(build, a).expect("changed: a=ran")
		boot := strings.Fields(h.Read("ledger/turns/1"))[1]
		stat, err := os.ReadFile("/proc/self/stat")
		require.NoError(t, err)
		start := strings.Fields(string(stat[strings.LastIndex(string(stat), ") "):]))[20]
		for _, tc := range []struct{ boot, start, want string }{
			{boot, start, "running: a=done"},
			{boot, start + "1", "ok: a=done"},
			{"0" + boot, start, "ok: a=done"},
		} {
			h.Write("ledger/turns/2", fmt.Sprintln("runner", tc.boot, os.Getpid(), tc.start, "bob 2026-01-01T00:00:00Z run"))
			h.run(plan, a).expect(tc.want)
		}
	})
}
