package report

import (
	"fmt"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/planwords"
	"github.com/sub/sub/provision"
)

const planDiffLines = 200

// Plan shows what provision would do. Hosts with the same plan share it.
func (p *Printer) Plan(run *fleet.Report) {
	if p.Format == Markdown {
		p.planPage(withRequired(run), run.Hosts, fmt.Sprintf("Generation %s, on %s.", code(run.Generation), plaintext.Counted(len(run.Hosts), "host")))
		return
	}
	p.show(run, p.planBody)
}

func (p *Printer) planBody(run *fleet.Report) string {
	var text strings.Builder
	for _, same := range lists.GroupBy(run.Hosts, func(r provision.Result) string { return p.planOf(r, run.Through) }) {
		names := lists.Map(same.Items, hostOf)
		heading := p.out.some(names, 5)
		if same.Items[0].Status == provision.Pending { // the operator will want to know which
			heading = p.out.names(names, 12)
		}
		verdict, steps, _ := strings.Cut(same.Key, "\n")
		text.WriteString(p.out.headed(heading, verdict) + "\n" + steps)
	}
	return text.String()
}

func (p *Printer) planOf(result provision.Result, through string) string {
	status := p.out.paint(colourOf(result.Status), string(result.Status))
	if result.Status != provision.Pending {
		return strings.TrimSuffix(status+", "+plaintext.Clean(Summarize(provision.Result{
			Generation: result.Generation, Reason: result.Reason, Err: result.Err, Note: result.Note,
		})), ", ") + "\n"
	}
	var text strings.Builder
	text.WriteString(strings.TrimSuffix(status+", "+plaintext.Clean(result.Note), ", ") + "\n")
	for _, step := range planwords.Steps(result, through) {
		text.WriteString(p.out.fit("  "+p.stepLine(result.Host, step), "    ") + "\n")
		for _, detail := range planwords.Details(step) {
			text.WriteString(p.fitDetail("      "+detail.Line) + "\n")
			if detail.Diff != "" {
				text.WriteString(indent("        ", paintDiff(p.out, plaintext.FirstLines(detail.Diff, planDiffLines))...))
			}
		}
	}
	return text.String()
}

// fitDetail breaks no quoted value, in which a space matters. A new one goes under the old.
func (p *Printer) fitDetail(line string) string {
	if !strings.Contains(line, `"`) {
		return p.out.fit(line, "  ")
	} else if p.out.Size != nil && columnsOf(line) > p.out.width() {
		return strings.Replace(line, `" -> "`, "\"\n        -> \"", 1)
	}
	return line
}

func (p *Printer) stepLine(host string, step provision.StepResult) string {
	verb, why := planwords.Title(host, step)
	colour := cyan
	if strings.HasSuffix(verb, "run") {
		colour = yellow
	}
	return fmt.Sprintf("%s %s (%s)", p.out.paint(colour, verb), step.Name, why)
}
