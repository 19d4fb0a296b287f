package cluster

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/operator"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/query"
)

// idleWorker is a host that needs no login.
type idleWorker struct {
	host.Worker // nil, so that a call that no test expects panics
	ctx         context.Context
}

func (w idleWorker) Idle() (context.Context, error) { return w.ctx, nil }
func (idleWorker) HangUp()                          {}
func (idleWorker) Changed() bool                    { return true }

// together has three hosts, named 0 to 2, go through one step. Each gives its name as the fact id.
func together(t *testing.T, step program.StepSpec, work func(index int, peers host.Peers) error) []outcome.Result {
	t.Helper()
	compiled, err := program.Compile(program.Spec{Generation: "g", Steps: []program.StepSpec{step}, Facts: []query.Fact{{Name: "id"}}})
	require.NoError(t, err)
	hosts := []inventory.Host{{Name: "0"}, {Name: "1"}, {Name: "2"}}
	c := New(Options{
		Operator: operator.New(operator.Options{}), Program: compiled, Fleet: hosts, Hosts: hosts, Parallel: 2,
		Gather: func(_ context.Context, asked inventory.Host, _ []query.Fact, _ *query.Login) query.Answers {
			return query.Answers{Facts: map[string]any{"id": asked.Name}, Errors: map[string]error{}}
		},
	})
	return c.Together(t.Context(), hosts, ToChange, func(ctx context.Context, i int, peers host.Peers) outcome.Result {
		peers.Join(idleWorker{ctx: ctx})
		peers.Saw(host.Reading{Ledger: runner.Ledger{Ledger: &lockfile.Ledger{}}})
		if err := work(i, peers); err != nil {
			return outcome.Result{Host: hosts[i].Name, Status: outcome.Failed, Err: err}
		}
		return outcome.Result{Host: hosts[i].Name, Status: outcome.Changed}
	})
}

func TestEachHostGetsItsOwnDecision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		choices := make([]program.Choice, 3)
		step := program.StepSpec{Name: "s", When: `host.id != "1"`, Let: map[string]string{"last": "hosts[2].id"}}
		together(t, step, func(i int, peers host.Peers) error {
			decision, err := peers.Arrive(0, true)
			choices[i] = *decision.Choice
			return err
		})
		runs := program.Choice{Vars: inventory.Vars{"last": "2"}}
		assert.Equal(t, []program.Choice{runs, {Skipped: true}, runs}, choices)
	})
}

func TestAStepAdmitsOneHostAtATimeAndNoneAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var entered atomic.Int32
		began := time.Now()
		results := together(t, program.StepSpec{Name: "s", Parallel: 1}, func(_ int, peers host.Peers) error {
			if _, err := peers.Arrive(0, false); err != nil {
				return err
			} else if err := peers.Enter(0); err != nil {
				return err
			}
			time.Sleep(time.Minute)
			if entered.Add(1) == 2 {
				return errors.New("broken")
			}
			peers.Advance(1)
			return nil
		})
		assert.Equal(t, 2*time.Minute, time.Since(began))
		assert.Len(t, slices.DeleteFunc(results, func(r outcome.Result) bool { return !outcome.IsBlocked(r.Err) }), 1)
	})
}
