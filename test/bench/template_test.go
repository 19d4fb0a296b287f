//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/test/internal/harness"
)

// BenchmarkTemplateThatListsTheFleet plans for hosts that refuse the connection, which comes after the rendering.
func BenchmarkTemplateThatListsTheFleet(b *testing.B) {
	op := harness.NewOperator(b)
	op.Lab()
	op.Write("list", "{{ range .hosts }}{{ .address }} {{ .name }}\n{{ end }}")
	seconds := func(hosts int) float64 {
		op.Steps(fmt.Sprintf(`cmds = [{ name = "put", files = [{ src = "list", dest = "/srv/list", template = true }] }]
[[collect]]
type = "gen/list"
hosts = ["127.1.{1..%d}.{1..250}:%d"]`, hosts/250, lab.FreePort(b)))
		var all []float64
		for range 5 {
			began := time.Now()
			require.Contains(b, op.Sub(1, "plan"), fmt.Sprint(hosts, " unreachable"))
			all = append(all, time.Since(began).Seconds())
		}
		b.Logf("%d hosts: %.2f s", hosts, median(all))
		return median(all)
	}
	benchlab.AtMost(b, "times-500-hosts", seconds(5000)/seconds(500), 12)
}
