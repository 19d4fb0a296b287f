//go:build bench && linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/internal/yard"
)

// byHand starts three containers on a network of their own, and removes them at once.
const byHand = `%[1]s network create trial
for name in web1 web2 web3; do %[1]s run -d --name $name --network trial %[2]s sleep 1000; done
%[1]s rm -f %[3]s web1 web2 web3
%[1]s network rm trial`

func BenchmarkRehearsal(b *testing.B) {
	const runs = 7
	for engine, atOnce := range map[yard.Engine]string{yard.Podman: "-t0", yard.Docker: ""} {
		b.Run(string(engine), func(b *testing.B) {
			y := yard.New(b, engine)
			op := y.Admit(harness.NewOperator(b))
			op.Write("sub.toml", "collect = [{ type = 'gen/list', hosts = ['192.0.2.{1..3}'] }]\n[provision]\ngen = 'g'\n"+steps(20))
			var floor, rehearsal []float64
			for range runs {
				began := time.Now()
				y.Shell(fmt.Sprintf(byHand, y.Program, yard.BusyBox, atOnce))
				floor = append(floor, time.Since(began).Seconds())
				took := measure(b, op.Dir, op.Binary, "rehearse", "--image", yard.BusyBox)
				require.Contains(b, took.output, "built 3 hosts")
				rehearsal = append(rehearsal, took.wall.Seconds())
			}
			b.Logf("%.2f s beside %.2f s by hand", median(rehearsal), median(floor))
			benchlab.AtMost(b, "x-by-hand", median(rehearsal)/median(floor), 3)
		})
	}
}
