package provision

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/provision/internal/hosttest"
)

func migration(when string) Spec {
	return clusterSpec(StepSpec{Name: "a"}, StepSpec{Name: "migrate", Fleet: true, When: when}, StepSpec{Name: "z"})
}

func (c *memoryCluster) migrations() int {
	return strings.Count(strings.Join(c.starts(), " "), "migrate")
}

func TestAFleetStepRunsOnTheFirstHostThatFits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 3), migration("host.primary")
		c.primary = 1
		c.provision(spec, Options{Through: "a"})
		assert.Equal(t, "1", c.plan(spec)[2].Steps[1].On)
		assert.Equal(t, []string{"changed: a=done migrate=done z=ran", "changed: a=done migrate=ran z=ran", "changed: a=done migrate=done z=ran"},
			outlines(c.provision(spec, Options{})))
		before := c.written()
		assert.Equal(t, "ok, ok, ok", verdicts(c.provision(spec, Options{})))
		assert.Equal(t, before, c.written())
	})
}

func TestAFleetStepStartsOnlyIfNothingIsInDoubt(t *testing.T) {
	for name, tc := range map[string]struct {
		prepare            func(*memoryCluster)
		when, chosen, want string
		says               string
	}{
		"no host fits":                  {func(c *memoryCluster) { c.primary = 2 }, "host.primary", "01", "failed blocked, failed blocked", "holds for no host in this run"},
		"a ledger cannot be read":       {func(c *memoryCluster) { c.hosts[2].PowerOff() }, "", "01", "failed blocked, failed blocked", "2 cannot be read"},
		"its host has failed before it": {func(c *memoryCluster) { c.hosts[1].Exits = map[string][]int{"a": {1}}; c.primary = 1 }, `host.name == "1"`, "01", "failed blocked, failed", "1 has not done step a"},
		"a ledger takes no note": {func(c *memoryCluster) {
			c.hosts[2].Cut = func(request string, _ bool) bool { return request == "AddNotes" }
		}, "", "01", "failed blocked, failed blocked", "2 did not take one"},
		"another generation has run it": {func(c *memoryCluster) {
			old := clusterSpec(StepSpec{Name: "migrate", Fleet: true})
			old.Generation = "old"
			c.engine(old, Options{}, "2", "2").Provision(c.t.Context())
			c.hosts[2].Started = nil
		}, "", "01", "refused known-elsewhere, refused known-elsewhere", "generation old, on 2"},
		"another version has run": {func(c *memoryCluster) {
			c.engine(migration("true"), Options{}, "012", "2").Provision(c.t.Context())
			c.hosts[2].Started = nil
		}, "", "01", "refused edited, refused edited", "edited since it ran for the fleet"},
	} {
		inBubble(t, name, func(t *testing.T) {
			c := newCluster(t, 3)
			tc.prepare(c)
			results := c.engine(migration(tc.when), Options{}, "012", tc.chosen).Provision(t.Context())
			assert.Equal(t, tc.want, verdicts(results))
			assert.ErrorContains(t, results[0].Err, tc.says)
			assert.Equal(t, "a", c.hosts[0].Starts())
			assert.Zero(t, c.migrations())
		})
	}
}

func TestAFleetStepOutlivesItsHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 3), migration("")
		c.engine(spec, Options{}, "012", "0").Provision(t.Context())
		assert.Empty(t, c.hosts[1].Turns, "outside the run there are only notes")
		c.hosts[0] = &hosttest.Host{}
		assert.Equal(t, "pending: a=pending migrate=done z=pending", outline(c.plan(spec)[0]))
		assert.Equal(t, "changed, changed, changed", verdicts(c.provision(spec, Options{})))
		assert.Zero(t, c.migrations())
	})
}

func TestAFailedFleetStepIsTriedByTheNextRunEvenWithoutItsHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 3), migration("")
		c.hosts[0].Exits = map[string][]int{"migrate": {1}}
		results := c.provision(spec, Options{})
		assert.Equal(t, "failed, failed blocked, failed blocked", verdicts(results))
		assert.ErrorContains(t, results[1].Err, "0 has failed at it")
		results = c.engine(spec, Options{}, "12", "12").Provision(t.Context())
		assert.Equal(t, "changed, changed", verdicts(results))
		assert.Equal(t, []string{"step migrate last failed on 0, and is now this host's; what it did there stays"}, results[0].Warnings)
		assert.Equal(t, []string{"a migrate", "a migrate z", "a z"}, c.starts())
	})
}

func TestAnUnknownOutcomeNeedsAnOperator(t *testing.T) {
	for _, gone := range []bool{false, true} {
		for resolution, runs := range map[Resolution]int{Done: 1, Retry: 2} {
			inBubble(t, fmt.Sprint(gone, resolution), func(t *testing.T) {
				c, spec := newCluster(t, 3), migration("")
				c.hosts[0].Exits = map[string][]int{"migrate": {137}}
				assert.Equal(t, "refused interrupted, failed blocked, failed blocked", verdicts(c.provision(spec, Options{})))
				listed, settledOn := "012", "0"
				if gone {
					listed, settledOn = "12", "2"
				}
				assert.Equal(t, "refused interrupted, refused interrupted", verdicts(c.engine(spec, Options{}, listed, "12").Provision(t.Context())))
				if !gone {
					assert.Equal(t, "ok", verdicts(c.engine(clusterSpec(), Options{}, listed, "1").Resolve(t.Context(), resolution)))
				}
				assert.Equal(t, "changed", verdicts(c.engine(clusterSpec(), Options{}, listed, settledOn).Resolve(t.Context(), resolution)))
				assert.Regexp(t, "^changed(, changed)+$", verdicts(c.engine(spec, Options{}, listed, listed).Provision(t.Context())))
				assert.Equal(t, runs, c.migrations())
				assert.Contains(t, c.hosts[2].Starts(), "z")
			})
		}
	}
}

// killAt runs an operator that is killed at a host's request, after it has arrived.
func (c *memoryCluster) killAt(host int, at string, engine *Engine) {
	ctx, kill := context.WithCancel(c.t.Context())
	defer kill()
	c.hosts[host].Cut = func(request string, arrived bool) bool {
		if request == at && arrived {
			kill()
		}
		return ctx.Err() != nil
	}
	for _, h := range c.hosts {
		h.Refuse = func(int) error { return ctx.Err() }
	}
	engine.Provision(ctx)
	synctest.Wait()
	for _, h := range c.hosts {
		h.Mu.Lock()
		h.Cut, h.Refuse = nil, nil
		h.Mu.Unlock()
	}
}

func TestAnAttemptThatNeverBeganIsTakenOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 3), migration("")
		c.killAt(2, "AddNotes", c.engine(spec, Options{}, "012", "0"))
		require.NotEmpty(t, c.hosts[2].Notes)
		assert.Equal(t, "changed, changed", verdicts(c.engine(spec, Options{}, "012", "12").Provision(t.Context())))
		assert.Equal(t, []string{"a", "a migrate z", "a z"}, c.starts())
	})
}

func TestTheNextRunSpreadsAResultThatAKilledOneDidNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), migration("")
		c.provision(spec, Options{Through: "a"})
		c.killAt(0, "AwaitStarted", c.engine(spec, Options{}, "01", "0"))
		c.engine(spec, Options{}, "01", "0").Provision(t.Context())
		assert.Equal(t, "changed", verdicts(c.engine(spec, Options{}, "1", "1").Provision(t.Context())))
		assert.Equal(t, []string{"a migrate z", "a z"}, c.starts())
	})
}

func TestRacingOperatorsOnBrokenLinksRunAFleetStepOnce(t *testing.T) {
	for seed := range uint64(200) {
		inBubble(t, fmt.Sprint(seed), func(t *testing.T) {
			c, spec, random := newCluster(t, 3), migration(""), rand.New(rand.NewPCG(seed, 0))
			for i, h := range c.hosts {
				own := rand.New(rand.NewPCG(seed, uint64(i+1)))
				h.Cut = func(string, bool) bool { return own.IntN(40) == 0 }
			}
			var operators sync.WaitGroup
			for _, listed := range []string{"012", "210", "01", "21"} {
				engine, delay := c.engine(spec, Options{Parallel: 1 + random.IntN(8), Reconnect: time.Minute}, listed, listed), random.IntN(3)
				operators.Go(func() {
					time.Sleep(time.Duration(delay) * hosttest.StepTime / 2)
					engine.Provision(t.Context())
				})
			}
			operators.Wait()
			time.Sleep(hosttest.StepTime)
			for _, h := range c.hosts {
				h.Mu.Lock()
				h.Cut = nil
				h.Mu.Unlock()
			}
			results := c.provision(spec, Options{})
			assert.Equal(t, 1, c.migrations(), outlines(results))
			for _, starts := range c.starts() {
				assert.Equal(t, "a z", strings.Replace(starts, "migrate ", "", 1), outlines(results))
			}
		})
	}
}

func TestARolloutBeginsWithTheHostOfAFleetStepThatFollowsOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 3), migration("host.primary")
		c.primary, spec.Rollout = 2, &Rollout{}
		assert.Equal(t, "changed, changed, changed", verdicts(c.provision(spec, Options{})))
		assert.Equal(t, []string{"a z", "a z", "a migrate z"}, c.starts())
	})
}

func TestABatchThatLacksTheHostOfAFleetStepIsRefusedUnmarked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 2)
		spec := clusterSpec(StepSpec{Name: "a"}, StepSpec{Name: "m1", Fleet: true, When: `host.name == "1"`}, StepSpec{Name: "m2", Fleet: true, When: `host.name == "0"`})
		spec.Rollout = &Rollout{}
		results := c.provision(spec, Options{})
		assert.Equal(t, "not-started, refused blocked", verdicts(results))
		assert.ErrorContains(t, results[1].Err, "step m2 runs once for the fleet, and its when holds for no host in this batch")
		assert.False(t, results[1].Marked)

		c.provision(spec, Options{Through: "m1"})
		assert.Equal(t, "changed, changed", verdicts(c.provision(spec, Options{})))
		assert.Equal(t, []string{"a m2", "a m1"}, c.starts())
	})
}

func TestAPlanKnowsThatNoStepMakesAHostFitByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.Equal(t, "failed blocked, failed blocked", verdicts(newCluster(t, 2).plan(migration(`"db" in host.groups`))))
	})
}

func TestASkippedLockDoesNotFinishAFleetStep(t *testing.T) {
	for primary, want := range map[int][]string{0: {"a migrate migrate z", "a z"}, 1: {"a migrate", "a z"}} {
		inBubble(t, fmt.Sprint(primary), func(t *testing.T) {
			c, before, after := newCluster(t, 2), migration("host.primary"), migration("host.primary")
			before.Steps[1].Fleet, c.hosts[0].Exits = false, map[string][]int{"migrate": {1}}
			program, err := Compile(before)
			require.NoError(t, err)
			after.Steps[1].Accepts = []string{program.Steps()[1].Checksum}
			assert.Equal(t, "failed, changed", verdicts(c.provision(before, Options{})))
			c.primary = primary
			results := c.provision(after, Options{})
			assert.Equal(t, want, c.starts())
			if primary == 1 {
				assert.ErrorContains(t, results[0].Err, "holds for no host in this run but 1, where it was skipped for good")
			}
		})
	}
}

func TestAStepThatFailedHereAndRanElsewhereIsShownAsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), migration("host.primary")
		c.hosts[0].Exits = map[string][]int{"migrate": {1}}
		c.provision(spec, Options{})
		c.primary = 1
		assert.Equal(t, "changed: a=done migrate=done z=ran", outline(c.provision(spec, Options{})[0]))
	})
}
