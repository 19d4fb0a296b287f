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

const commandStep = "[[provision.cmds]]\nname = 's%d'\ncmd = 'echo s%[1]d >> ran'\n"

func steps(count int) string { return numbered(count, commandStep) }

// stepsWithMarkers is steps for a tool without a ledger.
func stepsWithMarkers(count int) string {
	return "set -e\n" + numbered(count, "[ -e s%d ] || { sh -ec 'echo s%[1]d >> ran'; : > s%[1]d; }\n")
}

const rolePairs = 15

// role is what users write: files between commands. Each of its pairs has one of each.
func role(pairs int) string {
	return numbered(pairs, commandStep+"[[provision.cmds]]\nname = 'c%[1]d'\nrepeatable = true\nfiles = [{ content = \"%[1]d\\n\", dest = '~/c%[1]d' }]\n")
}

// roleWithMarkers is role for a tool without a ledger.
func roleWithMarkers(pairs int) string {
	return stepsWithMarkers(pairs) + numbered(pairs, "echo %d > c%[1]d\n")
}

// numbered formats the text once for each step's number.
func numbered(count int, format string) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}
