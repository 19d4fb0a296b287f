//go:build bench

package test

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
)

func BenchmarkSoak(b *testing.B) { soak(b, 100, rand.Uint64()) }

// BenchmarkTakeover ends the leader of a rollout, and times how long it is until another replica
// starts a step. The Lease and ssh.timeout are the defaults.
func BenchmarkTakeover(b *testing.B) {
	f := newSoakFleet(b, "15s")
	for _, ending := range []struct {
		name   string
		signal syscall.Signal
		bar    float64
	}{{"SIGKILL", syscall.SIGKILL, 30}, {"SIGTERM", syscall.SIGTERM, 5}} {
		var seconds []float64
		for begun := 1; begun <= 5; begun++ {
			f.raise()
			f.awaitReached("start", begun)
			leader, began := f.awaitLeaderOtherThan(nil), time.Now()
			require.True(b, f.strike(leader, ending.signal), "the rollout was over")
			f.replace(leader)
			f.awaitLeaderOtherThan(leader)
			before := f.journal().starts()
			await(b, "a step", func() bool { return f.journal().starts() > before })
			seconds = append(seconds, time.Since(began).Seconds())
		}
		b.Logf("after %s: %.1f s", ending.name, seconds)
		benchlab.AtMost(b, "s-after-"+ending.name, slices.Max(seconds), ending.bar)
	}
	f.finish()
}
