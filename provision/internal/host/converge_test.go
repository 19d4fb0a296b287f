package host_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/hosttest"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

// scriptedPeers gives one answer at every step that is decided late.
type scriptedPeers struct {
	host.Peers // nil, so that a call that no test expects panics
	decision   host.Decision
	err        error
	arrivals   []int
}

func (*scriptedPeers) Join(host.Worker)                           {}
func (*scriptedPeers) Saw(host.Reading)                           {}
func (*scriptedPeers) Reached(int)                                {}
func (*scriptedPeers) Advance(int)                                {}
func (*scriptedPeers) Passed(int) bool                            { return false }
func (*scriptedPeers) HasPlace(int) bool                          { return false }
func (*scriptedPeers) Enter(int) error                            { return nil }
func (*scriptedPeers) Review(host.Reading) (host.Decision, error) { return host.Decision{}, nil }
func (*scriptedPeers) Conclude(error) string                      { return "" }
func (*scriptedPeers) Compute(work func())                        { work() }

func (p *scriptedPeers) Arrive(step int, _ bool) (host.Decision, error) {
	p.arrivals, p.decision.Step = append(p.arrivals, step), step
	return p.decision, p.err
}

func TestAHostAppliesWhatItsPeersDecide(t *testing.T) {
	refusal := &host.Refusal{Reason: lockfile.KnownElsewhere, Problem: &outcome.Problem{Fault: outcome.Refusal}}
	for name, tc := range map[string]struct {
		peers  scriptedPeers
		status outcome.Status
		late   outcome.StepStatus
		starts string
	}{
		"it runs":     {scriptedPeers{decision: host.Decision{Choice: &program.Choice{}}}, outcome.Changed, outcome.StepRan, "first late last"},
		"it does not": {scriptedPeers{decision: host.Decision{Choice: &program.Choice{Skipped: true}}}, outcome.Changed, outcome.StepSkipped, "first last"},
		"a refusal":   {scriptedPeers{err: refusal}, outcome.Refused, outcome.StepPending, "first"},
		"a choice beside an error is not applied": {
			scriptedPeers{decision: host.Decision{Choice: &program.Choice{}}, err: &outcome.Problem{Fault: outcome.Blocked}}, outcome.Failed, outcome.StepPending, "first",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				machine := &hosttest.Host{}
				options, bound := hosttest.Prepare(t, []*hosttest.Host{machine},
					program.StepSpec{Name: "first"}, program.StepSpec{Name: "late", When: `host.gen == "g"`}, program.StepSpec{Name: "last"})
				run := host.New(t.Context(), options, bound[0])
				defer run.Close()
				run.Converge(&tc.peers, nil)

				assert.Equal(t, tc.status, run.Result().Status)
				assert.Equal(t, tc.late, run.Result().Steps[1].Status)
				assert.Equal(t, tc.starts, machine.Starts())
				assert.Equal(t, []int{1}, tc.peers.arrivals)
			})
		})
	}
}

type lostLease struct{}

func (lostLease) Keep(*lockfile.Holder) error { return operator.ErrStopped }

func TestNothingStartsWithoutTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machine := &hosttest.Host{}
		options, bound := hosttest.Prepare(t, []*hosttest.Host{machine}, program.StepSpec{Name: "a"})
		run := host.New(t.Context(), options, bound[0])
		defer run.Close()
		run.Converge(nil, lostLease{})
		assert.Equal(t, outcome.Pending, run.Result().Status)
		assert.Empty(t, machine.Turns)
	})
}
