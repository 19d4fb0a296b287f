package release

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/test/internal/harness"
	"github.com/sub/sub/test/release/releases"
)

func TestHistoryReadsTheTurnsOfARelease(t *testing.T) {
	eachRelease(t, func(t *testing.T, old releases.Release) {
		today := harness.NewOperator(t)
		host, released := today.InProcess(1)[0], today.Using(old.Binary)
		file := "[provision]\ngen = 'g1'\nstate_dir = '~/.sub'\n" + steps("a", "b", "c")
		today.Describe(file)
		released.Sub(0, "adopt", "--force", "--through", "a")
		host.Write("fail-b", "")
		released.Sub(1, "provision")
		host.Write("kill-b", "")
		released.Sub(1, "provision")
		released.Sub(0, "resolve", "--done")
		released.Sub(0, "provision")
		today.Describe(strings.Replace(file, "g1", "g2", 1))
		released.Sub(0, "adopt", "--force", "--from-gen", "g1", "--through", "b")

		rows, err := csv.NewReader(strings.NewReader(today.Sub(0, "history", "--format", "csv"))).ReadAll()
		require.NoError(t, err)
		var events []string
		for _, row := range rows[1:] {
			events = append(events, row[9]+" "+row[2]+" "+row[3])
		}
		assert.Equal(t, []string{"g1 a adopted", "g1 b failed", "g1 b interrupted", "g1 b resolved", "g1 c ran", "g2 a adopted", "g2 b adopted"}, events)
	})
}
