//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/test/internal/harness"
)

const fleetSize = 10_000

func addresses(port string) []string {
	hosts := make([]string, fleetSize)
	for i := range hosts {
		hosts[i] = fmt.Sprintf("127.1.%d.%d:%s", i/250, i%250+1, port)
	}
	return hosts
}

// TestMain doubles as the second process, which serves the fleet until its input ends.
func TestMain(m *testing.M) {
	dir := os.Getenv("BENCH_FLEET_DIR")
	if dir == "" {
		harness.Main(m)
	}
	fleet, err := sshtest.Start(dir, addresses(os.Getenv("BENCH_FLEET_PORT"))...)
	if err != nil {
		log.Fatal(err)
	}
	defer fleet.Close()
	_ = json.NewEncoder(os.Stdout).Encode(fleet.Flags())
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func startFleet(b *testing.B) (flags, hosts []string) {
	b.Helper()
	port := fmt.Sprint(lab.FreePort(b))
	server := exec.Command(os.Args[0]) //nolint:noctx // it ends with its input
	server.Env, server.Stderr = append(os.Environ(), "BENCH_FLEET_DIR="+inMemory(b), "BENCH_FLEET_PORT="+port), os.Stderr
	input, err := server.StdinPipe()
	require.NoError(b, err)
	output, err := server.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, server.Start())
	b.Cleanup(func() {
		_ = input.Close()
		_ = server.Wait()
	})
	require.NoError(b, json.NewDecoder(output).Decode(&flags))
	return flags, addresses(port)
}

// inMemory keeps one disk from standing in for a fleet's.
func inMemory(b *testing.B) string {
	b.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "sub") //nolint:usetesting // it must be on tmpfs
	require.NoError(b, err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func BenchmarkLargeFleet(b *testing.B) {
	flags, hosts := startFleet(b)
	provision := func(hosts []string, text string) cost {
		return measure(b, describe(b, b.TempDir(), flags, hosts, text), "sh", "-c", `ulimit -n 1024 && exec "$0" provision`, lab.Sub(b))
	}

	b.Run("NothingToDo", func(b *testing.B) {
		shared := fmt.Sprintf("state_dir = '%s/ledger'\n%s", inMemory(b), steps(20)) // every host reads the first one's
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
		atMost(b, "times-1000-hosts", large.wall.Seconds()/median(small), 12)
		atMost(b, "peak-MiB", large.peakMiB, 300)
	})

	b.Run("Rollout", func(b *testing.B) {
		rollout := provision(hosts[:1000], "state_dir = '~/ledger'\nrollout = { batches = [1, '100%'], before = 'true', after = 'true' }\n"+steps(1))
		require.Contains(b, rollout.output, "1000 hosts: 1000 changed")
		b.ReportMetric(rollout.wall.Seconds(), "s/1000-hosts")
		atMost(b, "peak-MiB", rollout.peakMiB, 300)
	})
}
