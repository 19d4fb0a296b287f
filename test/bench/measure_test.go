//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sub/sub/test/internal/harness"
)

type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
	output    string
}

func measure(b *testing.B, dir string, args ...string) cost {
	b.Helper()
	op := harness.OperatorAt(b, dir)
	op.Timeout = 30 * time.Minute
	began := time.Now()
	run := op.StartProgram(args[0], args[1:]...)
	state := run.Wait()
	wall := time.Since(began)
	usage, _ := state.SysUsage().(*syscall.Rusage)
	return cost{wall, state.UserTime() + state.SystemTime(), float64(usage.Maxrss) / 1024, run.Exits(0)}
}

func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

// describe writes a sub.toml, and returns its folder. The text goes on from the keys of [provision].
func describe(b *testing.B, dir string, flags, hosts []string, text string) string {
	b.Helper()
	op := harness.OperatorAt(b, dir)
	op.Flags = flags
	op.Write("hosts", strings.Join(hosts, "\n"))
	op.Describe("[[collect]]\ntype = 'gen/file'\npath = 'hosts'\n[provision]\ngen = 'g'\n" + text)
	return dir
}

func steps(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "[[provision.cmds]]\nname = 's%d'\ncmd = 'echo s%[1]d >> ran'\n", i)
	}
	return text.String()
}

// stepsWithMarkers is steps for a tool without a ledger.
func stepsWithMarkers(count int) string {
	return scriptOfSteps(count, "[ -e s%d ] || { sh -ec 'echo s%[1]d >> ran'; : > s%[1]d; }\n")
}

// scriptOfSteps formats the line once for each step's number.
func scriptOfSteps(count int, line string) string {
	script := "set -e\n"
	for i := range count {
		script += fmt.Sprintf(line, i)
	}
	return script
}
