package faults

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/provision"
	"github.com/sub/sub/test/internal/harness"
)

// frozenAtFirstStep starts a run that does nothing more, from its first step's start until thaw.
func frozenAtFirstStep(h *host, steps ...provision.StepSpec) (o *operator, thaw func()) {
	o, thawed := h.operator(steps...), make(chan struct{})
	o.Events = func(event provision.Event) {
		o.record(event)
		if event.Kind == provision.StepBegan {
			<-thawed
		}
	}
	o.start(build).awaitText(&o.events, "<")
	return o, func() { close(thawed) }
}

func TestQuickStepsNeedNoWordFromTheOperator(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		h.Touch("rig/timeless")
		o, thaw := frozenAtFirstStep(h, a, b, once("c", "exit 3"), once("d", ""))
		h.awaitJournal("a b c")
		thaw()
		assert.ErrorContains(t, o.expect("failed: a=ran b=ran c=failed d=pending").Err, "step c exited with status 3")
		assert.Equal(t, "a b c", h.journal())
		assert.Equal(t, "<a><b><c failed>", o.events.String())
	})
}

func TestAStartCommandLapses(t *testing.T) {
	for name, lapse := range map[string]func(*operator){
		"at Ctrl-C":                  func(o *operator) { close(o.stop) },
		"when the connection closes": func(o *operator) { o.server.Cut() },
		"in time":                    nil,
	} {
		t.Run(name, func(t *testing.T) {
			eachHost(t, func(t *testing.T, h *host) {
				if lapse != nil {
					h.Touch("rig/timeless")
				}
				o, thaw := frozenAtFirstStep(h, once("a", gate+"sleep 0.1"), b)
				if lapse != nil {
					h.awaitJournal("a")
					listener := h.Read("rig/listener")
					require.NotEmpty(t, listener)
					lapse(o)
					harness.Await(t, "the host to hear of it", func() bool {
						_, err := os.Lstat("/proc/" + listener + "/fd/0")
						return err != nil
					})
				}
				h.Touch("go")
				harness.Await(t, "the step's end", func() bool { return strings.Contains(h.Read("rig/trace"), "reply finished") })
				o.leave()
				assert.Equal(t, "pending: a=done b=pending", h.settled("g1", o.steps...).summary)
				assert.Equal(t, "a", h.journal())
				thaw()
				o.wait()
			})
		})
	}
}
