package test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
)

// replica is a controller's process, which lasts as long as the test.
type replica struct {
	*exec.Cmd
	n                   *namespace
	logFile, metricsURL string
}

// controllerProgram is $SUB_CONTROLLER, or else this binary.
func controllerProgram() string { return cmp.Or(os.Getenv("SUB_CONTROLLER"), os.Args[0]) }

// startReplica starts one that may dial only the lower half of loopback.
func (n *namespace) startReplica(flags ...string) *replica {
	metrics := fmt.Sprint("127.0.0.1:", lab.FreePort(n.t))
	r := n.startProgram(controllerProgram(),
		append([]string{"run", "--namespace", n.name, "--allow-hosts", "127.0.0.0/9", "--metrics", metrics}, flags...)...)
	r.metricsURL = "http://" + metrics + "/metrics"
	return r
}

func (n *namespace) startProgram(program string, args ...string) *replica {
	dir := n.t.TempDir()
	r := &replica{Cmd: exec.Command(program, args...), n: n, logFile: filepath.Join(dir, "log")} //nolint:noctx // the cleanup ends it
	log, err := os.Create(r.logFile)
	require.NoError(n.t, err)
	defer log.Close()
	r.Env, r.Stdout, r.Stderr = []string{asController + "=1", "KUBECONFIG=" + n.account, "HOME=" + dir, "PATH=" + os.Getenv("PATH")}, log, log
	require.NoError(n.t, r.Start())
	n.t.Cleanup(func() {
		r.kill()
		assert.NotRegexp(n.t, "DATA RACE|panic", r.log())
		if n.t.Failed() {
			n.t.Logf("the end of a replica's log:\n%s", r.log()[max(len(r.log())-4000, 0):])
		}
	})
	return r
}

func (r *replica) kill() {
	_ = r.Process.Kill()
	_ = r.Wait()
}

func (r *replica) signal(signal syscall.Signal) { require.NoError(r.n.t, r.Process.Signal(signal)) }

func (r *replica) log() string {
	text, _ := os.ReadFile(r.logFile)
	return string(text)
}

func (r *replica) awaitLog(text string) {
	r.n.t.Helper()
	await(r.n.t, "the log to say "+text, func() bool { return strings.Contains(r.log(), text) })
}

// fetch returns "" unless the answer is 200.
func fetch(url string) string {
	response, err := http.Get(url) //nolint:noctx // loopback answers at once
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return ""
	}
	return string(text)
}

// metric returns 0 for a series, such as name{label="value"}, that is not served.
func (r *replica) metric(series string) float64 {
	_, rest, _ := strings.Cut(fetch(r.metricsURL), "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, _ := strconv.ParseFloat(text, 64)
	return value
}

// awaitRounds waits until the replica has led so many more of the Fleet web's.
func (r *replica) awaitRounds(more float64) {
	r.n.t.Helper()
	const series = `sub_fleet_rounds_total{fleet="web"}`
	wanted := r.metric(series) + more
	await(r.n.t, "more rounds", func() bool { return r.metric(series) >= wanted })
}
