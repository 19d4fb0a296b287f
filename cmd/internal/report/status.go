package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// Status shows the fleet by generation, the file's own first.
func (p *Printer) Status(run *fleet.Report) {
	p.show(run, func(run *fleet.Report) string {
		generations := lists.GroupBy(run.Hosts, func(r provision.Result) string {
			if r.Generation == "" && r.Steps == nil {
				return "(unknown)"
			}
			return cmp.Or(r.Generation, "(blank)")
		})
		rank := func(name string) string {
			return map[string]string{run.Generation: "0", "(blank)": "~", "(unknown)": "~~"}[name] + "1" + name
		}
		slices.SortFunc(generations, func(a, b lists.Group[provision.Result]) int { return strings.Compare(rank(a.Key), rank(b.Key)) })

		var text strings.Builder
		for _, generation := range generations {
			heading := p.out.bold(generation.Key)
			if generation.Key == run.Generation {
				heading += " (this file)"
			}
			text.WriteString(heading + ": " + plaintext.Counted(len(generation.Items), "host") + "\n")
			if generation.Items[0].Reason == lockfile.OtherGeneration {
				text.WriteString(p.out.fit("  "+plaintext.Some(lists.Map(generation.Items, hostOf), 4), "") + "\n")
				continue
			}
			text.WriteString(p.rows("  ", len(run.Hosts) > hostsListed/3, lists.Map(generation.Items, progressOf)))
		}
		return text.String()
	})
}

// progressOf says how far a host has come.
func progressOf(result provision.Result) row {
	var parts, hosted []string
	skipped := len(stepsWith(result, provision.StepSkipped))
	if result.Steps != nil {
		parts = append(parts, fmt.Sprintf("%d/%d steps", len(stepsWith(result, provision.StepDone))+skipped, len(result.Steps)))
	}
	if skipped > 0 {
		parts = append(parts, fmt.Sprintf("%d skipped", skipped))
	}
	for _, step := range result.Steps {
		if step.On != "" && step.Status == provision.StepDone {
			hosted = append(hosted, step.Name)
		}
	}
	if len(hosted) > 0 {
		parts = append(parts, "ran "+plaintext.Some(hosted, 2)+" for the fleet")
	}
	next := slices.IndexFunc(result.Steps, func(s provision.StepResult) bool {
		return s.Status != provision.StepDone && s.Status != provision.StepSkipped
	})
	switch {
	case result.Reason != "" || result.Note != "" && result.Generation != "":
		parts = append(parts, Summarize(result))
		if failed := stepsWith(result, provision.StepFailed); len(failed) > 0 {
			parts = append(parts, "failed: "+failed[0])
		}
	case next >= 0 && result.Steps[next].Status == provision.StepPending:
		parts = append(parts, fmt.Sprintf("next: %s (%s)", result.Steps[next].Name, result.Steps[next].Need))
	case next >= 0:
		parts = append(parts, fmt.Sprintf("%s: %s", result.Steps[next].Status, result.Steps[next].Name))
	}
	return row{result.Host, result.Status, strings.Join(parts, ", ")}
}
