//go:build bench

package bench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/test/internal/harness"
)

// keygen gives each host a key as long as WireGuard's.
const keygen = `[query]
key = "cat key"
[[provision.cmds]]
name = "keygen"
cmd = 'printf %044d $$ >key'
[[provision.cmds]]
name = "mesh"
repeatable = true
`

// BenchmarkMesh has every host write a line for each other host's key. The plain
// file, for comparison, has the same steps, and reads no other host.
func BenchmarkMesh(b *testing.B) {
	const size = 1000
	fleet := benchlab.StartFleet(b, size)
	hosts, homes := fleet.Hosts, harness.FolderAt(b, fleet.Dir)
	for _, mesh := range []struct {
		name, step    string
		lines, logins int
	}{
		{"Plain", `cmd = 'echo alone >peers'`, 1, 1},
		{"String", `let = { peers = 'join(map(filter(hosts, .name != host.name), .address + " " + .key), "\n")' }
cmd = 'echo "$peers" >peers'`, size - 1, 3},
		{"Tables", `let = { peers = 'map(filter(hosts, .name != host.name), ({address: .address, key: .key}))' }
files = [{ src = "peers.tmpl", dest = "~/peers", template = true }]`, size - 1, 3},
	} {
		b.Run(mesh.name, func(b *testing.B) {
			dir := describe(b, b.TempDir(), fleet.Flags, hosts, fmt.Sprintf("state_dir = '~/%s'\n%s%s", mesh.name, keygen, mesh.step))
			harness.FolderAt(b, dir).Write("peers.tmpl", "{{ range .vars.peers }}{{ .address }} {{ .key }}\n{{ end }}")
			for _, status := range []string{"changed", "ok"} {
				run, logins := provisionFleet(b, fleet, dir)
				require.Contains(b, run.output, fmt.Sprintf("%d hosts: %[1]d %s", size, status))
				b.Logf("%s: %.0f logins, %.0f MiB, %.1f s of CPU in %.0f s", status, logins, run.peakMiB, run.cpu.Seconds(), run.wall.Seconds())
				benchlab.AtMost(b, "logins/host-"+status, logins, float64(mesh.logins))
				benchlab.AtMost(b, "peak-MiB-"+status, run.peakMiB, 300)
			}
			for _, host := range hosts {
				require.Equal(b, mesh.lines, strings.Count(homes.Read(host+"/peers"), "\n"))
			}
			for _, host := range hosts { // they fill the memory that stands in for disks
				homes.Remove(host + "/peers")
				homes.Remove(host + "/.sub.ledgers") // the next mesh has a step of the same name
			}
		})
	}
}
