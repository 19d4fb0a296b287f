//go:build bench

package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
)

func BenchmarkLargeFetch(b *testing.B) {
	const size = 1 << 30
	l := lab.New(b)
	host, big := l.Start(lab.Options{}), filepath.Join(lab.Dir(b), "big")
	source, err := os.Create(big)
	require.NoError(b, err)
	_, err = io.CopyN(source, rand.NewChaCha8([32]byte{}), size)
	require.NoError(b, err)
	require.NoError(b, source.Sync())
	require.NoError(b, source.Close())

	// On a disk, sub waits for its flush and cat does not; so the bar is for memory.
	for name, dir := range map[string]string{"ToMemory": benchlab.InMemory(b), "ToDisk": lab.Dir(b)} {
		b.Run(name, func(b *testing.B) {
			describe(b, dir, l.Flags(), []string{host.Address}, "cmds = [{ name = 'unused', cmd = 'true' }]")
			run := func(args ...string) cost {
				require.NoError(b, os.Mkdir(dir+"/to", 0o700))
				defer os.RemoveAll(dir + "/to")
				return measure(b, dir, args...)
			}
			ssh := fmt.Sprintf("ssh %s -p %d 127.0.0.1 cat %s > to/big", remote.Quote(l.Flags()...), host.Port, big)
			var ours, theirs []float64
			var peak float64
			for range 5 {
				fetch := run(lab.Sub(b), "fetch", big, "--to", "to")
				ours, peak = append(ours, (size>>20)/fetch.wall.Seconds()), max(peak, fetch.peakMiB)
				theirs = append(theirs, (size>>20)/run("sh", "-c", ssh).wall.Seconds())
			}
			share := 100 * median(ours) / median(theirs)
			b.ReportMetric(median(ours), "sub-MiB/s")
			b.ReportMetric(median(theirs), "ssh-MiB/s")
			benchlab.AtMost(b, "peak-MiB", peak, 60)
			b.ReportMetric(share, "%-of-ssh")
			if name == "ToMemory" && share < 70 {
				b.Errorf("the fetch reaches %.0f%% of ssh's rate, and the bar is 70%%", share)
			}
		})
	}
}
