package inventory

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// inOwnNetwork runs the test again in a network namespace, as root with the
// given capabilities, and reports whether this is that run. There, loopback and
// 192.0.2.1 answer, the rest of 192.0.2.0/24 is silent, 203.0.113.1 is prohibited,
// 203.0.113.2 is unreachable, and nothing else has a route.
func inOwnNetwork(t testing.TB, pingGroups, capabilities string) bool {
	t.Helper()
	if os.Getenv("SUB_TEST_OWN_NETWORK") != "" {
		return true
	}
	lab.NeedNamespaces(t)
	only, passed := []string{"-test.run", "^" + t.Name() + "$", "-test.v"}, "--- PASS: "+t.Name()
	benchmark, isBenchmark := t.(*testing.B)
	if isBenchmark {
		only, passed = []string{"-test.run", "^$", "-test.bench", "^" + t.Name() + "$"}, "ns/op"
	}
	cmd := exec.CommandContext(t.Context(), "unshare", "--net", "sh", "-ec", `
		"$1" link set lo up
		"$1" link add near type veth peer name far
		"$1" address add 192.0.2.1/24 dev near
		"$1" link set near up
		"$1" link set far up
		"$1" route add prohibit 203.0.113.1
		"$1" route add unreachable 203.0.113.2
		echo "$2" >/proc/sys/net/ipv4/ping_group_range
		shift 2
		exec "$@"`, "sh", lab.Need(t, "ip"), pingGroups,
		lab.Need(t, "setpriv"), "--bounding-set", capabilities, os.Args[0])
	cmd.Args = append(cmd.Args, only...)
	cmd.Env = append(os.Environ(), "SUB_TEST_OWN_NETWORK=1")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.Contains(t, string(output), passed)
	if isBenchmark {
		figure := regexp.MustCompile(`(\d+) ns/op`).FindSubmatch(output)
		nanoseconds, err := strconv.ParseFloat(string(figure[1]), 64)
		require.NoError(t, err)
		benchmark.ReportMetric(nanoseconds, "ns/op")
	}
	return false
}

func checkPing(t *testing.T) {
	t.Helper()
	options := dialing(t, "-F", os.DevNull)
	aliased := FromCommand{Format: CSV, Script: "echo host,address; echo alias,127.0.0.9"}
	found := collect(t, options, list("192.0.2.{70..1}", "127.0.0.{1..2}:2222"), aliased, IfPing{})
	assert.Equal(t, []string{"192.0.2.1", "127.0.0.1:2222", "127.0.0.2:2222", "alias"}, names(found.Hosts))
	assert.Equal(t, Dropped{"192.0.2.70", "no answer to 2 pings"}, found.Filters[0].Dropped[0])

	_, err := Collect(t.Context(), []Stage{list("198.51.100.1"), IfPing{}}, options)
	assert.ErrorContains(t, err, "could not probe 198.51.100.1", "no route is not the host's fault")

	brief := IfPing{Timeout: 200 * time.Millisecond, Count: 1}
	assert.Empty(t, collect(t, options, list("192.0.2.255", "203.0.113.{1..2}"), brief).Hosts)
	assert.Empty(t, collect(t, options, list("0.0.0.0"), brief).Hosts, "its reply comes from 127.0.0.1")

	checkOverlappingSweeps(t, options)

	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = Collect(ctx, []Stage{list("192.0.2.2"), IfPing{Timeout: time.Hour}}, options)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

// echoRequestsSent reads the kernel's count for this network namespace.
func echoRequestsSent(t *testing.T) string {
	t.Helper()
	counters, err := os.ReadFile("/proc/net/snmp")
	require.NoError(t, err)
	rows := regexp.MustCompile(`(?m)^Icmp: .*`).FindAllString(string(counters), 2)
	return strings.Fields(rows[1])[slices.Index(strings.Fields(rows[0]), "OutEchos")]
}

// checkOverlappingSweeps has three runs ping 600 hosts at once. Two in three
// answer, and the silent ones lie between them.
func checkOverlappingSweeps(t *testing.T, options Options) {
	t.Helper()
	var all, live []string
	for i := range 200 {
		pair := []string{fmt.Sprint("127.0.1.", i+1), fmt.Sprint("127.0.2.", i+1)}
		live = append(live, pair...)
		all = append(append(all, pair...), fmt.Sprint("192.0.2.", i+2))
	}
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			found, err := Collect(t.Context(), []Stage{list(all...), IfPing{}}, options)
			if assert.NoError(t, err) {
				assert.Equal(t, live, names(found.Hosts))
			}
		})
	}
	runs.Wait()
}

func BenchmarkPingOfASubnet(b *testing.B) {
	if !inOwnNetwork(b, "0 0", "-net_raw") {
		return
	}
	options := dialing(b, "-F", os.DevNull)
	for b.Loop() {
		found, err := Collect(b.Context(), []Stage{list("192.0.2.0/24"), IfPing{}}, options)
		require.NoError(b, err)
		require.Len(b, found.Hosts, 1)
	}
}

func TestPingWithARawSocket(t *testing.T) {
	if inOwnNetwork(t, "1 0", "+net_raw") {
		checkPing(t)
	}
}

func TestPingWithoutPrivilege(t *testing.T) {
	if inOwnNetwork(t, "0 0", "-net_raw") {
		// Only here is a broadcast denied: Go allows them on every raw socket.
		collect(t, dialing(t, "-F", os.DevNull), list("192.0.2.255"), IfPing{})
		assert.Equal(t, "0", echoRequestsSent(t), "a request that the kernel denies is not forced out")
		checkPing(t)
	}
}

func TestPingFallsBackToTheSystems(t *testing.T) {
	if !inOwnNetwork(t, "1 0", "-net_raw") {
		return
	}
	// The real one could not get its capability here either.
	dir := t.TempDir()
	standIn := lab.Write(t, filepath.Join(dir, "ping"), `#!/bin/sh
case $* in "-n -c 1 -W 1 127.0.0.1") ;; *192.0.2.2) exit 1 ;; *) echo not permitted >&2; exit 2 ;; esac`)
	require.NoError(t, os.Chmod(standIn, 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	options := dialing(t, "-F", os.DevNull)
	assert.Equal(t, []string{"127.0.0.1"}, names(collect(t, options, list("192.0.2.2", "127.0.0.1"), IfPing{}).Hosts))
	_, err := Collect(t.Context(), []Stage{list("192.0.2.3"), IfPing{}}, options)
	assert.ErrorContains(t, err, "not permitted")
}

func TestTheSystemsPingIsUnderstood(t *testing.T) {
	lab.Need(t, "ping")
	if !inOwnNetwork(t, "0 0", "+net_raw") {
		return
	}
	for address, want := range map[string]bool{"127.0.0.1": true, "192.0.2.2": false} {
		answered, err := systemPing(t.Context(), netip.MustParseAddr(address), time.Second)
		require.NoError(t, err)
		assert.Equal(t, want, answered, address)
	}
}
