package rollout

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision/internal/cluster"
	"github.com/sub/sub/provision/internal/host"
	"github.com/sub/sub/provision/internal/hosttest"
	"github.com/sub/sub/provision/internal/outcome"
	"github.com/sub/sub/provision/internal/program"
)

func TestBatchSizes(t *testing.T) {
	canary := []program.Batch{{Size: 1}, {Size: 25, Percent: true}}
	for name, tc := range map[string]struct {
		sizes batchSizes
		want  []int
	}{
		"one at a time by default":    {batchSizes{nil, 3, 100}, []int{1, 1, 1}},
		"a percentage rounds down":    {batchSizes{canary, 10, 100}, []int{1, 2, 2, 2, 2, 1}},
		"and is at least one":         {batchSizes{canary, 3, 100}, []int{1, 1, 1}},
		"within the open files limit": {batchSizes{[]program.Batch{{Size: 100, Percent: true}}, 7, 3}, []int{3, 3, 1}},
	} {
		var got []int
		for left := tc.sizes.total; left > 0; {
			assert.Equal(t, len(tc.want), tc.sizes.count(len(got), left), name)
			got = append(got, min(tc.sizes.of(len(got)), left))
			left -= got[len(got)-1]
		}
		assert.Equal(t, tc.want, got, name)
	}
}

// loneHosts is a Cluster in which no host waits for another.
type loneHosts struct{ Cluster }

func (loneHosts) Queue([]inventory.Host) {}
func (loneHosts) IsInside(string) bool   { return false }
func (loneHosts) CheckOpen(int) error    { return nil }

func (loneHosts) Together(ctx context.Context, hosts []inventory.Host, _ cluster.Purpose, work func(context.Context, int, host.Peers) outcome.Result) []outcome.Result {
	return lists.Map(lists.Indexes(hosts), func(i int) outcome.Result { return work(ctx, i, nil) })
}

func TestAFailedHostKeepsItsMarkAndGoesFirstNextTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines := []*hosttest.Host{{}, {Exits: map[string][]int{"a": {1}}}, {}}
		rollOut := func(order ...int) (summary []string, batches []string) {
			options, bound := hosttest.Prepare(t, machines, program.StepSpec{Name: "a"})
			options.RollsOut = true
			verify := func(_ context.Context, hosts []inventory.Host) []error {
				batches = append(batches, hosts[0].Name)
				return []error{nil}
			}
			o := &Rollout{Program: bound[0].Program, Cluster: loneHosts{}, Host: options, Descriptors: 1, Verify: verify}
			for _, result := range o.Run(t.Context(), lists.Map(order, func(i int) *program.Binding { return bound[i] })) {
				summary = append(summary, fmt.Sprint(result.Host, " ", result.Status, " ", result.Marked))
			}
			return summary, batches
		}
		summary, _ := rollOut(0, 1, 2)
		assert.Equal(t, []string{"0 changed false", "1 failed true", "2 not-started false"}, summary)
		summary, batches := rollOut(2, 1, 0)
		assert.Equal(t, []string{"2 changed false", "1 changed false", "0 ok false"}, summary)
		assert.Equal(t, []string{"1", "2"}, batches)
	})
}

func TestStepsAgreeWithTheEndingOfALease(t *testing.T) {
	steps := func(statuses ...outcome.StepStatus) []outcome.StepResult {
		return lists.Map(statuses, func(status outcome.StepStatus) outcome.StepResult { return outcome.StepResult{Status: status} })
	}
	own := func() []outcome.StepResult { return steps(outcome.StepRan, outcome.StepPending, outcome.StepPending) }
	later, unsettled := steps(outcome.StepDone, outcome.StepDone, outcome.StepInterrupted), outcome.Unsettled{Step: "third", Turn: 4}
	for name, tc := range map[string]struct{ ending, want outcome.Result }{
		"another run got further": {
			outcome.Result{Status: outcome.Refused, Steps: later, Unsettled: unsettled},
			outcome.Result{Status: outcome.Refused, Steps: steps(outcome.StepRan, outcome.StepDone, outcome.StepInterrupted), Unsettled: unsettled},
		},
		"the lease's reading is old": {
			outcome.Result{Status: outcome.Unreachable, Steps: later, Unsettled: unsettled},
			outcome.Result{Status: outcome.Unreachable, Steps: own()},
		},
		"the ledger cannot be read": {outcome.Result{Status: outcome.Refused}, outcome.Result{Status: outcome.Refused, Steps: own()}},
	} {
		t.Run(name, func(t *testing.T) {
			e := &entry{result: outcome.Result{Steps: own()}}
			e.endAs(tc.ending)
			assert.Equal(t, tc.want, e.result)
		})
	}
}
