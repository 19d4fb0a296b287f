//go:build bench

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sub/sub/internal/benchlab"
	"github.com/sub/sub/internal/lab"
)

func BenchmarkHistory(b *testing.B) {
	const turns = 10_000
	l := lab.New(b)
	host, ledger := l.Start(lab.Options{}), lab.Dir(b)+"/ledger"
	dir := describe(b, b.TempDir(), l.Flags(), []string{host.Address}, fmt.Sprintf(
		"state_dir = '%s'\ncmds = [{ name = 'again', repeatable = true, cmd = 'true' }]", ledger))
	measure(b, dir, lab.Sub(b), "provision", "--note", "a note of the usual length, with a ticket's number")
	first, err := os.ReadFile(ledger + "/turns/1")
	require.NoError(b, err)
	// As long as the turns of a step that has had its 50 versions.
	turn := strings.Replace(string(first), " boot=", " earlier="+strings.Repeat("0123456789ab+", 50)+" boot=", 1)
	for number := 2; number <= turns; number++ {
		lab.Write(b, fmt.Sprint(ledger, "/turns/", number), strings.Replace(turn, "turn=1", fmt.Sprint("turn=", number), 1))
	}
	var seconds []float64
	for range 5 {
		took := measure(b, dir, lab.Sub(b), "history", "--format", "json")
		require.Equal(b, turns, strings.Count(took.output, `"result": "ran"`))
		seconds = append(seconds, took.wall.Seconds())
	}
	benchlab.AtMost(b, "s/10000-turns", median(seconds), 2)
}
