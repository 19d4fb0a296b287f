package controller

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

func TestOneResolutionIsAdvisedForAllWhereTheRemedyTakesOne(t *testing.T) {
	for name, each := range map[string]struct {
		problem provision.Problem
		reason  lockfile.Reason
		hosts   []string
		advised bool
	}{
		"a failure":              {provision.Problem{Fault: provision.StepExited}, "", []string{"a", "b"}, true},
		"a failure on one host":  {provision.Problem{Fault: provision.StepExited}, "", []string{"a"}, false},
		"an interrupted step":    {provision.Problem{Fault: provision.Refusal, Step: "s"}, lockfile.Interrupted, []string{"a", "b"}, true},
		"another run":            {provision.Problem{Fault: provision.Refusal}, lockfile.Busy, []string{"a", "b"}, false},
		"a hint with like words": {provision.Problem{Fault: provision.Blocked, Host: "a Resolution"}, "", []string{"a", "b"}, false},
	} {
		report := new(fleet.Report)
		for i, host := range each.hosts {
			attempt := provision.Unsettled{Step: "s", Turn: 1, Began: time.Date(2026, 1, 1+i, 0, 0, 0, 0, time.UTC)}
			report.Hosts = append(report.Hosts, provision.Result{Host: host, Status: provision.Failed, Reason: each.reason, Err: &each.problem, Unsettled: attempt})
		}
		problems := survey{problems: hostProblems(report)}.findings().Problems
		require.Len(t, problems, 1, name)
		assert.Equal(t, each.advised, strings.Contains(strings.Join(problems[0].Hints, "\n"), `host: "*" and before: "2026-01-0`), name)
	}
}
