package report

import (
	"slices"

	"github.com/sub/sub/cmd/internal/statuspage"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/provision"
)

// byUrgency holds the statuses, from the one that most needs a person.
var byUrgency = []provision.Status{
	provision.Failed, provision.Unreachable, provision.Refused, provision.NotStarted, provision.Running,
	provision.Pending, provision.Changed, provision.OK, provision.Skipped,
}

// urgency is lowest for what most needs a person.
func urgency(standing statuspage.Standing) int {
	if standing.Stuck {
		return slices.Index(byUrgency, provision.NotStarted)
	}
	return slices.Index(byUrgency, standing.Status)
}

func standingOf(result provision.Result) statuspage.Standing {
	hasStopped := result.Marked || len(stepsWith(result, provision.StepFailed)) > 0
	return statuspage.Standing{Status: result.Status, Stuck: result.Status == provision.Pending && hasStopped}
}

func worstOf(host fleet.EstateHost) provision.Result {
	results := slices.DeleteFunc(slices.Clone(host.Results), func(result *provision.Result) bool { return result == nil })
	return *slices.MinFunc(results, func(a, b *provision.Result) int { return urgency(standingOf(*a)) - urgency(standingOf(*b)) })
}

// byAttention returns the hosts that most need it first. One without a role comes before those that are in order.
func byAttention(hosts []fleet.EstateHost) []fleet.EstateHost {
	rank := func(host fleet.EstateHost) int {
		own := 2 * urgency(standingOf(worstOf(host)))
		if !host.HasRole {
			return min(own, 2*slices.Index(byUrgency, provision.OK)-1)
		}
		return own
	}
	return slices.SortedStableFunc(slices.Values(hosts), func(a, b fleet.EstateHost) int { return rank(a) - rank(b) })
}
