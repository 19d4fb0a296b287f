// Package backoff works out how long to pause between tries.
package backoff

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"
)

// Pauses is a series of pauses that grow from First to Longest.
type Pauses struct {
	First, Longest time.Duration
	// Factor is how many times longer each pause is than the one before: 2, if zero.
	Factor float64
}

// After returns the pause that follows that many earlier failures: First for 0,
// and never more than Longest.
func (p Pauses) After(failures int) time.Duration {
	if p.First <= 0 {
		return 0
	}
	grown := float64(p.First) * math.Pow(cmp.Or(p.Factor, 2), float64(max(failures, 0)))
	if grown >= float64(p.Longest) {
		return p.Longest
	}
	return time.Duration(grown)
}

// Jittered returns a random duration from d/2 up to 3d/2, so that those who
// failed together do not try again together.
func Jittered(d time.Duration) time.Duration {
	if d <= 0 {
		return 0
	}
	return d/2 + rand.N(min(d, math.MaxInt64-d/2))
}
