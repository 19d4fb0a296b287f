package provision

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/hosttest"
)

func statuses(results []Result) (all []Status) {
	for _, result := range results {
		all = append(all, result.Status)
	}
	return all
}

func TestWhatVerifyReturnsDecidesTheRollout(t *testing.T) {
	for name, tc := range map[string]struct {
		verdicts []error
		want     []Status
	}{
		"a pass":    {[]error{nil}, []Status{Changed, Changed}},
		"a failure": {[]error{errors.New("down")}, []Status{Failed, NotStarted}},
	} {
		inBubble(t, name, func(t *testing.T) {
			spec := specOf("a")
			spec.Rollout = &Rollout{}
			options := Options{Verify: func(context.Context, []inventory.Host) []error { return tc.verdicts }}
			results := engineFor(t, spec, options, &hosttest.Host{}, &hosttest.Host{}).Provision(t.Context())
			assert.Equal(t, tc.want, statuses(results))
			assert.Equal(t, tc.want[0] == Failed, results[0].Marked, "only a host that passed loses its mark")
		})
	}
}

func TestTwoRolloutsOfOneEngineAreTwoOperators(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spec := specOf("a")
		spec.Rollout = &Rollout{}
		engine := engineFor(t, spec, Options{}, &hosttest.Host{}, &hosttest.Host{})
		var first sync.WaitGroup
		first.Go(func() { assert.Equal(t, []Status{Changed, Changed}, statuses(engine.Provision(t.Context()))) })
		time.Sleep(hosttest.StepTime / 2)
		second := engine.Provision(t.Context())
		first.Wait()
		assert.Equal(t, "refused busy: a=running", outline(second[0]))
		assert.Equal(t, NotStarted, second[1].Status)
	})
}
