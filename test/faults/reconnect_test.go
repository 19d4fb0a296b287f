package faults

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/provision"
	"github.com/sub/sub/test/internal/harness"
)

// cutBeforeTheLink starts a run of a and b, and cuts it off while its runner is
// about to take the turn. It reconnects once meanwhile has returned.
func cutBeforeTheLink(t *testing.T, sh shell, meanwhile func(h *host, resumeRunner func())) (*host, *operator) {
	clean := newHost(t, sh)
	clean.run(build, a, b).expect("changed: a=ran b=ran")
	h := newHost(t, sh)
	h.arm(1+slices.IndexFunc(clean.trace(), func(point string) bool { return strings.HasPrefix(point, "before ln") }), "pause")

	o, reconnect := h.operator(a, b), make(chan struct{})
	defer close(reconnect)
	o.Events = func(event provision.Event) {
		o.record(event)
		if event.Kind == provision.Notice {
			<-reconnect
		}
	}
	o.start(build)
	h.AwaitFile("rig/paused")
	h.server.Cut()
	meanwhile(h, func() { h.Remove("rig/paused") })
	return h, o
}

func TestAStartCommandThatIsCutOffCannotStartAStepLater(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		h, o := cutBeforeTheLink(t, sh, func(*host, func()) {})
		o.expect("changed: a=ran b=ran")
		assert.NotContains(t, h.Read("ledger/turns/1"), "begin", "the turn that it asked for was spent on nothing")
		assert.Equal(t, "a b", h.journal())
		assert.Equal(t, "<a><b>", o.events.String())
	})
}

func TestARunThatWasCutOffTakesNoCreditForAnothersTurn(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		h, o := cutBeforeTheLink(t, sh, func(h *host, resumeRunner func()) {
			h.run(build, a, b).expect("changed: a=ran b=ran")
			resumeRunner()
		})
		o.expect("ok: a=done b=done")
		assert.Equal(t, "a b", h.journal())
		assert.Empty(t, o.events.String())
	})
}

func TestARunThatWasCutOffKnowsItsOwnTurn(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		h, o := cutBeforeTheLink(t, sh, func(h *host, resumeRunner func()) {
			resumeRunner()
			harness.Await(h.t, "the turn to close", func() bool { return strings.HasSuffix(h.Read("ledger/turns/1"), "closed\n") })
		})
		o.expect("changed: a=ran b=ran")
		assert.Equal(t, "a b", h.journal())
		assert.Equal(t, "<a><b>", o.events.String())
	})
}
