package backoff

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPausesGrowUpToTheLongest(t *testing.T) {
	const ms = time.Millisecond
	for name, test := range map[string]struct {
		pauses Pauses
		want   map[int]time.Duration // by failures
	}{
		"doubling":         {Pauses{First: 50 * ms, Longest: 300 * ms}, map[int]time.Duration{-1: 50 * ms, 0: 50 * ms, 1: 100 * ms, 2: 200 * ms, 3: 300 * ms}},
		"another factor":   {Pauses{First: 500 * ms, Longest: time.Minute, Factor: 1.5}, map[int]time.Duration{0: 500 * ms, 1: 750 * ms, 2: 1125 * ms}},
		"no overflow":      {Pauses{First: ms, Longest: math.MaxInt64}, map[int]time.Duration{64: math.MaxInt64, math.MaxInt: math.MaxInt64}},
		"a first too long": {Pauses{First: time.Hour, Longest: ms}, map[int]time.Duration{0: ms}},
		"no first pause":   {Pauses{Longest: ms}, map[int]time.Duration{0: 0, math.MaxInt: 0}},
	} {
		for failures, want := range test.want {
			assert.Equal(t, want, test.pauses.After(failures), "%s, after %d", name, failures)
		}
	}
}

func TestJitteredStaysWithinHalf(t *testing.T) {
	seen := map[time.Duration]bool{}
	for range 1000 {
		seen[Jittered(4)] = true
		assert.GreaterOrEqual(t, Jittered(math.MaxInt64), time.Duration(math.MaxInt64/2))
	}
	assert.Equal(t, map[time.Duration]bool{2: true, 3: true, 4: true, 5: true}, seen)
	assert.Zero(t, Jittered(0))
}
