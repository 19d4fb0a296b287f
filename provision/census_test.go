package provision

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/provision/internal/notes"
)

// overtakeCensus has an attempt on host 0 noted just before host 1's notes are read
// for the nth time, and so after a census has read host 0's.
func (c *memoryCluster) overtakeCensus(nth int) {
	attempt := notes.Note{Kind: notes.Begun, Step: "migrate", Attempt: "2-b", Generation: "g", Checksum: "sum", Machine: "0"}
	c.hosts[1].Cut = func(request string, arrived bool) bool {
		if request == "ReadNotes" && !arrived {
			if nth--; nth == 0 {
				c.hosts[0].Notes = append(c.hosts[0].Notes, attempt.As(notes.Here), attempt)
				c.hosts[1].Notes = append(c.hosts[1].Notes, attempt)
			}
		}
		return false
	}
}

func TestAnAttemptThatOvertakesACensusIsNotLost(t *testing.T) {
	inBubble(t, "plan", func(t *testing.T) {
		c, spec := newCluster(t, 2), migration("")
		c.provision(spec, Options{Through: "a"})
		c.overtakeCensus(1)
		assert.Equal(t, "pending, pending", verdicts(c.plan(spec)))
	})
	inBubble(t, "resolve", func(t *testing.T) {
		c := newCluster(t, 2)
		c.provision(migration(""), Options{Through: "a"})
		earlier := notes.Note{Kind: notes.Begun, Step: "migrate", Attempt: "1-a", Generation: "g", Checksum: "sum"}
		c.hosts[0].Notes, c.hosts[1].Notes = []notes.Note{earlier, earlier.As(notes.Failed)}, []notes.Note{earlier}
		c.overtakeCensus(2)
		assert.Equal(t, "ok", verdicts(c.engine(clusterSpec(), Options{}, "01", "1").Resolve(t.Context(), Retry)))
		assert.Len(t, c.hosts[1].Notes, 2, "the attempt may be about to start")
	})
}
