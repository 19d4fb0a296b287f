package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/planwords"
	"github.com/sub/sub/provision"
)

const (
	plansShown = 20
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
	for _, step := range planwords.Steps(host, "") {
		verb, why := planwords.Title(host.Host, step)
		lines = append(lines, fmt.Sprintf("  %s %s (%s)", verb, step.Name, why))
		for _, detail := range planwords.Details(step) {
			lines = append(lines, "    "+detail.Line)
			if detail.Diff != "" {
				lines = append(lines, indented("      ", strings.Join(plaintext.FirstLines(detail.Diff, diffLines), "\n")))
			}
		}
	}
	return strings.Join(lines, "\n")
}
