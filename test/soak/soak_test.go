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
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

const operatorsOnAHost = 3

// site is one host, and the operators who race on it.
type site struct {
	t               *testing.T
	sub             string
	lab             *lab.Lab
	host            *lab.Host
	operators       []*operator
	orders, answers *os.File
	tally           *tally
	struck          int
}

type operator struct {
	link    *relay
	process atomic.Pointer[os.Process]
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

func newSite(t *testing.T, sub, shell string, counts *tally) *site {
	s := &site{t: t, sub: sub, lab: lab.New(t), tally: counts}
	s.host = s.lab.Start(lab.Options{Isolated: true, Prepare: fmt.Sprintf("mount --bind %s /bin/sh", lab.Need(t, shell))})
	s.hireKiller()
	known := ""
	for range operatorsOnAHost {
		op := &operator{link: newRelay(t, s.host.Address)}
		s.operators = append(s.operators, op)
		known += fmt.Sprintf("[127.0.0.1]%s %s\n", op.link.Addr().String()[len("127.0.0.1"):], s.lab.HostKey)
	}
	lab.Write(t, s.lab.KnownHosts, known)
	return s
}

// The seed fixes the faults and the pauses between them. What they hit is up
// to the scheduler.
func TestSoak(t *testing.T) {
	lab.NeedNamespaces(t)
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("SOAK_SEED"), fmt.Sprint(defaultSeed())), 10, 64)
	require.NoError(t, err)
	t.Log("SOAK_SEED", seed)

	sub, counts := lab.Sub(t), &tally{counts: map[string]int{}}
	var hosts sync.WaitGroup
	for i, shell := range []string{"dash", "bash", "busybox"} {
		// Not t.Parallel, which would leave a host waiting on a machine with two cores.
		hosts.Go(func() {
			t.Run(shell, func(t *testing.T) {
				s, random := newSite(t, sub, shell, counts), rand.New(rand.NewPCG(seed, uint64(i)))
				for number := 1; s.struck < faultsOnAHost && !t.Failed(); number++ {
					r := s.newRound(number)
					r.play(random, faultsOnAHost)
					r.judge()
				}
				counts.add("faults", s.struck)
			})
		})
	}
	hosts.Wait()
	for _, what := range slices.Sorted(maps.Keys(counts.counts)) {
		t.Logf("%6d %s", counts.counts[what], what)
	}
}
