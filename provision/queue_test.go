package provision

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

// rollOut returns the results, and the text of each batch's event.
func (c *memoryCluster) rollOut(spec Spec, sizes ...Batch) (results []Result, batches []string) {
	spec.Rollout = &Rollout{Batches: sizes}
	return c.provision(spec, Options{Events: func(e Event) {
		if e.Kind == BatchBegan {
			batches = append(batches, e.Text)
		}
	}}), batches
}

func TestABatchThatIsBoundToBlockIsRefusedUnmarked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 3), clusterSpec(keygen, mesh)
		before := c.written()
		results, batches := c.rollOut(spec, Batch{Size: 2})
		assert.Equal(t, "refused blocked, refused blocked, not-started", verdicts(results))
		assert.Empty(t, batches)
		assert.Equal(t, before, c.written())

		results, _ = c.rollOut(spec, Batch{Size: 100, Percent: true})
		assert.Equal(t, "changed, changed, changed", verdicts(results))
	})
}

func TestANewHostGoesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 3), clusterSpec(keygen, mesh)
		c.engine(spec, Options{}, "01", "01").Provision(t.Context())
		_, batches := c.rollOut(spec)
		assert.Equal(t, []string{"batch 1 of 3: 2", "batch 2 of 3: 0", "batch 3 of 3: 1"}, batches)
		assert.Equal(t, "k1 k2", c.hosts[0].Envs["peers"]["peers"])
		results, batches := c.rollOut(spec)
		assert.Equal(t, "ok, ok, ok", verdicts(results))
		assert.Empty(t, batches)
	})
}

func TestAClusterFormsOneHostAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 3)
		results, _ := c.rollOut(clusterSpec(keygen, StepSpec{Name: "init", Fleet: true},
			StepSpec{Name: "join", When: "!host.member", Let: map[string]string{"seed": "find(hosts, .member).name"}}))
		assert.Equal(t, "changed, changed, changed", verdicts(results))
		assert.Equal(t, []string{"keygen init", "keygen join", "keygen join"}, c.starts())
	})
}

func TestOnlyTheHostOfAFleetStepIsDrainedForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, 3)
		c.primary = 2
		c.provision(clusterSpec(keygen), Options{})
		results, batches := c.rollOut(clusterSpec(keygen, StepSpec{Name: "migrate", Fleet: true, When: "host.primary"}))
		assert.Equal(t, "changed, changed, changed", verdicts(results))
		assert.Equal(t, []string{"batch 1 of 3: 2"}, batches)
		assert.Equal(t, []string{"keygen", "keygen", "keygen migrate"}, c.starts())
	})
}
