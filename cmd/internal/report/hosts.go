package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// hostsListed is the most hosts that each get a line; beyond it, equal lines are merged.
const hostsListed = 60

// Statuses returns every status of a host, in the order of a summary.
func Statuses() []provision.Status {
	return []provision.Status{
		provision.Changed, provision.OK, provision.Pending, provision.Running, provision.Skipped,
		provision.Refused, provision.Failed, provision.Unreachable, provision.NotStarted,
	}
}

func colourOf(status provision.Status) style {
	switch {
	case status.Bad():
		return red
	case status == provision.OK:
		return green
	case status == provision.Skipped:
		return cyan
	}
	return yellow
}

func hostOf(result provision.Result) string { return result.Host }

// Outcome shows what provision, resolve or adopt did.
func (p *Printer) Outcome(run *fleet.Report) {
	p.show(run, func(run *fleet.Report) string { return p.hostLines(run.Hosts) })
	p.notesOf(run.Required)
	for _, note := range run.Notes {
		p.Note(note)
	}
}

func (p *Printer) notesOf(runs []*fleet.Report) {
	for _, run := range runs {
		for _, note := range run.Notes {
			p.Note(run.File + ": " + note)
		}
	}
}

func withRequired(run *fleet.Report) []*fleet.Report { return append(slices.Clip(run.Required), run) }

// show prints a run as JSON, or else for each of its files the body, the troubles and a summary.
func (p *Printer) show(whole *fleet.Report, body func(*fleet.Report) string) {
	p.showEach(whole, withRequired(whole), body)
}

func (p *Printer) showEach(whole json.Marshaler, runs []*fleet.Report, body func(*fleet.Report) string) {
	shown := told{}
	for i, run := range runs {
		if p.Format == JSON {
			p.warnings(run.Hosts)
			continue
		}
		if i > 0 {
			p.result("\n")
		}
		if run.File != "" {
			p.result(p.out.bold(plaintext.Clean(run.File)) + " (generation " + run.Generation + ")\n")
		}
		p.warnings(run.Hosts)
		p.result(body(run))
		p.troubles(shown.news(run))
		summary := plaintext.Counted(len(run.Hosts), "host") + ": " + p.tally(run.Hosts)
		if !run.Task.IsZero() {
			summary = run.Task.String() + ", " + summary
		}
		p.result(p.out.fit(summary, "  ") + "\n")
	}
	if p.Format == JSON {
		p.json(whole)
	}
}

func (p *Printer) warnings(results []provision.Result) {
	type warning struct{ host, text string }
	var all []warning
	for _, result := range results {
		for _, text := range result.Warnings {
			all = append(all, warning{result.Host, text})
		}
		if text := markWarning(result); text != "" && !p.OfRehearsal {
			all = append(all, warning{result.Host, text})
		}
	}
	for _, same := range lists.GroupBy(all, func(w warning) string { return w.text }) {
		p.Warn(p.err.some(lists.Map(same.Items, func(w warning) string { return w.host }), 10) + ": " + same.Key)
	}
}

func markWarning(result provision.Result) string {
	switch {
	case !result.Marked || result.Reason == lockfile.Busy || result.Status == provision.Running:
		return ""
	case !result.MarkedBy.IsZero():
		return result.MarkedBy.String() + " has left its mark, so the host may be drained; only that id finishes it"
	}
	return "a rollout has left its mark, so the host may be drained (hooks die with their run); the next rollout finishes it (where the file has none, add --batches 1)"
}

func (p *Printer) tally(results []provision.Result) string {
	counts := map[provision.Status]int{}
	for _, result := range results {
		counts[result.Status]++
	}
	var parts []string
	for _, status := range Statuses() {
		if counts[status] > 0 {
			parts = append(parts, p.out.paint(colourOf(status), fmt.Sprintf("%d %s", counts[status], status)))
		}
	}
	return strings.Join(parts, ", ")
}

// row is one line of a list of hosts.
type row struct {
	host   string
	status provision.Status
	text   string
}

func (p *Printer) hostLines(results []provision.Result) string {
	return p.rows("", len(results) > hostsListed, lists.Map(results, func(r provision.Result) row { return row{r.Host, r.Status, Summarize(r)} }))
}

func (p *Printer) rows(prefix string, merge bool, rows []row) string {
	if merge {
		rows = lists.Map(lists.GroupBy(rows, func(r row) string { return string(r.status) + r.text }), func(same lists.Group[row]) row {
			merged := same.Items[0]
			merged.host = plaintext.Some(lists.Map(same.Items, func(r row) string { return r.host }), 1)
			return merged
		})
	}
	hostWidth := widest(lists.Map(rows, func(r row) string { return r.host }))
	statusWidth := widest(lists.Map(rows, func(r row) string { return string(r.status) }))
	var text strings.Builder
	for _, r := range rows {
		gap := pad("", statusWidth-len(r.status)+2)
		start, rest := pad(r.host, hostWidth)+"  "+p.out.paint(colourOf(r.status), string(r.status)), plaintext.Clean(r.text)
		line := indent(prefix, start+gap+rest)
		if p.out.Size != nil && rest != "" && columnsOf(line) > p.out.width() {
			line = indent(prefix, start, "    "+rest)
		}
		text.WriteString(p.out.fit(line, ""))
	}
	return text.String()
}

func stepsWith(result provision.Result, status provision.StepStatus) []string {
	var names []string
	for _, step := range result.Steps {
		if step.Status == status {
			names = append(names, step.Name)
		}
	}
	return names
}

// newly names the once-steps that this run has locked without running them.
func newly(result provision.Result, status provision.StepStatus) (names []string) {
	for _, step := range result.Steps {
		if step.Status == status && step.Need != lockfile.Done {
			names = append(names, step.Name)
		}
	}
	return names
}

// Summarize says in a few words how a host stands. The troubles say the rest.
func Summarize(result provision.Result) string {
	var parts []string
	add := func(label string, names []string) {
		if len(names) > 0 {
			parts = append(parts, label+" "+plaintext.Some(names, 3))
		}
	}
	var ran, forFleet []string
	for _, step := range result.Steps {
		if step.Status == provision.StepRan && step.On == "" {
			ran = append(ran, step.Name)
		} else if step.Status == provision.StepRan {
			forFleet = append(forFleet, step.Name)
		}
	}
	add("ran", ran)
	add("ran for the fleet:", forFleet)
	if result.Status == provision.Changed {
		add("skipped", newly(result, provision.StepSkipped))
		if len(parts) == 0 {
			add("recorded that another host ran", newly(result, provision.StepDone))
		}
	}
	problem, _ := errors.AsType[*provision.Problem](result.Err)
	unmet, _ := errors.AsType[*provision.UnmetError](result.Err)
	switch {
	case unmet != nil:
		parts = append(parts, unmet.Error())
	case problem != nil && problem.Fault == provision.TaskUnfinished:
		parts = append(parts, string(result.Reason)+": "+problem.Task.String())
	case result.Reason == lockfile.OtherGeneration:
		parts = append(parts, "other-generation: "+result.Generation)
	case result.Reason == lockfile.Unclaimed:
		parts = append(parts, "unclaimed: the host is blank")
	case result.Reason != "" && problem != nil && problem.Step != "" && result.Reason != lockfile.Damaged:
		parts = append(parts, string(result.Reason)+": step "+problem.Step)
	case result.Reason != "":
		parts = append(parts, string(result.Reason))
	case problem != nil && problem.Step != "":
		parts = append(parts, "stopped at "+problem.Step)
	case problem != nil && problem.Fault == provision.VerifyFailed, problem != nil && problem.Fault == provision.Unverified:
		parts = append(parts, "stopped at the tests")
	case problem != nil && problem.Fault == provision.HookFailed:
		parts = append(parts, "stopped at a hook")
	case result.Err != nil:
	case result.Note != "":
		parts = append(parts, result.Note)
	default:
		add("still running", stepsWith(result, provision.StepRunning))
		add("yet to run", slices.Concat(stepsWith(result, provision.StepFailed), stepsWith(result, provision.StepPending)))
	}
	return strings.Join(parts, "; ")
}
