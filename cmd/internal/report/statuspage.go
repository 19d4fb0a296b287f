package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/cmd/internal/statuspage"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/planwords"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

func (p *Printer) statusPage(page statuspage.Page) {
	page.Made, page.Warnings = time.Now(), slices.Clone(p.warned)
	if err := page.Write(resultWriter{p}); err != nil {
		p.failure = cmp.Or(p.failure, err)
	}
}

// statusPageOf makes every text of hosts and users fit to be shown. Escaping it is left to the page.
func statusPageOf(status *fleet.EstateReport) statuspage.Page {
	page := statuspage.Page{Unseen: len(status.Unseen)}
	rows := map[*provision.Result]int{}
	for i, title := range titlesOf(status.Files) {
		file := status.Files[i]
		page.Files = append(page.Files, statuspage.File{Path: plaintext.Clean(file.File), Title: title, Generation: file.Generation, Hosts: len(file.Hosts)})
	}
	for row, host := range byAttention(status.Hosts) {
		shown := statuspage.Host{Name: host.Name, Standing: standingOf(worstOf(host)), HasRole: host.HasRole}
		for column, result := range host.Results {
			var cell *statuspage.Cell
			if result != nil {
				cell, rows[result] = cellOf(status.Files[column], *result), row
			}
			shown.Cells = append(shown.Cells, cell)
		}
		page.Hosts = append(page.Hosts, shown)
	}
	shown := told{}
	for column, file := range slices.Backward(status.Files) { // a role says more than its baseline
		page.Findings = append(findingsOf(file, shown.news(file), page.Files[column].Path, rows), page.Findings...)
	}
	slices.SortStableFunc(page.Findings, func(a, b statuspage.Finding) int {
		return cmp.Or(urgency(a.Standing)-urgency(b.Standing), len(b.Hosts)-len(a.Hosts))
	})
	return page
}

func cellOf(file *fleet.Report, result provision.Result) *statuspage.Cell {
	cell := &statuspage.Cell{Standing: standingOf(result), Summary: plaintext.Clean(progressOf(result).text), Warnings: lists.Map(result.Warnings, plaintext.Clean)}
	if result.Err != nil {
		message, excerpt := plaintext.Split(result.Err, result.Reason == lockfile.Edited)
		cell.Problem, cell.Quote = message, strings.Join(excerpt, "\n")
	}
	if warning := markWarning(result); warning != "" {
		cell.Warnings = append(cell.Warnings, warning)
	}
	for _, step := range result.Steps {
		switch step.Status {
		case provision.StepDone:
			cell.Done = append(cell.Done, step.Name)
		case provision.StepSkipped:
			cell.Skipped = append(cell.Skipped, step.Name)
		default:
			cell.Open = append(cell.Open, stepOf(result.Host, step))
		}
	}
	cell.Next = commandsOf(file.Next(result))
	return cell
}

// stepOf leaves out diffs, which a page that is passed around had better not hold.
func stepOf(host string, step provision.StepResult) statuspage.Step {
	_, why := planwords.Title(host, step)
	shown := statuspage.Step{Name: step.Name, Why: why, Causes: lists.Map(planwords.Details(step), func(detail planwords.Detail) string { return detail.Line })}
	for _, cause := range step.Causes {
		if cause.Output != "" {
			shown.Quote = strings.Join(plaintext.FirstLines(plaintext.Clean(cause.Output), planwords.ProbeLines), "\n")
		}
	}
	return shown
}

// findingsOf returns one for each of the troubles, and for each kind of work that the file has pending.
func findingsOf(file *fleet.Report, troubles []fleet.Trouble, path string, rows map[*provision.Result]int) (findings []statuspage.Finding) {
	byName := map[string]*provision.Result{}
	var working []*provision.Result
	for i, result := range file.Hosts {
		byName[result.Host] = &file.Hosts[i]
		if result.Status == provision.Pending || result.Status == provision.Running {
			working = append(working, &file.Hosts[i])
		}
	}
	link := func(result *provision.Result) statuspage.Link {
		row, hasRow := rows[result]
		return statuspage.Link{Name: result.Host, Row: row, HasRow: hasRow}
	}
	for _, trouble := range troubles {
		findings = append(findings, statuspage.Finding{
			File: path, Standing: standingOf(*byName[trouble.Hosts[0].Name]), Title: plaintext.Clean(trouble.Message), Next: commandsOf(trouble.Hints),
			Hosts: lists.Map(trouble.Hosts, func(host fleet.TroubledHost) statuspage.Link { return link(byName[host.Name]) }), Quote: trouble.Hosts[0].Detail,
		})
	}
	for _, same := range lists.GroupBy(working, func(result *provision.Result) string { return describeWork(*result) }) {
		first := *same.Items[0]
		finding := statuspage.Finding{File: path, Standing: standingOf(first), Title: same.Key, Hosts: lists.Map(same.Items, link)}
		for _, step := range planwords.Steps(first, "") {
			shown := stepOf(first.Host, step)
			finding.Causes, finding.Quote = append(finding.Causes, shown.Causes...), cmp.Or(finding.Quote, shown.Quote)
		}
		finding.Next = commandsOf(file.Next(lists.Map(same.Items, func(result *provision.Result) provision.Result { return *result })...))
		findings = append(findings, finding)
	}
	return findings
}

func describeWork(result provision.Result) string {
	steps := lists.Map(planwords.Steps(result, ""), func(step provision.StepResult) string {
		_, why := planwords.Title(result.Host, step)
		return step.Name + " (" + why + ")"
	})
	work := "steps " + plaintext.Some(steps, 4)
	if result.Note != "" || len(steps) == 0 {
		work = plaintext.Clean(result.Note)
	} else if len(steps) == 1 {
		work = "step " + steps[0]
	}
	if result.Marked && result.Status == provision.Pending {
		return "may be out of service: " + work
	}
	return work
}

// commandsOf sets what is to be typed apart from the words before it.
func commandsOf(hints []string) []statuspage.Hint {
	return lists.Map(hints, func(hint string) statuspage.Hint {
		hint = plaintext.Clean(hint)
		if at := toType.FindStringIndex(hint); at != nil && (at[0] == 0 || strings.HasSuffix(hint[:at[0]], ": ")) {
			return statuspage.Hint{Words: hint[:at[0]], Command: hint[at[0]:]}
		}
		return statuspage.Hint{Words: hint}
	})
}
