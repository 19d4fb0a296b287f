package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// trial is a change to a ledger that is to be stopped at each of its writes.
type trial struct {
	arrange func(*host)
	act     func(*host) *operator
	// check returns the state in which the fault left the host.
	check func(*testing.T, *host, outcome) string
}

// sweep makes a clean run to find the points, and then a run for each that the
// fault can strike at. It returns the states that they left.
func (tr trial) sweep(t *testing.T, sh shell, fault string) []string {
	h := newHost(t, sh)
	tr.arrange(h)
	require.NoError(t, os.MkdirAll(h.Path("ledger"), 0o755))
	start, journal := t.TempDir(), h.Read("journal")
	require.NoError(t, os.CopyFS(start, os.DirFS(h.Path("ledger"))))
	h.arm(0, "")
	require.NoError(t, tr.act(h).wait().Err)

	var states []string
	for i, point := range h.trace() {
		if !strikes(fault, point) {
			continue
		}
		t.Run(fmt.Sprintf("%d %.24s", i+1, point), func(t *testing.T) {
			h := newHost(t, sh)
			require.NoError(t, os.CopyFS(h.Path("ledger"), os.DirFS(start)))
			h.Write("journal", journal)
			h.Touch("rig/timeless")
			h.arm(i+1, fault)
			o := tr.act(h)
			if fault == "pause" {
				h.AwaitFile("rig/paused")
				h.server.Cut()
				h.Remove("rig/paused")
			}
			got := o.wait()
			require.True(t, h.struck(), "the point was never reached")
			states = append(states, tr.check(t, h, got))
		})
	}
	slices.Sort(states)
	return slices.Compact(states)
}

// strikes leaves out the points that differ in nothing from their neighbours.
// Before a printf is a state of its own: its file has been made, or emptied.
func strikes(fault, point string) bool {
	switch fault {
	case "kill":
		return strings.HasPrefix(point, "before printf") || strings.HasPrefix(point, "after") && !strings.HasPrefix(point, "after sync")
	case "fail":
		return strings.HasPrefix(point, "before")
	}
	// A link that is cut during the first reading of the ledger was never worth waiting for.
	return strings.HasPrefix(point, "reply") && !strings.HasPrefix(point, "reply ready") &&
		!strings.HasPrefix(point, "reply names") && !strings.HasPrefix(point, "reply surveyed")
}

// withoutReconnect starts an operator that does not reconnect, and so leaves the ledger as the fault did.
func withoutReconnect(h *host, generation string, work command, steps ...provision.StepSpec) *operator {
	o := h.operator(steps...)
	o.Reconnect, o.generation = 0, generation
	return o.start(work)
}

var a, b = once("a", ""), once("b", "")

func eachFault(t *testing.T, tr trial, states ...string) {
	eachShell(t, func(t *testing.T, sh shell) {
		t.Run("kill", func(t *testing.T) { assert.Equal(t, states, tr.sweep(t, sh, "kill")) })
		t.Run("fail", func(t *testing.T) {
			lab.OnlyInCI(t)
			assert.Subset(t, states, tr.sweep(t, sh, "fail"))
		})
	})
}

func TestProvisionStoppedAtEachWrite(t *testing.T) {
	eachFault(t, trial{
		arrange: func(*host) {},
		act:     func(h *host) *operator { return withoutReconnect(h, "g1", build, a, b) },
		check: func(t *testing.T, h *host, got outcome) string {
			next := h.settled("g1", a, b)
			ran := strings.Fields(h.journal())
			for i, step := range next.Steps {
				switch step.Status {
				case provision.StepDone:
					assert.Contains(t, ran, step.Name, "it has a lock")
				case provision.StepPending, provision.StepFailed:
					assert.NotContains(t, ran, step.Name, "it would run again unasked")
				}
				if got.Steps[i].Status == provision.StepRan {
					assert.Equal(t, provision.StepDone, step.Status, "its success was reported")
				}
			}
			if at := slices.IndexFunc(next.Steps, func(s provision.StepResult) bool { return s.Status == provision.StepInterrupted }); at >= 0 {
				h.run(build, a, b).expect(next.summary)
				resolution := provision.Retry
				if slices.Contains(ran, next.Steps[at].Name) {
					resolution = provision.Done
				}
				h.run(resolve(resolution)).expect("changed:")
			}
			require.NoError(t, h.run(build, a, b).wait().Err)
			assert.Equal(t, "a b", h.journal())
			assert.True(t, h.Has("ledger/locks/a") && h.Has("ledger/locks/b"))
			return strings.ReplaceAll(next.summary, "=failed", "=pending") // it could not record its process
		},
	},
		"ok: a=done b=done", "pending: a=done b=pending", "pending: a=pending b=pending",
		"refused interrupted: a=done b=interrupted", "refused interrupted: a=interrupted b=pending")
}

func TestARepeatableStepStoppedAtEachWrite(t *testing.T) {
	old, changed := once("conf", "echo old >conf"), once("conf", "echo new >conf")
	old.Repeatable, changed.Repeatable = true, true
	eachFault(t, trial{
		arrange: func(h *host) { h.run(build, old).expect("changed: conf=ran") },
		act:     func(h *host) *operator { return withoutReconnect(h, "g1", build, changed) },
		check: func(t *testing.T, h *host, _ outcome) string {
			if before := h.settled("g1", old); before.Status == provision.OK {
				assert.Equal(t, "ok: conf=done", before.summary)
				assert.False(t, h.Has("conf"), "the old lock has outlived the new version's start")
			}
			next := h.run(build, changed).wait()
			assert.Equal(t, "new\n", h.Read("conf"))
			h.run(plan, changed).expect("ok: conf=done")
			return next.summary
		},
	}, "changed: conf=ran", "ok: conf=done")
}

func TestHalfALockIsNoDamageAfterASecondKill(t *testing.T) {
	conf := once("conf", "")
	conf.Repeatable = true
	eachHost(t, func(t *testing.T, h *host) {
		killAt := func(point string) {
			h.Write("rig/tripwire.sh", h.Read("rig/tripwire.sh")+fmt.Sprintf("point() { case $* in %s) kill -KILL $$ ;; esac; }\n", point))
			assert.Error(t, withoutReconnect(h, "g1", build, conf).wait().Err)
			h.settled("g1")
		}
		killAt("before*how=ran")
		killAt("after?ln*")
		require.True(t, h.Has("ledger/turns/2") && h.Has("ledger/locks/conf"))
		h.Write("rig/tripwire.sh", "")
		h.run(build, conf).expect("changed: conf=ran")
	})
}

func TestResolveStoppedAtEachWrite(t *testing.T) {
	const unsettled = "refused interrupted: a=interrupted"
	dies := once("a", "kill -KILL $$")
	for resolution, after := range map[provision.Resolution]string{provision.Done: "ok: a=done", provision.Retry: "pending: a=pending"} {
		t.Run(after, func(t *testing.T) {
			eachFault(t, trial{
				arrange: func(h *host) { h.run(build, dies).expect(unsettled) },
				act:     func(h *host) *operator { return withoutReconnect(h, "g1", resolve(resolution)) },
				check: func(t *testing.T, h *host, got outcome) string {
					next := h.settled("g1", dies)
					if got.Err != nil {
						require.NoError(t, h.run(resolve(resolution)).wait().Err)
					}
					h.run(plan, dies).expect(after)
					assert.Equal(t, "a", h.journal())
					return next.summary
				},
			}, after, unsettled)
		})
	}
}

func TestAdoptStoppedAtEachWrite(t *testing.T) {
	squashed := once("all", "")
	eachFault(t, trial{
		arrange: func(h *host) { h.run(build, a, b).expect("changed: a=ran b=ran") },
		act:     func(h *host) *operator { return withoutReconnect(h, "g2", adopt("g1"), squashed) },
		check: func(t *testing.T, h *host, got outcome) string {
			next := h.settled("g2", squashed)
			old := h.run(plan, a, b).wait()
			assert.Equal(t, next.Reason == lockfile.OtherGeneration, old.Status == provision.OK, old.summary)
			assert.NotEqual(t, provision.Pending, old.Status)
			if got.Err != nil {
				require.NoError(t, withoutReconnect(h, "g2", adopt("g1"), squashed).wait().Err)
			}
			withoutReconnect(h, "g2", build, squashed).expect("ok: all=done")
			assert.Equal(t, "a b", h.journal())
			assert.True(t, h.Has("ledger/old/2/locks/b"), "the old ledger is kept")
			return strings.Split(next.summary, ":")[0]
		},
	}, "ok", "refused interrupted", "skipped other-generation")
}

func TestALinkCutAtEachReplyLosesNothing(t *testing.T) {
	talkers := []provision.StepSpec{once("a", "echo one"), once("b", "echo two")}
	t.Run("provision", func(t *testing.T) {
		eachShell(t, func(t *testing.T, sh shell) {
			var o *operator
			states := trial{
				arrange: func(*host) {},
				act: func(h *host) *operator {
					o = h.operator(talkers...)
					o.Follow = true
					return o.start(build)
				},
				check: func(t *testing.T, h *host, got outcome) string {
					assert.Equal(t, "a b", h.journal())
					assert.Equal(t, "<a><b>", o.events.String())
					assert.Equal(t, "one\ntwo\n", o.output.String())
					assert.NotContains(t, h.Read("ledger/locks/a")+h.Read("ledger/locks/b")+h.Read("ledger/turns/1"), "started\n", "a reply that failed went elsewhere")
					return got.summary
				},
			}.sweep(t, sh, "pause")
			assert.Equal(t, []string{"changed: a=ran b=ran"}, states)
		})
	})
	t.Run("one command for both", func(t *testing.T) {
		eachShell(t, func(t *testing.T, sh shell) {
			var o *operator
			states := trial{
				arrange: func(*host) {},
				act: func(h *host) *operator {
					o = h.run(build, a, b)
					return o
				},
				check: func(_ *testing.T, h *host, got outcome) string {
					return got.summary + ", " + h.journal() + ", " + o.events.String()
				},
			}.sweep(t, sh, "pause")
			assert.Equal(t, []string{"changed: a=ran b=ran, a b, <a><b>"}, states)
		})
	})
	t.Run("resolve", func(t *testing.T) {
		eachShell(t, func(t *testing.T, sh shell) {
			states := trial{
				arrange: func(h *host) { h.run(build, once("a", "exit 137")).wait() },
				act:     func(h *host) *operator { return h.run(resolve(provision.Done)) },
				check:   func(_ *testing.T, _ *host, got outcome) string { return got.summary + " " + got.Note },
			}.sweep(t, sh, "pause")
			assert.Equal(t, []string{"changed: step a is locked as done"}, states)
		})
	})
}

// This pins the order that makes a power cut safe.
func TestTheOrderOfFlushes(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		h.run(build, a, b).expect("changed: a=ran b=ran")
		all := strings.Join(h.trace(), "\n") + "\n"
		rest := all
		for _, next := range []string{
			"after printf runner", "after sync -f", "after ln", "after mv",
			"begin a", "after sync -d turns/1 locks turns " + h.Path("ledger"), "reply started", " pid ", "after sync -f", "how=ran",
			"begin b", "after sync -d turns/1 locks locks/a\n", "end a ok", "reply started", " pid ", "after sync -f", "how=ran",
			"after sync -d turns/1 locks locks/b\n", "end b ok", "reply closed",
		} {
			var found bool
			_, rest, found = strings.Cut(rest, next)
			require.True(t, found, "%q is out of place in\n%s", next, all)
		}

		h.arm(0, "")
		h.run(build, a, b).expect("ok: a=done b=done")
		assert.NotContains(t, h.Read("rig/trace"), "before", "a run with nothing to do writes nothing")
	})
}

func TestNewFilesStoppedAtEachWrite(t *testing.T) {
	conf := provision.StepSpec{Name: "conf", Repeatable: true, Files: []provision.FileSpec{{Inline: true, Content: "text", Dest: "~/app/conf"}}}
	eachFault(t, trial{
		arrange: func(*host) {},
		act:     func(h *host) *operator { return withoutReconnect(h, "g1", build, conf) },
		check: func(t *testing.T, h *host, got outcome) string {
			if h.settled("g1", conf).Status == provision.OK || got.Err == nil {
				assert.Equal(t, "text", h.Read("app/conf"))
			}
			assert.Contains(t, []string{"", "text"}, h.Read("app/conf"))
			next := h.run(build, conf).wait()
			assert.Equal(t, "text", h.Read("app/conf"))
			assert.Equal(t, []string{"conf"}, h.List("app"), "nothing stays staged")
			assert.False(t, h.Has("ledger/originals"), "sub knows the file as its own")
			return strings.Split(next.summary, " ")[1]
		},
	}, "conf=done", "conf=ran")
}

func TestTheOrderOfFlushesForANewFile(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		h.run(build, provision.StepSpec{Name: "conf", Files: []provision.FileSpec{{Inline: true, Content: "text", Dest: "~/conf"}}}).expect("changed: conf=ran")
		assert.Regexp(t, `(?s)after sync \S*/staged .*printf text\n.*begin conf.*after sync -d [^\n]* \./\.sub-.*unfinished.*after mv -f \./\.sub-\S* \./conf\n`+
			`.*after sync -f [^\n]* \./conf\n.*how=ran`, strings.Join(h.trace(), "\n"))
	})
}
