package provider

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

const (
	plansShown = 20
	filesShown = 20
	diffLines  = 100
)

// describePlan shows hosts with the same plan together. It is empty if none has anything to do.
func describePlan(report *fleet.Report, whole bool) string {
	pending := slices.DeleteFunc(slices.Clone(report.Hosts), func(host provision.Result) bool {
		return host.Status != provision.Pending && host.Status != provision.Running
	})
	var parts []string
	groups := lists.GroupBy(pending, describeHost)
	for _, same := range first(groups, plansShown) {
		names := lists.Map(same.Items, func(host provision.Result) string { return host.Host })
		parts = append(parts, plaintext.Some(names, 10)+":"+same.Key)
	}
	if more := len(groups) - plansShown; more > 0 {
		parts = append(parts, fmt.Sprintf("And %d more plans, which are not shown.", more))
	}
	if !whole {
		parts = append(parts, "Machines that are yet to be made or replaced have not been asked. They get the steps that they lack.")
	}
	return strings.Join(parts, "\n")
}

func describeHost(host provision.Result) string {
	lines := []string{strings.TrimRight(" "+host.Note, " ")}
	for _, step := range host.Steps {
		if step.Need == lockfile.Done || step.Status == provision.StepDone {
			continue
		}
		lines = append(lines, "  "+describeStep(host.Host, step))
		for _, cause := range first(step.Causes, filesShown) {
			lines = append(lines, describeChange(cause.String(), cause.Diff)...)
		}
		for _, name := range slices.Sorted(maps.Keys(step.Vars)) {
			lines = append(lines, describeChange(name+" = "+plaintext.CompactJSON(step.Vars[name]), "")...)
		}
		for _, file := range first(step.Files, filesShown) {
			lines = append(lines, describeChange(file.Dest+": "+file.Summary, file.Diff)...)
		}
		if more := len(step.Files) - filesShown; more > 0 {
			lines = append(lines, "    and "+plaintext.Counted(more, "file")+" more")
		}
	}
	return strings.Join(lines, "\n")
}

func describeStep(host string, step provision.StepResult) string {
	switch {
	case step.Status == provision.StepSkipped:
		return "skip " + step.Name
	case step.On != "" && step.On != host:
		return fmt.Sprintf("wait for %s, which runs once, on %s", step.Name, step.On)
	case step.Uncertain:
		return fmt.Sprintf("maybe run %s (%s)", step.Name, step.Note)
	}
	return fmt.Sprintf("run %s (%s)", step.Name, step.Need)
}

func describeChange(what, diff string) []string {
	lines := []string{"    " + plaintext.Shorten(plaintext.Clean(what))}
	if diff != "" {
		for _, line := range plaintext.FirstLines(plaintext.Escape(diff), diffLines) {
			lines = append(lines, "      "+line)
		}
	}
	return lines
}
