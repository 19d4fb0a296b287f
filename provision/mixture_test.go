package provision

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func randomClusterStep(random *rand.Rand, name string) StepSpec {
	s := StepSpec{Name: name, Parallel: max(random.IntN(5)-2, 0), Reboot: random.IntN(6) == 0}
	s.When = []string{"", "", "host.primary", "any(hosts, .primary)", `host.name != "0"`}[random.IntN(5)]
	if random.IntN(2) == 0 {
		s.Let = map[string]string{"v": []string{"map(hosts, .token)", "hosts[2].token", "host.token"}[random.IntN(3)]}
	}
	kind := random.IntN(3)
	s.Fleet, s.Repeatable = kind == 0, kind == 1
	return s
}

// A wait that nothing can end makes the bubble panic, or the test time out.
func TestAnyMixtureOfKeysEndsAndRunsEachStepOnce(t *testing.T) {
	for seed := range uint64(40) {
		inBubble(t, fmt.Sprint(seed), func(t *testing.T) {
			random, c := rand.New(rand.NewPCG(seed, 0)), newCluster(t, 4)
			var steps []StepSpec
			for i := range 4 {
				steps = append(steps, randomClusterStep(random, fmt.Sprint("s", i)))
			}
			spec := clusterSpec(steps...)
			failing, fails := random.IntN(4), steps[random.IntN(4)].Name
			c.primary, c.hosts[failing].Exits = random.IntN(4), map[string][]int{fails: {1}}

			var operators sync.WaitGroup
			for range 2 {
				options := Options{Parallel: 1 + random.IntN(9), Batches: []Batch{{Size: 2}}[:random.IntN(3)/2]}
				engine := c.engine(spec, options, "0123", []string{"0123", "0123", "12", "3"}[random.IntN(4)])
				operators.Go(func() { engine.Provision(t.Context()) })
			}
			operators.Wait()
			c.provision(spec, Options{}) // which may be the first to meet the failure
			results := c.provision(spec, Options{})
			assert.Regexp(t, `^((ok|changed)(, |$))+$`, verdicts(results), outlines(results))

			for _, s := range steps {
				var runs []int
				for i, starts := range c.starts() {
					n := strings.Count(starts, s.Name)
					if i == failing && s.Name == fails && n > 0 {
						n--
					}
					runs = append(runs, n)
				}
				want := make([]int, 4)
				for i := range want {
					if (s.When != "host.primary" || i == c.primary) && (s.When != `host.name != "0"` || i != 0) {
						want[i] = 1
					}
				}
				if s.Fleet {
					slices.Sort(runs)
					want = []int{0, 0, 0, 1}
				}
				assert.Equal(t, want, runs, "%+v", s)
			}
		})
	}
}
