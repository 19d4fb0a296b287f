package app

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/cmd/internal/report"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/sshtest"
	"github.com/sub/sub/remote"
)

func watcherOfOneHost(t *testing.T) *watcher {
	t.Helper()
	lab.NeedLinux(t)
	dir := t.TempDir()
	hosts, err := sshtest.Start(dir, "a")
	require.NoError(t, err)
	t.Cleanup(hosts.Close)
	flags, err := json.Marshal(remote.Quote(hosts.Flags()...))
	require.NoError(t, err)
	lab.Write(t, filepath.Join(dir, fleet.DefaultFile), fmt.Sprintf(`
ssh.opts = [%s]
collect = [{ type = "gen/list", hosts = [%q] }]
provision = { gen = "g", state_dir = "~/ledger", cmds = [{ name = "up", cmd = "touch up", repeatable = true, probe = "test -e up" }] }
test = { ours = 'host.gen == "g"', never = "false" }
`, flags, hosts.Hosts[0].Address))
	nowhere := report.Stream{Writer: io.Discard}
	console := Console{Out: nowhere, Err: nowhere, Dir: dir, Stop: make(chan struct{})}
	return newWatcher(New(console, Options{}), WatchOptions{Apply: true})
}

// Each round logs in and starts real shells, so no fake clock could shorten it.
func TestWatchLeaksNothingFromRoundToRound(t *testing.T) {
	w := watcherOfOneHost(t)
	type usage struct{ heap, descriptors, goroutines int }
	after := func(rounds int) usage {
		for range rounds {
			require.NoError(t, w.runRound(t.Context()))
		}
		time.Sleep(time.Second / 4) // for the last round's connections to wind down
		runtime.GC()
		runtime.GC() // pools are emptied by the second
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		open, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return usage{int(memory.HeapAlloc), len(open), runtime.NumGoroutine()}
	}
	early, late := after(10), after(60)
	t.Logf("after 10 rounds %+v, after 70 %+v", early, late)
	assert.Less(t, late.heap, early.heap+96<<10)
	assert.Less(t, late.descriptors, early.descriptors+20)
	assert.Less(t, late.goroutines, early.goroutines+50)
}

func TestMetricsDescribeTheLastRound(t *testing.T) {
	w := watcherOfOneHost(t)
	address, stop, err := w.metrics.serve(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	defer stop()
	require.NoError(t, w.runRound(t.Context()))
	require.NoError(t, w.runRound(t.Context()))
	lab.Write(t, filepath.Join(w.Dir, fleet.DefaultFile), "not toml")
	require.Error(t, w.runRound(t.Context()))

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	for _, line := range []string{
		`sub_hosts{status="ok"} 1`, `sub_hosts{status="changed"} 0`, `sub_rounds_total{result="failed"} 2`,
		`sub_rounds_total{result="error"} 1`, `sub_test_failures{test="never"} 1`, `sub_test_failures{test="ours"} 0`,
	} {
		assert.Contains(t, string(page), "\n"+line+"\n")
	}
}
