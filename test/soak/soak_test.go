// Package soak races real operators on real sshd hosts under random faults,
// and checks the promise against a journal that the steps keep themselves.
package soak

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

const operatorsOnAHost = 3

func TestMain(m *testing.M) { harness.Main(m) }

// site is one host, and the operators who race on it.
type site struct {
	t         *testing.T
	shared    *harness.Operator // the folder and keys of all the operators
	host      *machine
	operators []*operator
	tally     *tally
	struck    int
}

type tally struct {
	sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string, count int) {
	t.Lock()
	defer t.Unlock()
	t.counts[what] += count
}

func newSite(t *testing.T, shell harness.Shell, operators int, counts *tally) *site {
	s := &site{t: t, shared: harness.NewOperator(t), tally: counts}
	s.shared.Binary, s.shared.Timeout, s.shared.SSH = lab.Sub(t), roundTimeout, "user = 'root'"
	s.host = newMachine(t, s.shared, shell)
	for range operators {
		s.operators = append(s.operators, &operator{links: []*harness.Relay{s.shared.Relay(s.host.Address, harness.Link{})}})
	}
	return s
}

// prepare returns the seed, which fixes the faults and the pauses between them (what
// they hit is up to the scheduler), and a tally that is logged at the end.
func prepare(t *testing.T) (uint64, *tally) {
	lab.NeedNamespaces(t)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), fmt.Sprint(defaultSeed())), 10, 64)
	require.NoError(t, err)
	t.Log("SOAK_SEED", seed)
	counts := &tally{counts: map[string]int{}}
	t.Cleanup(func() {
		for _, what := range slices.Sorted(maps.Keys(counts.counts)) {
			t.Logf("%6d %s", counts.counts[what], what)
		}
	})
	return seed, counts
}

// onEachShell soaks a site of each shell, all at once.
func onEachShell(t *testing.T, shells []harness.Shell, operators int, soak func(s *site, random *rand.Rand)) {
	seed, counts := prepare(t)
	var hosts sync.WaitGroup
	for i, shell := range shells {
		// Not t.Parallel, which would leave a host waiting on a machine with two cores.
		hosts.Go(func() {
			t.Run(string(shell), func(t *testing.T) {
				s := newSite(t, shell, operators, counts)
				soak(s, rand.New(rand.NewPCG(seed, uint64(i))))
				counts.add("faults", s.struck)
			})
		})
	}
	hosts.Wait()
}

func TestSoak(t *testing.T) {
	onEachShell(t, harness.Shells, operatorsOnAHost, func(s *site, random *rand.Rand) {
		for number := 1; s.struck < faultsOnAHost && !s.t.Failed(); number++ {
			r := s.newRound(number)
			r.play(random, faultsOnAHost)
			r.judge()
		}
	})
}
