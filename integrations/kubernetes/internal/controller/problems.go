package controller

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/integrations/kubernetes/internal/revision"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/times"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

const (
	problemsListed, hostsListed   = 10, 5
	longestMessage, longestDetail = 400, 800 // in bytes; JSON may take six for one
)

// merge joins the problems that have the same message, and bounds them in number and size.
func merge(all ...[]api.Problem) (merged []api.Problem) {
	groups := lists.GroupBy(slices.Concat(all...), func(problem api.Problem) string { return clip(problem.Message, longestMessage) })
	for _, same := range lists.First(groups, problemsListed) {
		problem := same.Items[0]
		problem.Message, problem.Detail, problem.Count, problem.Hosts = same.Key, clipStart(problem.Detail, longestDetail), 0, nil
		for _, each := range same.Items {
			problem.Count += each.Count
			problem.Began.Time = times.Later(problem.Began.Time, each.Began.Time)
			problem.Hosts = append(problem.Hosts, each.Hosts[:min(len(each.Hosts), hostsListed-len(problem.Hosts))]...)
		}
		merged = append(merged, problem)
	}
	return merged
}

const ellipsis = "..."

// clip makes text fit to show, and keeps its start. Text that it has clipped stays as it is.
func clip(text string, size int) string {
	if text = plaintext.Escape(text); len(text) <= size {
		return text
	}
	return text[:plaintext.CharacterStart([]byte(text), size-len(ellipsis))] + ellipsis
}

// clipStart keeps the end, as of a log.
func clipStart(text string, size int) string {
	if text = plaintext.Escape(text); len(text) <= size {
		return text
	}
	return ellipsis + strings.ToValidUTF8(text[len(text)-size+len(ellipsis):], "")
}

func ofHost(host, message string) api.Problem {
	return api.Problem{Message: message, Count: 1, Hosts: []string{host}}
}

func hostProblems(report *fleet.Report) []api.Problem {
	attempts := map[string]provision.Unsettled{}
	for _, host := range report.Hosts {
		attempts[host.Host] = host.Unsettled
	}
	return lists.Map(report.Troubles(), func(trouble fleet.Trouble) api.Problem {
		attempt := attempts[trouble.Hosts[0].Name]
		problem := api.Problem{
			Message: trouble.Message, Reason: string(trouble.Reason), Detail: trouble.Hosts[0].Detail, Hints: advise(trouble.Remedy),
			Count: len(trouble.Hosts), Step: attempt.Step, Turn: attempt.Turn, Attempt: attempt.ID,
		}
		for _, host := range trouble.Hosts {
			problem.Hosts = append(problem.Hosts, host.Name)
			if takesResolution(trouble.Remedy) {
				problem.Began.Time = times.Later(problem.Began.Time, attempts[host.Name].Began)
			}
		}
		return problem
	})
}

// testProblems leaves out the hosts that did not answer, which the plan has found too.
func testProblems(report *fleet.TestReport) (problems []api.Problem) {
	for _, result := range report.Results {
		if result.OK || result.Unanswered && result.Host != "" {
			continue
		}
		problem := api.Problem{Message: "the test " + result.Test + " failed"}
		if result.Host != "" {
			problem = ofHost(result.Host, problem.Message)
		}
		problem.Detail = result.Expression + "\n" + result.Message
		problems = append(problems, problem)
	}
	return problems
}

func hostWarnings(report *fleet.Report) (warnings []api.Problem) {
	for _, host := range report.Hosts {
		for _, text := range host.Warnings {
			warnings = append(warnings, ofHost(host.Host, text))
		}
		if host.Status == provision.Skipped && host.Generation != "" {
			warnings = append(warnings, ofHost(host.Host, "it is of generation "+host.Generation+", and is left alone"))
		} else if host.Status == provision.Skipped {
			warnings = append(warnings, ofHost(host.Host, "it is blank, and is left alone, since claim is false"))
		}
	}
	return warnings
}

// droppedHosts tells of those that failed a filter's probe, since no count has them.
func droppedHosts(filters []inventory.Filtering) (warnings []api.Problem) {
	for _, filter := range filters {
		if !inventory.Probes(filter.Type) {
			continue
		}
		for _, host := range filter.Dropped {
			warning := ofHost(clip(host.Name, revision.LongestHostName), filter.Type+" dropped it, so it is neither observed nor changed")
			warning.Detail = host.Why
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// blame is for an error that kept a call from the hosts.
func blame(r *revision.Revision, err error) revision.Mistakes {
	if failure, ok := errors.AsType[*remote.Error](err); ok && failure.Cause == remote.AddressRefused {
		return revision.Mistakes{refusedAddress(r, failure.Target, failure)}
	}
	return r.Blame(err)
}

func refusedAddresses(r *revision.Revision, report *fleet.Report) (mistakes revision.Mistakes) {
	for _, host := range report.Hosts {
		if failure, ok := errors.AsType[*remote.Error](host.Err); ok && failure.Cause == remote.AddressRefused {
			mistakes = append(mistakes, refusedAddress(r, host.Host, failure))
		}
	}
	return mistakes
}

func refusedAddress(r *revision.Revision, host string, failure *remote.Error) api.Problem {
	what := "a host"
	if failure.Jump != "" {
		what = "the jump host " + failure.Jump
	}
	problem := ofHost(host, fmt.Sprintf("%s: %s is outside the controller's --allow-hosts", r.Field(), what))
	problem.Detail, problem.Hints = failure.Detail, []string{"leave it out, or ask whoever runs the controller to allow its address"}
	return problem
}

// describe is a problem in one line.
func describe(problem api.Problem) string {
	switch problem.Count {
	case 0:
		return problem.Message
	case 1:
		return fmt.Sprintf("%s (%s)", problem.Message, strings.Join(problem.Hosts, ""))
	}
	return fmt.Sprintf("%s (%s and %d more)", problem.Message, strings.Join(problem.Hosts[:min(len(problem.Hosts), 1)], ""), problem.Count-1)
}
