// Package benchlab has what the benchmarks of every module share: bars, and a fleet of thousands of hosts.
package benchlab

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// AtMost reports a figure, and fails the benchmark if it is above its bar.
func AtMost(b *testing.B, unit string, figure, bar float64) {
	b.Helper()
	b.ReportMetric(figure, unit)
	if figure > bar {
		b.Errorf("%s is %.2f, and the bar is %g", unit, figure, bar)
	}
}

// InMemory returns a temporary folder, which keeps one disk from standing in for a fleet's.
func InMemory(b *testing.B) string {
	b.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "sub") //nolint:usetesting // it must be on tmpfs
	require.NoError(b, err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
