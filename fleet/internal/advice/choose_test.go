package advice

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

func TestEveryFaultAndRefusalHasARemedy(t *testing.T) {
	for fault := provision.StepExited; fault <= provision.NoHostFits; fault++ {
		problem := &provision.Problem{Fault: fault}
		assert.NotEmpty(t, For(problem, HostFailure{Reason: lockfile.Busy}).Action, "fault %d", fault)
	}
}

func TestTheRemedyDependsOnTheRestOfTheRun(t *testing.T) {
	behind := &provision.Problem{Fault: provision.HostBehind, Step: "join", Host: "b"}
	refused := func(err error) *provision.Problem { return &provision.Problem{Fault: provision.Refusal, Err: err} }
	for want, tc := range map[Action]struct {
		host   provision.Result
		others []provision.Result
	}{
		AdvanceOtherHost:   {host: provision.Result{Err: behind}},
		ChangeTogether:     {provision.Result{Err: behind}, []provision.Result{{Host: "b"}}},
		RebuildLedger:      {host: provision.Result{Generation: "g", Reason: lockfile.Damaged, Err: refused(nil)}},
		RestoreOtherLedger: {host: provision.Result{Generation: "old", Reason: lockfile.Damaged, Err: refused(nil)}},
		FinishAdoption:     {host: provision.Result{Reason: lockfile.Interrupted, Err: refused(nil)}},
		RunRequired:        {host: provision.Result{Reason: lockfile.Requires, Err: refused(&provision.UnmetError{})}},
		ReachRequired:      {host: provision.Result{Reason: lockfile.Requires, Err: refused(errors.Join(&provision.UnmetError{}, &remote.Error{}))}},
		FixConnection:      {host: provision.Result{Err: &remote.Error{}}},
		"":                 {host: provision.Result{Err: errors.New("something else")}},
	} {
		assert.Equal(t, want, For(tc.host.Err, FailureOf(tc.host, tc.others, "g")).Action)
	}
}
