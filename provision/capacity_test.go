package provision

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/hosttest"
)

func TestAFleetStepsHostIsNotTakenOutBesideAFailedCanary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), migration("host.primary")
		c.primary, c.hosts[0].Exits = 1, map[string][]int{"a": {1}}
		c.rollOut(clusterSpec(StepSpec{Name: "a"}))
		results, _ := c.rollOut(spec)
		assert.Equal(t, "not-started, refused blocked", verdicts(results))
		assert.ErrorContains(t, results[1].Err, "0 is still marked as out of service")
		assert.False(t, results[1].Marked)

		spec.Rollout = &Rollout{}
		assert.Equal(t, "changed, changed", verdicts(c.provision(spec, Options{Through: "a"})))
		assert.Equal(t, "changed, changed", verdicts(c.provision(spec, Options{})))
	})
}

func TestAnotherLayersMarkCountsAgainstABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), clusterSpec(StepSpec{Name: "a"})
		c.hosts[1].OtherMarks = []string{"/var/lib/patch"}
		results, batches := c.rollOut(spec)
		assert.Equal(t, "refused blocked, changed", verdicts(results))
		assert.Equal(t, []string{"batch 1 of 2: 1"}, batches)
		assert.ErrorContains(t, results[0].Err, "its mark is in the ledger in /var/lib/patch")
	})
}

func TestOfRolloutsInOppositeOrdersOnlyOneGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), clusterSpec(StepSpec{Name: "a"})
		spec.Rollout = &Rollout{}
		var looked, operators sync.WaitGroup
		looked.Add(2)
		ends := make([]string, 2)
		for i, order := range []string{"01", "10"} {
			bothHaveLooked := sync.OnceFunc(func() {
				looked.Done()
				looked.Wait()
			})
			engine := c.engine(spec, Options{MayStart: func() bool { bothHaveLooked(); return true }}, order, order)
			operators.Go(func() { ends[i] = verdicts(engine.Provision(t.Context())) })
		}
		operators.Wait()
		assert.ElementsMatch(t, []string{"changed, changed", "refused busy, not-started"}, ends)
	})
}

func TestARolloutLooksAgainIfAnotherHasComeAndGoneSinceItsLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), clusterSpec(StepSpec{Name: "a"})
		spec.Rollout, c.hosts[1].Exits = &Rollout{}, map[string][]int{"a": {1, 1}}
		rival := sync.OnceFunc(func() { c.engine(spec, Options{}, "10", "10").Provision(t.Context()) })
		assert.Equal(t, "not-started, failed", verdicts(c.provision(spec, Options{MayStart: func() bool { rival(); return true }})))
	})
}

func TestARolloutThatHasLostTheLeadStartsNoFurtherBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), clusterSpec(StepSpec{Name: "a"})
		spec.Rollout = &Rollout{}
		results := c.provision(spec, Options{Verify: func(context.Context, []inventory.Host) []error {
			cuts := 0
			c.hosts[0].Cut = func(request string, _ bool) bool {
				if request == "Heartbeat" {
					cuts++
				}
				return request == "Heartbeat" && cuts == 1
			}
			c.hosts[0].Leader.Number++
			return []error{nil}
		}})
		assert.Equal(t, "changed, refused busy", verdicts(results))
	})
}

func TestAFailureInAParallelStepIsRememberedThroughLaterTurns(t *testing.T) {
	for _, rollout := range []*Rollout{nil, {}, {Batches: []Batch{{Size: 100, Percent: true}}}} {
		inBubble(t, fmt.Sprint(rollout), func(t *testing.T) {
			c, spec := newCluster(t, 2), clusterSpec(StepSpec{Name: "slow", Repeatable: true}, StepSpec{Name: "restart", Parallel: 1})
			c.hosts[0].Quick, c.hosts[1].Exits = true, map[string][]int{"restart": {1, 1}}
			c.engine(spec, Options{}, "01", "1").Provision(t.Context())
			c.engine(spec, Options{Rerun: []string{"slow"}, Through: "slow"}, "01", "01").Provision(t.Context())
			time.Sleep(hosttest.StepTime)
			spec.Rollout = rollout
			c.provision(spec, Options{Rerun: []string{"slow"}, Parallel: 4})
			assert.NotContains(t, c.starts()[0], "restart")
			assert.Equal(t, "changed, changed", verdicts(c.provision(spec, Options{Parallel: 4})))
		})
	}
}

func TestAFailureInAParallelStepIsRememberedThoughItsWhenIsNowFalse(t *testing.T) {
	for _, rollout := range []*Rollout{nil, {}} {
		inBubble(t, fmt.Sprint(rollout), func(t *testing.T) {
			c, spec := newCluster(t, 2), clusterSpec(StepSpec{Name: "restart", Repeatable: true, Parallel: 1, When: "host.primary"})
			c.hosts[0].Exits = map[string][]int{"restart": {1}}
			c.provision(spec, Options{})
			c.primary, spec.Rollout = 1, rollout
			assert.ErrorContains(t, c.provision(spec, Options{})[1].Err, "0 did not get through it")
			assert.Equal(t, []string{"restart", ""}, c.starts())
			assert.Equal(t, "changed", verdicts(c.engine(spec, Options{}, "01", "1").Provision(t.Context())))
		})
	}
}

func TestAHostThatCannotBeReadHoldsAPlaceInAParallelStep(t *testing.T) {
	for name, tc := range map[string]struct {
		places, most int
		rollout      *Rollout
		want         string
	}{
		"the only one":           {1, 0, nil, "failed blocked, failed blocked, failed blocked, unreachable"},
		"one of three":           {3, 2, nil, "changed, changed, changed, unreachable"},
		"a rollout has a budget": {1, 1, &Rollout{MaxFailures: 1}, "changed, changed, changed, unreachable"},
	} {
		inBubble(t, name, func(t *testing.T) {
			c, spec := newCluster(t, 4), clusterSpec(StepSpec{Name: "restart", Parallel: tc.places})
			c.hosts[3].PowerOff()
			events, most := mostInside("restart")
			spec.Rollout = tc.rollout
			assert.Equal(t, tc.want, verdicts(c.provision(spec, Options{Parallel: 8, Events: events})))
			assert.Equal(t, tc.most, most())
			assert.NotContains(t, verdicts(c.engine(spec, Options{}, "0123", "012").Provision(t.Context())), "failed")
		})
	}
}
