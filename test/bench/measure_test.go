//go:build bench

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
	output    string
}

func measure(b *testing.B, dir string, args ...string) cost {
	b.Helper()
	command := exec.CommandContext(b.Context(), args[0], args[1:]...)
	command.Dir = dir
	// A file, since Ansible's ssh masters would hold a pipe open.
	log, err := os.Create(filepath.Join(b.TempDir(), "log"))
	require.NoError(b, err)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	began := time.Now()
	err = command.Run()
	wall := time.Since(began)
	output, _ := os.ReadFile(log.Name())
	require.NoError(b, err, "%s", output[max(len(output)-2000, 0):])
	usage, _ := command.ProcessState.SysUsage().(*syscall.Rusage)
	return cost{wall, command.ProcessState.UserTime() + command.ProcessState.SystemTime(), float64(usage.Maxrss) / 1024, string(output)}
}

func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

func atMost(b *testing.B, unit string, figure, bar float64) {
	b.Helper()
	b.ReportMetric(figure, unit)
	if figure > bar {
		b.Errorf("%s is %.2f, and the bar is %g", unit, figure, bar)
	}
}

// describe writes a sub.toml, and returns its folder. The text goes on from the keys of [provision].
func describe(b *testing.B, dir string, flags, hosts []string, text string) string {
	b.Helper()
	options, err := json.Marshal(remote.Quote(flags...))
	require.NoError(b, err)
	lab.Write(b, filepath.Join(dir, "hosts"), strings.Join(hosts, "\n"))
	lab.Write(b, filepath.Join(dir, "sub.toml"),
		fmt.Sprintf("ssh.opts = [%s]\ncollect = [{ type = 'gen/file', path = 'hosts' }]\n[provision]\ngen = 'g'\n%s", options, text))
	return dir
}

func steps(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "[[provision.cmds]]\nname = 's%d'\ncmd = 'echo s%[1]d >> ran'\n", i)
	}
	return text.String()
}
