//go:build bench

package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
	"github.com/sub/sub/test/internal/harness"
)

// BenchmarkRivals has each tool run the same role in its own idiom, and then find that nothing is left to do.
func BenchmarkRivals(b *testing.B) {
	b.Run("20 hosts", func(b *testing.B) { raceRivals(b, 20, harness.Link{}) })
	b.Run("4 hosts 50 ms away", func(b *testing.B) { raceRivals(b, 4, harness.Link{Delay: 25 * time.Millisecond}) })
}

func raceRivals(b *testing.B, hostCount int, link harness.Link) {
	op := harness.NewOperator(b)
	var hosts []*harness.SSHDHost
	inventory := ""
	for i := range hostCount {
		hosts = append(hosts, op.SSHD(lab.Options{Isolated: true}))
		if link.Delay > 0 {
			op.Hosts[i] = op.Relay(op.Hosts[i], link).Address
		}
		inventory += fmt.Sprintf("host%d ansible_host=%s ansible_python_interpreter=/usr/bin/python3\n", i, strings.Replace(op.Hosts[i], ":", " ansible_port=", 1))
	}
	dir := describe(b, lab.Dir(b), op.Flags, op.Hosts, role(rolePairs))

	playbook := "- hosts: all\n  gather_facts: false\n  tasks:\n" + numbered(rolePairs,
		"    - shell: { cmd: 'echo s%d >> ran; touch s%[1]d', creates: s%[1]d }\n    - copy: { content: \"%[1]d\\n\", dest: ~/c%[1]d }\n")
	flags := remote.Quote(op.Flags...)
	lab.Write(b, filepath.Join(dir, "steps.sh"), roleWithMarkers(rolePairs))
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
					require.Len(b, strings.Fields(host.Read("/root/ran")), rolePairs)
					require.Equal(b, fmt.Sprintln(rolePairs-1), host.Read(fmt.Sprint("/root/c", rolePairs-1)))
				}
			}
			b.ReportMetric(median(first), "s/first-run")
			b.ReportMetric(median(again), "s/nothing-to-do")
		})
	}
}
