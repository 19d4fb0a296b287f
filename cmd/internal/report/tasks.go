package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/provision"
)

// Tasks lists a file's.
func (p *Printer) Tasks(file *fleet.File) {
	tasks := file.Tasks()
	if p.Format == JSON {
		p.json(map[string][]fleet.Task{"tasks": tasks})
		return
	} else if len(tasks) == 0 {
		p.Note(file.Path() + " has no task; write one as [[task.NAME.cmds]]")
	}
	width := widest(lists.Map(tasks, func(task fleet.Task) string { return task.Name }))
	for _, task := range tasks {
		text := strings.Join(task.Steps, ", ")
		if task.Order != "" {
			text += "; in the order of " + oneLine(strings.TrimSpace(task.Order))
		}
		p.result(p.out.fit(p.out.bold(pad(task.Name, width))+"  "+text, pad("", width+2)) + "\n")
	}
}

// TaskPlan shows what a run of a task would do, and in which order. Without a given id, the plan's is only a stand-in.
func (p *Printer) TaskPlan(plan *fleet.Report, hasID bool) {
	if !hasID {
		p.Note("this is the plan of a new run; for one that has begun, add its --id")
	}
	p.show(plan, func(plan *fleet.Report) string { return p.planBody(plan) + p.batches(plan.Hosts) })
}

func (p *Printer) batches(hosts []provision.Result) string {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host provision.Result) bool { return host.Batch == 0 })
	if len(hosts) == 0 {
		return ""
	}
	slices.SortStableFunc(hosts, func(a, b provision.Result) int { return a.Batch - b.Batch })
	var text strings.Builder
	text.WriteString(p.out.bold("order:") + "\n")
	for _, batch := range lists.GroupBy(hosts, func(host provision.Result) string { return fmt.Sprintf("batch %d: ", host.Batch) }) {
		names := p.out.names(lists.Map(batch.Items, hostOf), len(batch.Key)+2)
		text.WriteString(indent("  ", batch.Key+strings.ReplaceAll(names, "\n", "\n"+pad("", len(batch.Key)))))
	}
	return text.String()
}
