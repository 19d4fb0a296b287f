//go:build bench

package bench

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lab"
	"github.com/sub/sub/remote"
	"github.com/sub/sub/test/internal/harness"
)

func BenchmarkLargeUpload(b *testing.B) {
	const size = 400 << 20
	l := lab.New(b)
	host, dir := l.Start(lab.Options{}), benchlab.InMemory(b)
	source, err := os.Create(filepath.Join(dir, "big"))
	require.NoError(b, err)
	_, err = io.CopyN(source, rand.NewChaCha8([32]byte{}), size)
	require.NoError(b, err)
	require.NoError(b, source.Close())

	// On a disk, sub waits for its flush and cat does not; so the bar is for memory.
	for name, target := range map[string]string{"ToMemory": benchlab.InMemory(b), "ToDisk": lab.Dir(b)} {
		b.Run(name, func(b *testing.B) {
			describe(b, dir, l.Flags(), []string{host.Address}, fmt.Sprintf(
				"state_dir = '%s/to/ledger'\ncmds = [{ name = 'put', files = [{ src = 'big', dest = '%[1]s/to/big' }] }]", target))
			rate := func(args ...string) float64 {
				measure(b, target, "sh", "-c", "rm -rf to && mkdir to && sync")
				return (size >> 20) / measure(b, dir, args...).wall.Seconds()
			}
			ssh := fmt.Sprintf("ssh %s -p %d 127.0.0.1 'cat > %s/to/big' < big", remote.Quote(l.Flags()...), host.Port, target)
			var ours, theirs []float64
			for range 5 {
				ours, theirs = append(ours, rate(lab.Sub(b), "provision")), append(theirs, rate("sh", "-c", ssh))
			}
			share := 100 * median(ours) / median(theirs)
			b.ReportMetric(median(ours), "sub-MiB/s")
			b.ReportMetric(median(theirs), "ssh-MiB/s")
			b.ReportMetric(share, "%-of-ssh")
			if name == "ToMemory" && share < 70 {
				b.Errorf("the upload reaches %.0f%% of ssh's rate, and the bar is 70%%", share)
			}
		})
	}
}

const siteFiles = 2000

// writeSite makes 40 folders of files of 2,800 bytes.
func writeSite(b *testing.B, dir string) {
	for i := range siteFiles {
		lab.Write(b, fmt.Sprintf("%s/site/%d/%d.html", dir, i%40, i), strings.Repeat(fmt.Sprintf("<p>%32d</p>\n", i), 70))
	}
}

func BenchmarkManySmallFiles(b *testing.B) {
	const roundTrip = 200 * time.Millisecond
	l := lab.New(b)
	host, dir, target := l.Start(lab.Options{}), b.TempDir(), benchlab.InMemory(b)
	writeSite(b, dir)
	provision := func(delay time.Duration) (cost, float64) {
		relay := harness.NewRelay(b, host.Address, harness.Link{Delay: delay / 2})
		flags := append(l.Flags(), "-o", fmt.Sprintf("HostKeyAlias=[127.0.0.1]:%d", host.Port))
		describe(b, dir, flags, []string{relay.Address}, fmt.Sprintf(
			"state_dir = '%s/to/ledger'\ncmds = [{ name = 'put', repeatable = true, files = [{ src = 'site', dest = '%[1]s/to/site' }] }]", target))
		took := measure(b, dir, lab.Sub(b), "provision")
		require.Contains(b, took.output, "1 changed")
		return took, float64(relay.Sent()) / 1024
	}
	near, whole := provision(0)
	require.NoError(b, os.RemoveAll(target+"/to"))
	far, _ := provision(roundTrip)
	lab.Write(b, dir+"/site/0/0.html", "changed")
	_, part := provision(0)

	benchlab.AtMost(b, "round-trips", float64(far.wall-near.wall)/float64(roundTrip), siteFiles/50)
	b.ReportMetric(whole, "KiB-sent-for-all")
	benchlab.AtMost(b, "KiB-sent-for-one", part, whole/5)
}
