package provision

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/provision/internal/hosttest"
	"github.com/sub/sub/provision/internal/runner"
)

var (
	keygen = StepSpec{Name: "keygen"}
	mesh   = StepSpec{Name: "peers", Repeatable: true, Let: map[string]string{"peers": `join(map(filter(hosts, .name != host.name), .key), " ")`}}
)

func TestAMeshFormsGrowsAndRests(t *testing.T) {
	for _, parallel := range []int{1, 2, 64} {
		inBubble(t, fmt.Sprint("parallel ", parallel), func(t *testing.T) {
			c, spec, options := newCluster(t, 4), clusterSpec(keygen, mesh), Options{Parallel: parallel}
			assert.Equal(t, "changed, changed, changed", verdicts(c.engine(spec, options, "012", "012").Provision(t.Context())))
			assert.Equal(t, "k0 k2", c.hosts[1].Envs["peers"]["peers"])
			assert.ElementsMatch(t, []string{"0", "1", "2"}, c.asked, "once for all readers")
			assert.LessOrEqual(t, c.hosts[0].Logins, 3)

			planned := c.plan(spec)
			assert.Equal(t, "pending: keygen=done peers=pending", outline(planned[0]))
			assert.Equal(t, "known only later: peers", planned[0].Steps[1].Note)

			c.provision(spec, options)
			assert.Equal(t, "k0 k2 k3", c.hosts[1].Envs["peers"]["peers"])
			before := c.written()
			assert.Equal(t, "ok, ok, ok, ok", verdicts(c.provision(spec, options)))
			assert.Equal(t, "ok, ok, ok, ok", verdicts(c.plan(spec)))
			assert.Equal(t, before, c.written())
		})
	}
}

func TestAStepThatIsUndoneWhileItsHostWaitsGetsItsVarsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 2)
		c.provision(clusterSpec(keygen, mesh), Options{})
		first := c.hosts[0]
		clear(first.Envs)
		first.Cut = func(request string, _ bool) bool {
			if request == "ReadNotes" && len(first.Envs) == 0 { // the census, for which it waits
				delete(first.Files, "locks/peers")
			}
			return false
		}
		assert.Equal(t, "changed, changed", verdicts(c.provision(clusterSpec(keygen, mesh, StepSpec{Name: "init", Fleet: true}), Options{})))
		assert.Equal(t, "keygen peers peers init", first.Starts())
		assert.Equal(t, "k1", first.Envs["peers"]["peers"])
	})
}

func TestOnlyWhatIsReadCanBlockAStep(t *testing.T) {
	first := StepSpec{Name: "use", Let: map[string]string{"v": "hosts[0].key"}}
	for name, tc := range map[string]struct {
		step          StepSpec
		prepare       func(*memoryCluster)
		chosen, want  string
		firstHostSays string
	}{
		"a host fails before": {mesh, func(c *memoryCluster) { c.hosts[2].Exits = map[string][]int{"keygen": {1}} }, "012",
			"failed blocked, failed blocked, failed", "step peers needs the fact key, and 2 has not done step keygen (failed)"},
		"a host is down": {mesh, func(c *memoryCluster) { c.hosts[2].PowerOff() }, "012",
			"failed blocked, failed blocked, unreachable", "2 is unreachable"},
		"a host outside the run is behind": {mesh, func(*memoryCluster) {}, "01", "failed blocked, failed blocked", "2 has not done step keygen"},
		"a host that is not read is down":  {first, func(c *memoryCluster) { c.hosts[2].PowerOff() }, "012", "changed, changed, unreachable", ""},
		"a host outside the run is ready": {first, func(c *memoryCluster) {
			c.engine(clusterSpec(keygen), Options{}, "012", "0").Provision(c.t.Context())
		}, "12", "changed, changed", ""},
		"another generation is read as it is": {first, func(c *memoryCluster) {
			other := clusterSpec(keygen, StepSpec{Name: "more"})
			other.Generation = "h"
			c.engine(other, Options{}, "0", "0").Provision(c.t.Context())
		}, "012", "skipped other-generation, changed, changed", ""},
		"nil":           {StepSpec{Name: "use", Let: map[string]string{"v": "host.vars.none"}}, func(*memoryCluster) {}, "0", "failed blocked", "let v: the result is nil"},
		"nil in a list": {StepSpec{Name: "use", Let: map[string]string{"v": "map(hosts, .vars.ip)"}}, func(*memoryCluster) {}, "0", "failed blocked", "nil"},
		"no boolean":    {StepSpec{Name: "use", When: "host.vars.none"}, func(*memoryCluster) {}, "0", "failed blocked", "when: the result is not true or false"},
		"a secret in an error": {StepSpec{Name: "use", Let: map[string]string{"v": "int(upper(host.token))"}}, func(*memoryCluster) {}, "0",
			"failed blocked", "the error is not shown"},
	} {
		inBubble(t, name, func(t *testing.T) {
			c := newCluster(t, 3)
			tc.prepare(c)
			results := c.engine(clusterSpec(keygen, tc.step), Options{}, "012", tc.chosen).Provision(t.Context())
			assert.Equal(t, tc.want, verdicts(results))
			if tc.firstHostSays != "" {
				assert.ErrorContains(t, results[0].Err, tc.firstHostSays)
				assert.Equal(t, "keygen", c.hosts[0].Starts())
			}
		})
	}
}

func TestASkippedOnceStepStaysSoAndARepeatableOneIsAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 2)
		spec := clusterSpec(
			StepSpec{Name: "once", When: "host.primary", Reboot: true}, StepSpec{Name: "named", When: `host.name == "1"`},
			StepSpec{Name: "again", When: "host.primary", Repeatable: true}, StepSpec{Name: "z"},
		)
		assert.Equal(t, "pending: once=skipped named=pending again=pending z=pending", outline(c.plan(spec)[1]))
		assert.Equal(t, []string{"changed: once=ran named=skipped again=ran z=ran", "changed: once=skipped named=ran again=skipped z=ran"},
			outlines(c.provision(spec, Options{})))
		assert.Equal(t, []int{1, 0}, []int{c.hosts[0].Boots, c.hosts[1].Boots})

		c.primary = 1
		results := c.provision(spec, Options{})
		assert.Equal(t, []string{"ok: once=done named=skipped again=skipped z=done", "changed: once=skipped named=done again=ran z=done"}, outlines(results))
		assert.Empty(t, append(results[0].Warnings, results[1].Warnings...))
	})
}

func TestAFinishedOnceStepEvaluatesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, use := newCluster(t, 2), StepSpec{Name: "use", Let: map[string]string{"v": "map(hosts, .key)"}}
		c.provision(clusterSpec(keygen, use), Options{})
		c.asked = nil
		results := c.provision(clusterSpec(keygen, use, StepSpec{Name: "z"}), Options{})
		assert.Equal(t, "changed, changed", verdicts(results))
		assert.Empty(t, c.asked)
		assert.Empty(t, results[0].Warnings)
	})
}

func TestPlanShowsValuesAndNoSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 2)
		c.provision(clusterSpec(keygen), Options{})
		before := c.written()
		planned := c.plan(clusterSpec(keygen, StepSpec{Name: "use", Let: map[string]string{"keys": "map(hosts, .key)", "token": "upper(hosts[0].token)"}}))
		lets := planned[1].Steps[1].Vars
		keys, _ := lets["keys"].(mask.QuotedValue)
		assert.Equal(t, []any{[]any{"k0", "k1"}, "***"}, []any{mask.New(nil).ShowValue(keys), lets["token"]})
		assert.Equal(t, before, c.written())
	})
}

// mostInside returns an Events, and a function that says how many hosts were in a step at once.
func mostInside(step string) (func(Event), func() int) {
	var mu sync.Mutex
	inside, most := map[string]bool{}, 0
	return func(e Event) {
		mu.Lock()
		defer mu.Unlock()
		if e.Kind == StepBegan && e.Step == step {
			inside[e.Host] = true
		} else if e.Kind == StepEnded {
			delete(inside, e.Host)
		}
		most = max(most, len(inside))
	}, func() int { return most }
}

func TestAParallelStepAdmitsSoManyAndReadsAfresh(t *testing.T) {
	for _, places := range []int{1, 2} {
		inBubble(t, fmt.Sprint(places), func(t *testing.T) {
			c := newCluster(t, 4)
			events, most := mostInside("join")
			began := time.Now()
			c.provision(clusterSpec(keygen, StepSpec{Name: "join", Parallel: places, Let: map[string]string{"n": "count(hosts, .member)"}}, StepSpec{Name: "z"}),
				Options{Parallel: 8, Events: events})
			assert.Equal(t, places, most())
			assert.Less(t, time.Since(began), time.Duration(3+4/places)*hosttest.StepTime, "the other steps are not held up")
			var counts []string
			for _, h := range c.hosts {
				counts = append(counts, h.Envs["join"]["n"])
			}
			assert.Contains(t, counts, "2")
		})
	}
}

func TestAPlaceIsHeldThroughTheReboot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 2)
		var back, second time.Time
		for _, h := range c.hosts {
			var down time.Time
			h.Refuse = func(int) error {
				if h.Boots > 0 && down.IsZero() {
					down = time.Now()
				}
				if h.Boots > 0 && time.Since(down) < time.Minute {
					return hosttest.ErrDown
				} else if h.Boots > 0 && back.IsZero() {
					back = time.Now()
				}
				return nil
			}
		}
		results := c.provision(clusterSpec(StepSpec{Name: "kernel", Parallel: 1, Reboot: true}), Options{Parallel: 8, Events: func(e Event) {
			if e.Kind == StepBegan {
				second = time.Now()
			}
		}})
		require.Equal(t, "changed, changed", verdicts(results))
		assert.False(t, second.Before(back))
	})
}

func TestAfterAFailureNoHostEntersAndTheFailedOneGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 3), clusterSpec(StepSpec{Name: "join", Parallel: 1})
		c.hosts[2].Exits = map[string][]int{"join": {1, 1}}
		c.engine(spec, Options{}, "012", "2").Provision(t.Context())
		results := c.provision(spec, Options{})
		assert.Equal(t, "failed blocked, failed blocked, failed", verdicts(results))
		assert.ErrorContains(t, results[0].Err, "2 did not get through it")
		assert.Equal(t, []string{"", "", "join join"}, c.starts())
		assert.Equal(t, "changed, changed, changed", verdicts(c.provision(spec, Options{})))
	})
}

func TestAStopEndsEveryWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, stop := newCluster(t, 3), make(chan struct{})
		time.AfterFunc(3*hosttest.StepTime/2, func() { close(stop) })
		assert.Equal(t, "pending, pending, not-started", verdicts(c.provision(clusterSpec(keygen, mesh), Options{Stop: stop})))
		assert.Equal(t, []string{"keygen", "keygen", ""}, c.starts())
	})
}

func TestAHostThatWaitsForAnotherOperatorGivesUpItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), clusterSpec(StepSpec{Name: "a", When: "true"})
		other, err := c.hosts[0].Login(t.Context())
		require.NoError(t, err)
		require.NoError(t, other.BeginTurn(runner.TurnRequest{Number: 1, Claim: "g"}))
		time.AfterFunc(time.Minute, func() {
			assert.Equal(t, []string{"", "a"}, c.starts())
			other.Close()
		})
		assert.Equal(t, "changed, changed", verdicts(c.provision(spec, Options{Parallel: 1})))
	})
}
