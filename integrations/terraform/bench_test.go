package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

// BenchmarkIdlePlan holds a plan of 50 hosts to twice sub's own, plus a plan of nothing.
func BenchmarkIdlePlan(b *testing.B) {
	p, empty, sub := newProject(b, tofu(b), 50), newProject(b, tofu(b), 0), lab.Sub(b)
	var steps, addresses []string
	for i := range 20 {
		steps = append(steps, step(fmt.Sprint("s", i))) // the same text in HCL and TOML
	}
	for _, server := range p.servers {
		addresses = append(addresses, fmt.Sprintf("%q", server.Address))
	}
	p.fleet(strings.Join(steps, ""))
	p.write("sub.toml", fmt.Sprintf("ssh.opts = [%q]\ncollect = [{ type = 'gen/list', hosts = [%s] }]\nprovision = { gen = 'g', state_dir = '~/.sub', cmds = [%s] }",
		remote.Quote(p.Flags()...), strings.Join(addresses, ","), strings.Join(steps, "")))
	p.apply(0)

	runs := []func(){func() { p.plan(idle) }, func() { p.runProgram(0, sub, "plan", "--exit-code") }, func() { empty.plan(idle) }}
	times := make([][]float64, len(runs))
	for range 7 { // in turn, so that a busy machine slows each alike
		for i, run := range runs {
			began := time.Now()
			run()
			times[i] = append(times[i], time.Since(began).Seconds())
		}
	}
	median := func(i int) float64 { return slices.Sorted(slices.Values(times[i]))[len(times[i])/2] }
	for i, unit := range []string{"tofu-s", "sub-s", "empty-s"} {
		b.ReportMetric(median(i), unit)
	}
	assert.LessOrEqual(b, median(0), 2*median(1)+median(2))
}
