//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestMain(m *testing.M) {
	benchlab.ServeIfAsked()
	harness.Main(m)
}

// provisionFleet runs sub in a folder, with few files to spare. It also returns the most logins to any host.
func provisionFleet(b *testing.B, fleet *benchlab.Fleet, dir string) (run cost, logins float64) {
	b.Helper()
	before := fleet.Logins()
	run = measure(b, dir, "sh", "-c", `ulimit -n 1024 && exec "$0" provision`, lab.Sub(b))
	for i, count := range fleet.Logins() {
		logins = max(logins, float64(count-before[i]))
	}
	return run, logins
}

func BenchmarkLargeFleet(b *testing.B) {
	fleet := benchlab.StartFleet(b, 10_000)
	hosts := fleet.Hosts
	provision := func(hosts []string, text string) cost {
		run, _ := provisionFleet(b, fleet, describe(b, b.TempDir(), fleet.Flags, hosts, text))
		return run
	}

	b.Run("NothingToDo", func(b *testing.B) {
		shared := fmt.Sprintf("state_dir = '%s/ledger'\n%s", benchlab.InMemory(b), steps(20)) // every host reads the first one's
		provision(hosts[:1], shared)
		var small []float64
		for range 3 {
			small = append(small, provision(hosts[:1000], shared).wall.Seconds())
		}
		large := provision(hosts, shared)
		require.Contains(b, large.output, "10000 hosts: 10000 ok")
		b.Logf("%.1f s for 1,000 hosts and %.1f s for 10,000", median(small), large.wall.Seconds()) // a failure prints no metric
		b.ReportMetric(median(small), "s/1000-hosts")
		b.ReportMetric(large.wall.Seconds(), "s/10000-hosts")
		benchlab.AtMost(b, "times-1000-hosts", large.wall.Seconds()/median(small), 12)
		benchlab.AtMost(b, "peak-MiB", large.peakMiB, 300)
	})

	b.Run("Rollout", func(b *testing.B) {
		rollout := provision(hosts[:1000], "state_dir = '~/ledger'\nrollout = { batches = [1, '100%'], before = 'true', after = 'true' }\ncmds = [{ name = 'a', cmd = 'echo a >> ran' }]")
		require.Contains(b, rollout.output, "1000 hosts: 1000 changed")
		b.ReportMetric(rollout.wall.Seconds(), "s/1000-hosts")
		benchlab.AtMost(b, "peak-MiB", rollout.peakMiB, 300)
	})
}
