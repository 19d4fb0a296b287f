//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

func TestRolling(t *testing.T) {
	hosts := newFleet(t)
	e := hosts.checkOut("rolling")
	names, rows := e.moveBackendsToLoopback()
	for _, name := range names {
		hosts.boot(name)
	}
	thrice := func(outcome string) []string { return slices.Repeat([]string{outcome}, 3) }
	url := e.startBalancer()

	e.listBackends(rows[:3])
	require.Equal(t, thrice("changed install release"), e.provision(0, "-f", "web-1.toml", "--claim"))
	visitors := visit(t, url)
	visitors.requirePages("release v1")

	t.Log("a release, which restarts every server")
	e.Edit("web-1.toml", `release = "v1"`, `release = "v2"`)
	require.Equal(t, thrice("changed release"), e.provision(0, "-f", "web-1.toml"))
	visitors.requirePages("release v2")

	t.Log("generation 2 comes up beside generation 1, which then leaves")
	e.listBackends(rows)
	e.Sub(1, "test", "-f", "web-2.toml", "enough_to_retire_web_1")
	require.Equal(t, slices.Concat(thrice("ok"), thrice("skipped")), e.provision(0, "-f", "web-1.toml"))
	require.Equal(t, slices.Concat(thrice("skipped"), thrice("changed install release")), e.provision(0, "-f", "web-2.toml"))
	e.Sub(0, "status", "-f", "web-2.toml")
	e.Sub(0, "test", "-f", "web-2.toml")
	for _, name := range names[:3] {
		e.StartProgram("./balancer.sh", "out", name).Exits(0)
		e.Sub(0, "exec", "-f", "web-1.toml", "--limit", name, "--sudo", "--", "service nginx stop")
	}
	e.listBackends(rows[3:])
	visitors.requirePages("release v2")

	t.Log("a broken release stops at the canary, however often it is pushed")
	e.Edit("web-2.toml", `release = "v2"`, `release = "v3"`)
	require.Equal(t, []string{"failed release", "not-started", "not-started"}, e.provision(1, "-f", "web-2.toml"))
	require.Contains(t, e.Sub(1, "provision", "-f", "web-2.toml"), "serves_the_release")
	e.Sub(0, "status", "-f", "web-2.toml")
	visitors.requirePages("release v2")
	e.Edit("web-2.toml", `release = "v3"`, `release = "v2"`)
	require.Equal(t, []string{"changed release", "ok", "ok"}, e.provision(0, "-f", "web-2.toml"))
	visitors.requirePages("release v2")

	requests, failures := visitors.count()
	t.Logf("%d requests, %d failed", requests, len(failures))
	require.Empty(t, failures)

	t.Log("the count can fail: a server that stops without being drained is noticed")
	e.Sub(0, "exec", "-f", "web-2.toml", "--limit", names[3], "--sudo", "--", "service lighttpd stop")
	require.Eventually(t, func() bool { _, failures := visitors.count(); return len(failures) > 0 }, harness.Patience, tick)
}

// moveBackendsToLoopback returns the names of the balancer's six servers, and their rows for listBackends.
func (e *example) moveBackendsToLoopback() (names, rows []string) {
	e.t.Helper()
	for i := range 6 {
		name, port := fmt.Sprintf("web%d.example.org", i+1), lab.FreePort(e.t)
		names, rows = append(names, name), append(rows, fmt.Sprintf("%s,127.0.0.1,%d\n", name, port))
		e.Edit("haproxy.cfg", name+":8080", fmt.Sprint("127.0.0.1:", port))
	}
	return names, rows
}

func (e *example) listBackends(rows []string) {
	e.t.Helper()
	e.Write("hosts.csv", "host,listen,http_port\n"+strings.Join(rows, ""))
}

// startBalancer returns the URL that it serves.
func (e *example) startBalancer() string {
	t := e.t
	t.Helper()
	lab.Need(t, "socat")
	address := fmt.Sprint("127.0.0.1:", lab.FreePort(t))
	e.Env = append(e.Env, "HAPROXY_BIND="+address)
	e.Env = append(e.Env, "HAPROXY_SOCKET="+e.Path("haproxy.sock"))
	serve(t, e.Command(t.Context(), lab.Need(t, "haproxy"), "-db", "-f", e.Path("haproxy.cfg")), address)
	return "http://" + address
}

// traffic is four clients, each making at most 50 requests a second until the test ends.
type traffic struct {
	t        *testing.T
	mutex    sync.Mutex
	releases []string // one for each request that succeeded
	failures []error
}

var releaseInPage = regexp.MustCompile(`release v\d+`)

func visit(t *testing.T, url string) *traffic {
	v := &traffic{t: t}
	var clients sync.WaitGroup
	t.Cleanup(clients.Wait)
	for range 4 {
		clients.Go(func() {
			// Go would silently retry on a connection that it had used before.
			client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
			for ; t.Context().Err() == nil; time.Sleep(time.Second / 50) {
				v.record(fetch(client, url))
			}
		})
	}
	return v
}

func (v *traffic) record(page string, err error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if err != nil {
		v.failures = append(v.failures, fmt.Errorf("%s: %w", time.Now().Format(time.TimeOnly), err))
	} else {
		v.releases = append(v.releases, releaseInPage.FindString(page))
	}
}

func (v *traffic) count() (requests int, failures []error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return len(v.releases) + len(v.failures), slices.Clone(v.failures)
}

// requirePages waits for more requests, of which the last hundred must all show the release.
func (v *traffic) requirePages(release string) {
	v.t.Helper()
	before, _ := v.count()
	require.Eventually(v.t, func() bool { now, _ := v.count(); return now >= before+120 }, harness.Patience, tick)
	v.mutex.Lock()
	defer v.mutex.Unlock()
	require.Empty(v.t, v.failures)
	require.Equal(v.t, slices.Repeat([]string{release}, 100), v.releases[len(v.releases)-100:])
}
