package fleet

import (
	"slices"

	"github.com/sub/sub/provision"
)

// adviseOnBlock is for a step that cannot have what it needs. In a rollout, its host is refused.
func (a advisor) adviseOnBlock(problem *provision.Problem, about mishap) []string {
	hints := func(first ...string) []string {
		if about.stepBefore == "" {
			return append(first, "change the hosts together: "+a.inOneBatch())
		}
		earlier := a
		earlier.steps.Through = about.stepBefore
		return append(first, "take every host that far first: "+earlier.again(), "or change the hosts together: "+a.inOneBatch())
	}
	switch {
	case problem.Fault == provision.HostBehind && about.otherInRun:
		return hints()
	case problem.Fault == provision.HostBehind:
		a.steps.Through = about.stepBefore
		return []string{"take that host as far first: " + a.command("provision"+a.steps.flags(), []mishap{{host: problem.Host}}), "then run the same command again"}
	case problem.Fault == provision.NoHostFits && about.inBatch:
		return hints("see what its when reads: " + a.command("query", nil))
	case problem.Fault == provision.NoHostFits:
		return []string{"see what its when reads: " + a.command("query", nil) + "; then run again, with a host that fits among those chosen"}
	case problem.Host != "" && about.otherGone:
		return []string{"see to " + problem.Host + ", or take it out of the inventory if it is gone for good; then: " + a.again()}
	case problem.Host != "":
		return []string{"see to " + problem.Host + ", then: " + a.again()}
	}
	return []string{"see what the step reads: " + a.command("query", nil), "fix the step or the hosts, then: " + a.again()}
}

// adviseOnLostAttempt names one host, since to settle the attempt there settles it everywhere.
func (a advisor) adviseOnLostAttempt(problem *provision.Problem) []string {
	noted := []mishap{{host: problem.Host}}
	return []string{
		"if that machine still exists, the step may be running there: put it in the inventory, and run again",
		"if it is gone, and the step did its work: " + a.command("resolve --done", noted),
		"or, to let the next run try it again: " + a.command("resolve --retry", noted),
	}
}

// adviseOnKnownElsewhere has the earlier steps run first, since adopt would lock them too.
func (a advisor) adviseOnKnownElsewhere(problem *provision.Problem, about []mishap) []string {
	lock := a.command("adopt --through "+problem.Step, about)
	if slices.ContainsFunc(about, func(m mishap) bool { return m.lacksEarlier }) {
		a.steps.Through = about[0].stepBefore
		lock = "first " + a.command("provision"+a.steps.flags(), about) + "; then " + lock
	}
	return []string{"if it must not run again, remove it from this file, or lock it: " + lock, "if it must, give it a new name"}
}
