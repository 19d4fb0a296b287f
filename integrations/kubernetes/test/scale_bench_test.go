//go:build bench

package test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lists"
)

// BenchmarkScale has three replicas bring one large Fleet to Ready, and then watches two idle rounds.
func BenchmarkScale(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(size, "Hosts"), func(b *testing.B) {
			f := &largeFleet{namespace: newNamespace(b), hosts: benchlab.StartFleet(b, size)}
			for range 3 {
				f.replicas = append(f.replicas, f.startReplica())
			}
			largestObject := f.weighObjects()
			figure := func(unit string, value float64) {
				b.ReportMetric(value, unit)
				b.Logf("%s: %.1f", unit, value) // a failure prints no metric
			}
			figure("s/first-run", f.firstRun().Seconds())
			b.Logf("peak MiB so far: %.0f", lists.Map(f.replicas, peakMiB))

			var share float64
			for range 2 {
				took, observed := f.idleRound()
				figure("s/idle-round", took)
				b.Logf("hosts that each replica observed: %.0f", observed)
				share = max(share, slices.Max(observed)/float64(size))
			}
			peaks, largest := lists.Map(f.replicas, peakMiB), largestObject()
			b.Logf("peak MiB: %.0f; the largest object has %d bytes", peaks, largest)
			benchlab.AtMost(b, "peak-MiB", slices.Max(peaks), 300)
			benchlab.AtMost(b, "KiB/object", float64(largest)/1024, 256)
			// A thousand hosts make four slices, of which one replica must take two.
			if size > 1000 {
				benchlab.AtMost(b, "share/replica", share, 0.5)
			}
		})
	}
}

// largeFleet is a Fleet of thousands of hosts, and its replicas.
type largeFleet struct {
	*namespace
	hosts    *benchlab.Fleet
	replicas []*replica
}

// firstRun returns how long the Fleet took to be Ready.
func (f *largeFleet) firstRun() time.Duration {
	// The hosts have one key, and a line for each would not fit in a Secret.
	line, _, _ := strings.Cut(contentOf(f.hosts.KnownHosts), "\n")
	_, portAndKey, _ := strings.Cut(line, "]")
	f.secret("deploy", map[string]string{"ssh-privatekey": contentOf(f.hosts.Identity), "known_hosts": "[127.1.*]" + portAndKey + "\n"})
	f.configMap("inventory", "", map[string]string{"hosts": strings.Join(f.hosts.Hosts, "\n")})
	began := time.Now()
	f.apply(fmt.Sprintf(`
apiVersion: %s
kind: Fleet
metadata: {name: large}
spec:
  interval: 15s
  credentials: {secretName: deploy}
  configMaps: [inventory]
  config:
    ssh: {user: deploy}
    collect: [{type: gen/file, path: hosts}]
    provision: {gen: g, state_dir: ~/ledger, cmds: [{name: once, cmd: echo once >>ran}, {name: again, repeatable: true, cmd: echo again >>ran}]}
`, api.Version))
	f.awaitRound()
	took := time.Since(began)
	f.requireDone()
	return took
}

// idleRound starts in the pause before one. It returns its seconds, and how many hosts each replica observed.
func (f *largeFleet) idleRound() (seconds float64, observed []float64) {
	const series = "sub_observed_hosts_total"
	before, requests := f.metrics(series), len(f.requests())
	f.awaitRound()
	observed = f.metrics(series)
	total := 0
	for i := range observed {
		observed[i] -= before[i]
		total += int(observed[i])
	}
	assert.Equal(f.t, len(f.hosts.Hosts), total, "each host is to be observed once")

	writes := map[string]int{}
	for _, each := range f.requests()[requests:] {
		if each.writes() {
			writes[each.ObjectRef.Resource]++
		}
	}
	f.t.Logf("an idle round's writes: %v", writes)
	assert.Equal(f.t, []string{"leases"}, slices.Collect(maps.Keys(writes)), "an idle round is to write only Leases")
	seconds = slices.Max(f.metrics(`sub_fleet_round_duration_seconds{fleet="large"}`))
	f.requireDone()
	return seconds, observed
}

func (f *largeFleet) metrics(series string) []float64 {
	return lists.Map(f.replicas, func(r *replica) float64 { return r.metric(series) })
}

// awaitRound waits until one more has ended, which may be far longer than await allows.
func (f *largeFleet) awaitRound() {
	ended := func() float64 { return slices.Max(f.metrics(`sub_fleet_last_round_timestamp_seconds{fleet="large"}`)) }
	for before, deadline := ended(), time.Now().Add(time.Hour); ended() <= before; time.Sleep(2 * time.Second) {
		require.True(f.t, time.Now().Before(deadline), "the round does not end")
	}
}

func (f *largeFleet) requireDone() {
	object := f.get("large")
	require.Equal(f.t, "Done", reasonOf(object), "%+v", object.Status)
	require.Equal(f.t, &api.Counts{Total: len(f.hosts.Hosts), OK: len(f.hosts.Hosts)}, object.Status.Hosts)
	for _, host := range f.hosts.Hosts {
		require.Equal(f.t, "once\nagain\n", contentOf(filepath.Join(f.hosts.Dir, host, "ran")), host)
	}
}

// weighObjects returns a function that ends it, and tells the most bytes of JSON that any version of a Fleet or slice has had.
func (n *namespace) weighObjects() (largest func() int) {
	ctx, stop := context.WithCancel(n.t.Context())
	var watches sync.WaitGroup
	n.t.Cleanup(watches.Wait)
	sizes := make([]int, 2)
	for i, resource := range []string{"fleets", "fleetslices"} {
		watch := exec.CommandContext(ctx, tool(n.t, "kubectl"), "--kubeconfig", n.kubeconfig, "get", "--raw",
			fmt.Sprintf("/apis/%s/namespaces/%s/%s?watch=true&timeoutSeconds=7200", api.Version, n.name, resource))
		output, err := watch.StdoutPipe()
		require.NoError(n.t, err)
		require.NoError(n.t, watch.Start())
		watches.Go(func() {
			for events := json.NewDecoder(output); ; {
				var event struct{ Object json.RawMessage }
				if events.Decode(&event) != nil {
					break
				}
				sizes[i] = max(sizes[i], len(event.Object))
			}
			_ = watch.Wait() // it is killed
			assert.Error(n.t, ctx.Err(), "the watch of %s ended early", resource)
		})
	}
	return func() int {
		stop()
		watches.Wait()
		assert.NotContains(n.t, sizes, 0, "a watch saw nothing")
		return slices.Max(sizes)
	}
}

// peakMiB is the most memory that has been resident.
func peakMiB(r *replica) float64 {
	_, rest, _ := strings.Cut(contentOf(fmt.Sprintf("/proc/%d/status", r.Process.Pid)), "VmHWM:")
	var kib float64
	_, err := fmt.Sscan(rest, &kib)
	require.NoError(r.n.t, err)
	return kib / 1024
}
