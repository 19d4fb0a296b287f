//go:build bench

package bench

import (
	"testing"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lab"
)

func BenchmarkStartUp(b *testing.B) {
	sub, dir := lab.Sub(b), b.TempDir()
	measure(b, dir, sub, "init")
	for unit, arg := range map[string]string{"version-cpu-ms": "--version", "check-cpu-ms": "check"} {
		var times []float64
		for range 31 {
			times = append(times, measure(b, dir, sub, arg).cpu.Seconds()*1000)
		}
		benchlab.AtMost(b, unit, median(times), 25)
	}
}
