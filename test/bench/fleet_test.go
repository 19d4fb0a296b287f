//go:build bench

package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/lists"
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
// It answers each line with the counts of logins.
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
	answers := json.NewEncoder(os.Stdout)
	_ = answers.Encode(fleet.Flags())
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		_ = answers.Encode(lists.Map(fleet.Hosts, (*sshtest.Host).Logins))
	}
}

// largeFleet is served by the second process.
type largeFleet struct {
	flags, hosts []string
	homes        harness.Folder // each is named as its host is
	// logins counts each host's so far.
	logins func() []int
}

func startFleet(b *testing.B) largeFleet {
	b.Helper()
	port := fmt.Sprint(lab.FreePort(b))
	fleet := largeFleet{hosts: addresses(port), homes: harness.FolderAt(b, inMemory(b))}
	server := exec.Command(os.Args[0]) //nolint:noctx // it ends with its input
	server.Env, server.Stderr = append(os.Environ(), "BENCH_FLEET_DIR="+fleet.homes.Dir, "BENCH_FLEET_PORT="+port), os.Stderr
	input, err := server.StdinPipe()
	require.NoError(b, err)
	output, err := server.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, server.Start())
	b.Cleanup(func() {
		_ = input.Close()
		_ = server.Wait()
	})
	answers := json.NewDecoder(output)
	require.NoError(b, answers.Decode(&fleet.flags))
	fleet.logins = func() (counts []int) {
		fmt.Fprintln(input)
		require.NoError(b, answers.Decode(&counts))
		return counts
	}
	return fleet
}

// provision runs sub in a folder, with few files to spare. It also returns the most logins to any host.
func (f largeFleet) provision(b *testing.B, dir string) (run cost, logins float64) {
	b.Helper()
	before := f.logins()
	run = measure(b, dir, "sh", "-c", `ulimit -n 1024 && exec "$0" provision`, lab.Sub(b))
	for i, count := range f.logins() {
		logins = max(logins, float64(count-before[i]))
	}
	return run, logins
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
	fleet := startFleet(b)
	hosts := fleet.hosts
	provision := func(hosts []string, text string) cost {
		run, _ := fleet.provision(b, describe(b, b.TempDir(), fleet.flags, hosts, text))
		return run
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
