//go:build bench

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

// BenchmarkRivals has each tool run the same 20 commands once, in its own idiom,
// and then find that nothing is left to do.
func BenchmarkRivals(b *testing.B) {
	const hostCount, stepCount = 20, 20
	l := lab.New(b)
	var hosts []*lab.Host
	var addresses []string
	inventory := ""
	for i := range hostCount {
		host := l.Start(lab.Options{Isolated: true})
		hosts, addresses = append(hosts, host), append(addresses, host.Address)
		inventory += fmt.Sprintf("host%d ansible_host=127.0.0.1 ansible_port=%d ansible_python_interpreter=/usr/bin/python3\n", i, host.Port)
	}
	dir := describe(b, lab.Dir(b), l.Flags(), addresses, steps(stepCount))

	playbook := "- hosts: all\n  gather_facts: false\n  tasks:\n"
	for i := range stepCount {
		playbook += fmt.Sprintf("    - shell: { cmd: 'echo s%d >> ran; touch s%[1]d', creates: s%[1]d }\n", i)
	}
	flags := remote.Quote(l.Flags()...)
	lab.Write(b, filepath.Join(dir, "steps.sh"), stepsWithMarkers(stepCount))
	lab.Write(b, filepath.Join(dir, "play.yml"), playbook)
	lab.Write(b, filepath.Join(dir, "inventory"), inventory)
	lab.Write(b, filepath.Join(dir, "ansible.cfg"), fmt.Sprintf(
		"[defaults]\nforks = %d\nlocal_tmp = %s/tmp\n[ssh_connection]\npipelining = true\ncontrol_path_dir = %[2]s/cp\nssh_args = %s -o ControlMaster=auto -o ControlPersist=30s\n",
		hostCount, dir, flags))

	for _, tool := range []struct {
		name string
		runs int
		args []string
	}{
		{"sub", 5, []string{lab.Sub(b), "provision"}},
		{"pssh", 5, []string{"sh", "-c", `exec "$0" -h hosts -p 64 -x "$1" -I sh < steps.sh`, lab.Need(b, "parallel-ssh"), flags}},
		{"ansible", 1, []string{lab.Need(b, "ansible-playbook"), "-i", "inventory", "play.yml"}},
	} {
		b.Run(tool.name, func(b *testing.B) {
			var first, again []float64
			for range tool.runs {
				for _, host := range hosts {
					measure(b, host.Path("/"), "sh", "-c", "rm -rf var/lib/sub root/*")
				}
				measure(b, dir, "sync")
				first = append(first, measure(b, dir, tool.args...).wall.Seconds())
				again = append(again, measure(b, dir, tool.args...).wall.Seconds())
				for _, host := range hosts {
					ran, err := os.ReadFile(host.Path("/root/ran"))
					require.NoError(b, err)
					require.Len(b, strings.Fields(string(ran)), stepCount)
				}
			}
			b.ReportMetric(median(first), "s/first-run")
			b.ReportMetric(median(again), "s/nothing-to-do")
		})
	}
}
