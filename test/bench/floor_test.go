//go:build bench

package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
	"github.com/sub/sub/test/internal/harness"
)

// diskless is a host with nothing to flush. All the hosts share one disk, whose pace would be all that is measured.
var diskless = lab.Options{Isolated: true, Prepare: `mount -o remount,bind,ro /proc/sys/kernel/random/boot_id
for folder in /var/lib /srv /tmp /root /home; do mount -t tmpfs -o mode=755 memory $folder; done`}

// race is the same steps and facts for sub and for the floor, on sshd hosts whose files are in memory.
type race struct {
	*harness.Operator
	b     *testing.B
	steps int
}

func newRace(b *testing.B, hostCount, stepCount int, link harness.Link) race {
	const factCount = 20
	r := race{Operator: harness.NewOperator(b), b: b, steps: stepCount}
	measure(b, ".", "go", "build", "-tags", "bench", "-o", r.Path("floor"), "./floor")
	for i := range hostCount {
		r.SSHD(diskless)
		if link.Delay > 0 {
			r.Hosts[i] = r.Relay(r.Hosts[i], link).Address
		}
	}
	facts := "[query]\n"
	for i := range factCount {
		facts += fmt.Sprintf("f%d = 'echo 1'\n", i)
	}
	r.Steps(steps(stepCount) + facts)
	r.Write("provision.sh", stepsWithMarkers(stepCount))
	r.Write("query.sh", strings.Repeat("sh -c 'echo 1'\n", factCount))
	r.Write("wipe.sh", "rm -rf /var/lib/sub /root/*")
	r.Write("count.sh", "wc -l <ran")
	return r
}

func (r race) floor(script string) cost {
	return measure(r.b, r.Dir, slices.Concat([]string{r.Path("floor"), r.Lab().Identity, r.Lab().KnownHosts, script + ".sh"}, r.Hosts)...)
}

// run returns the median seconds of sub's command and the floor's script, taken in turn.
func (r race) run(command, script string, runs int, blank bool) (ours, floor float64) {
	var oursAll, floorAll []float64
	for range runs {
		if blank {
			r.floor("wipe")
		}
		oursAll = append(oursAll, measure(r.b, r.Dir, lab.Sub(r.b), command).wall.Seconds())
		floorAll = append(floorAll, r.floor(script).wall.Seconds())
	}
	require.Equal(r.b, strings.Repeat(fmt.Sprintln(2*r.steps), len(r.Hosts)), r.floor("count").output, "each is to have run every step once")
	r.b.Logf("%s: %.3f s beside %s.sh's %.3f s", command, median(oursAll), script, median(floorAll))
	return median(oursAll), median(floorAll)
}

func ratio(ours, floor float64) float64 { return ours / floor }

const slowRoundTrip = 200 * time.Millisecond

func tripsBeyond(ours, floor float64) float64 { return (ours - floor) / slowRoundTrip.Seconds() }

func BenchmarkFloorOfFiftyHosts(b *testing.B) {
	r := newRace(b, 50, 20, harness.Link{})
	benchlab.AtMost(b, "times/first-run", ratio(r.run("provision", "provision", 7, true)), 4.5)
	benchlab.AtMost(b, "times/nothing-to-do", ratio(r.run("provision", "provision", 25, false)), 1.2)
	benchlab.AtMost(b, "times/facts", ratio(r.run("query", "query", 15, false)), 1.5)
}

func newRoleRace(b *testing.B, hostCount int, link harness.Link) race {
	r := newRace(b, hostCount, rolePairs, link)
	r.Steps(role(rolePairs))
	r.Write("provision.sh", roleWithMarkers(rolePairs))
	return r
}

func BenchmarkFloorOfARole(b *testing.B) {
	r := newRoleRace(b, 50, harness.Link{})
	benchlab.AtMost(b, "times/first-run", ratio(r.run("provision", "provision", 7, true)), 6.5)
}

func BenchmarkFloorOfARoleOnASlowLink(b *testing.B) {
	r := newRoleRace(b, 1, harness.Link{Delay: slowRoundTrip / 2})
	benchlab.AtMost(b, "trips/first-run", tripsBeyond(r.run("provision", "provision", 3, true)), 8)
	benchlab.AtMost(b, "trips/nothing-to-do", tripsBeyond(r.run("provision", "provision", 3, false)), 2)
}

func BenchmarkFloorOfALongHistory(b *testing.B) {
	r := newRace(b, 4, 500, harness.Link{})
	r.run("provision", "provision", 1, true)
	benchlab.AtMost(b, "times/nothing-to-do", ratio(r.run("provision", "provision", 9, false)), 2)
}

func BenchmarkFloorOfASlowLink(b *testing.B) {
	r := newRace(b, 1, 20, harness.Link{Delay: slowRoundTrip / 2})
	benchlab.AtMost(b, "trips/first-run", tripsBeyond(r.run("provision", "provision", 3, true)), 5)
	benchlab.AtMost(b, "trips/nothing-to-do", tripsBeyond(r.run("provision", "provision", 3, false)), 1.5)
	benchlab.AtMost(b, "trips/facts", tripsBeyond(r.run("query", "query", 3, false)), 1.5)
}

func BenchmarkSmallFilesBesideTar(b *testing.B) {
	op := harness.NewOperator(b)
	host := op.SSHD(diskless)
	writeSite(b, op.Dir)
	op.Steps("cmds = [{ name = 'put', files = [{ src = 'site', dest = '/srv/site' }] }]")
	ssh := fmt.Sprintf("ssh %s -p %d 127.0.0.1 ", remote.Quote(op.Lab().Flags()...), host.Port)
	var ours, theirs []float64
	for range 7 {
		theirs = append(theirs, measure(b, op.Dir, "sh", "-c", "tar c site | "+ssh+"'mkdir /srv/tar && tar x -C /srv/tar'").wall.Seconds())
		ours = append(ours, measure(b, op.Dir, lab.Sub(b), "provision").wall.Seconds())
		measure(b, op.Dir, "sh", "-c", ssh+"'diff -r /srv/site /srv/tar/site && rm -rf /var/lib/sub /srv/*'")
	}
	b.Logf("%.3f s beside %.3f s", median(ours), median(theirs))
	benchlab.AtMost(b, "times-tar", median(ours)/median(theirs), 2)
}
