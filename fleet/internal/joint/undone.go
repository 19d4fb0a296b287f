package joint

import (
	"context"
	"fmt"
	"slices"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Planner plans the outer file on some hosts.
type Planner func(ctx context.Context, hosts []string) []provision.Result

func sameName(host string) string { return host }

// changedAmong returns the hosts on which steps have run, by the outer file's names.
func changedAmong(results []provision.Result, outerName func(string) string) (hosts []string) {
	for _, host := range results {
		if host.Status == provision.Changed {
			hosts = append(hosts, outerName(host.Host))
		}
	}
	return hosts
}

// findUndone fails a host on which the repair of one file has made another drift. The two want different things, so no further run would settle it.
func (r *Run) findUndone(ctx context.Context, outer []provision.Result, plan Planner) {
	repairers := map[string]string{}
	var hosts []string
	for _, p := range r.parts {
		for _, host := range p.repaired {
			if repairers[host] == "" {
				hosts = append(hosts, host)
			}
			repairers[host] = p.Config().Path
		}
	}
	if len(hosts) == 0 || slices.ContainsFunc(r.parts, (*part).Stopped) {
		return
	}
	failDrifted(outer, plan(ctx, hosts), func(host string) string { return repairers[host] })
	for _, p := range r.parts {
		others := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return repairers[host] == p.Config().Path })
		failDrifted(p.results, p.again(ctx, Work{Plan: true, Hosts: others}), func(host string) string { return repairers[p.OuterName(host)] })
	}
}

func failDrifted(results, planned []provision.Result, repairer func(host string) string) {
	drifted := map[string]string{}
	for _, host := range planned {
		if i := slices.IndexFunc(host.Steps, func(step provision.StepResult) bool { return step.Need == lockfile.Drifted && !step.Uncertain }); i >= 0 {
			drifted[host.Host] = host.Steps[i].Name
		}
	}
	for i, host := range results {
		if step := drifted[host.Host]; step != "" && (host.Status == provision.Changed || host.Status == provision.OK) {
			message := fmt.Sprintf("step %s has drifted, now that %s has been repaired: the two files undo each other", step, repairer(host.Host))
			results[i].Status, results[i].Err = provision.Failed, &provision.Problem{Fault: provision.StillDrifted, Step: step, Message: message}
		}
	}
}
