package provision

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/provision/internal/hosttest"
)

// copyDisk returns what boots the host from a copy of its ledger as it is now. Neither takes the host's mutex.
func copyDisk(h *hosttest.Host) (restore func()) {
	files, turns, notes := maps.Clone(h.Files), slices.Clone(h.Turns), slices.Clone(h.Notes)
	return func() { h.Files, h.Turns, h.Notes, h.Boots = files, turns, notes, h.Boots+1 }
}

func TestAStartThatWentUnheardOnAHostThatIsThenRestoredIsNotRepeated(t *testing.T) {
	for _, copiedAt := range []string{"AddNotes", "Start"} {
		for _, window := range []time.Duration{0, time.Minute} {
			inBubble(t, fmt.Sprint(copiedAt, window), func(t *testing.T) {
				c, spec := newCluster(t, 2), migration("")
				c.provision(spec, Options{Through: "a"})
				machine, restore := c.hosts[0], (func())(nil)
				machine.Cut = func(request string, arrived bool) bool {
					if request == copiedAt && restore == nil {
						restore = copyDisk(machine)
					}
					return request == "Start" && arrived && len(machine.Started) == 2
				}
				machine.Refuse = func(int) error {
					if len(machine.Started) < 2 {
						return nil
					} else if machine.Files["locks/migrate"] == "" {
						return hosttest.ErrDown
					}
					restore()
					machine.Cut, machine.Refuse = nil, nil
					return nil
				}
				c.provision(spec, Options{Reconnect: window})
				time.Sleep(2 * hosttest.StepTime)
				assert.Equal(t, "refused interrupted, refused interrupted", verdicts(c.provision(spec, Options{})))
				assert.Equal(t, "changed", verdicts(c.engine(clusterSpec(), Options{}, "01", "1").Resolve(t.Context(), Done)))
				assert.Equal(t, "changed, changed", verdicts(c.provision(spec, Options{})))
				assert.Equal(t, []string{"a migrate z", "a z"}, c.starts())
			})
		}
	}
}

func TestARebootCastsNoDoubtOnAnAttemptWhoseStartIsRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), migration("")
		c.hosts[0].Exits = map[string][]int{"migrate": {137}}
		c.provision(spec, Options{})
		c.hosts[0].Boots++
		c.engine(clusterSpec(), Options{}, "01", "0").Resolve(t.Context(), Retry)
		assert.Equal(t, "changed, changed", verdicts(c.provision(spec, Options{})))
	})
}

func TestAnAttemptThatALaterBootCannotDenyIsSettledByItsNumber(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, spec := newCluster(t, 2), migration("")
		c.killAt(1, "AddNotes", c.engine(spec, Options{}, "01", "0"))
		c.hosts[0].Boots++
		refused := c.provision(spec, Options{})[0]
		assert.ErrorContains(t, refused.Err, "has since booted without a record of it")
		assert.Equal(t, "changed", verdicts(c.engine(clusterSpec(), Options{Only: refused.Unsettled}, "01", "0").Resolve(t.Context(), Retry)))
		assert.Equal(t, "changed, changed", verdicts(c.provision(spec, Options{})))
		assert.Equal(t, 1, c.migrations())
	})
}
