//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/test/internal/harness"
)

func BenchmarkEstateStatus(b *testing.B) {
	const fileCount, hostCount, runs = 10, 50, 7
	op := harness.NewOperator(b)
	var hosts []*harness.SSHDHost
	for range hostCount {
		hosts = append(hosts, op.SSHD(diskless))
	}
	for i := range fileCount {
		op.Describe(fmt.Sprintf("[provision]\ngen = 'g%d'\nlayer = 'l%[1]d'\n", i) + steps(5))
		op.Write(fmt.Sprintf("layers/%d.toml", i), op.Read("sub.toml"))
	}
	op.Write("sub.toml", "estate.files = ['layers/*.toml']")
	measure(b, op.Dir, lab.Sub(b), "provision")

	var one, all []float64
	before := lists.Map(hosts, (*harness.SSHDHost).Logins)
	for range runs {
		one = append(one, measure(b, op.Dir, lab.Sub(b), "status", "-f", "layers/0.toml").wall.Seconds())
		took := measure(b, op.Dir, lab.Sub(b), "status")
		require.Contains(b, took.output, "50 hosts: 50 ok")
		all = append(all, took.wall.Seconds())
	}
	for i, host := range hosts {
		require.Equal(b, before[i]+2*runs, host.Logins(), "one login for each command")
	}
	b.Logf("%.3f s beside one file's %.3f s", median(all), median(one))
	benchlab.AtMost(b, "x-one-file", median(all)/median(one), 2)
}

func BenchmarkOldIDs(b *testing.B) {
	const ids, runs = 1000, 21
	fresh, used := harness.NewOperator(b), harness.NewOperator(b)
	for _, op := range []*harness.Operator{fresh, used} {
		op.SSHD(diskless)
		op.Steps(steps(20) + "[[task.t.cmds]]\nname = 'a'\ncmd = 'echo >>tasks'")
		op.Sub(0, "provision")
		op.Sub(0, "run", "t", "--id", "0")
	}
	for id := range ids {
		used.Sub(0, "run", "t", "--id", fmt.Sprint(id))
	}
	require.Equal(b, fmt.Sprintln(ids), used.Report(0, "exec", "wc -l <tasks").Hosts[0].Output)
	for name, command := range map[string][]string{"provision": {"provision"}, "old-id": {"run", "t", "--id", "0"}, "new-id": {"run", "t"}} {
		seconds := map[*harness.Operator][]float64{}
		for range runs {
			for _, op := range []*harness.Operator{fresh, used} {
				seconds[op] = append(seconds[op], measure(b, op.Dir, append([]string{lab.Sub(b)}, command...)...).wall.Seconds())
			}
		}
		b.Logf("%s: %.3f s beside %.3f s", name, median(seconds[used]), median(seconds[fresh]))
		benchlab.AtMost(b, name+"-x-one-id", median(seconds[used])/median(seconds[fresh]), 1.25)
	}
}
