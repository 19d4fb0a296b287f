package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/planwords"
	"github.com/sub/sub/provision"
)

// planPage prints a plan as one page. What stands in a merge's way comes first, so it is the last to be cut.
// Its title counts the tallied results, and the scope follows that.
func (p *Printer) planPage(runs []*fleet.Report, tallied []provision.Result, scope string) {
	var troubles [][]fleet.Trouble
	for _, run := range runs {
		p.warnings(run.Hosts)
		troubles = append(troubles, run.Troubles())
	}
	plain := &Printer{}
	p.result(fittedPage("sub plan", func(g *page) {
		g.add("## sub plan: %s", plain.tally(tallied))
		g.add("%s", scope)
		g.noteShortened()
		for i, run := range runs {
			for _, trouble := range troubles[i] {
				g.trouble(run, trouble)
			}
		}
		g.warnings(p.warned)
		for _, run := range runs {
			g.plans(run)
		}
	}))
}

// plans shows the hosts that are in no trouble. Those with the same steps to run share a
// section, though their details differ.
func (g *page) plans(run *fleet.Report) {
	for _, status := range []provision.Status{provision.Pending, provision.Running, provision.NotStarted, provision.Skipped, provision.OK} {
		hosts := slices.DeleteFunc(slices.Clone(run.Hosts), func(r provision.Result) bool { return r.Status != status || r.Err != nil })
		for _, same := range lists.GroupBy(hosts, func(r provision.Result) string {
			return noteOf(r) + strings.Join(stepTitles(r, run.Through), "\n")
		}) {
			g.heading(run, status, lists.Map(same.Items, hostOf))
			if note := noteOf(same.Items[0]); note != "" {
				g.add("%s", fenced("text", plaintext.Shorten(note)))
			}
			for i, title := range stepTitles(same.Items[0], run.Through) {
				g.add("%s", title)
				addVariants(g, same.Items, hostOf, func(r provision.Result) string { return g.details(planwords.Steps(r, run.Through)[i]) })
			}
		}
	}
}

func noteOf(r provision.Result) string {
	return Summarize(provision.Result{Generation: r.Generation, Reason: r.Reason, Note: r.Note})
}

var ownWords = regexp.MustCompile(`^[a-z ,;]*$`)

func stepTitles(r provision.Result, through string) []string {
	if r.Status != provision.Pending {
		return nil
	}
	return lists.Map(planwords.Steps(r, through), func(step provision.StepResult) string {
		verb, why := planwords.Title(r.Host, step)
		if !ownWords.MatchString(why) {
			why = code(why)
		}
		return fmt.Sprintf("**%s** %s (%s)", verb, code(step.Name), why)
	})
}

// details keeps to a third of a page, so that one step never crowds out the rest.
func (g *page) details(step provision.StepResult) string {
	var lines []string
	for _, detail := range planwords.Details(step) {
		lines = append(lines, "# "+detail.Line)
		if detail.Diff != "" {
			lines = append(lines, plaintext.FirstLines(detail.Diff, g.lines)...)
		}
	}
	room := pageLimit / 3
	for i, line := range lines {
		if room -= len(line) + 1; room < 0 {
			lines = append(lines[:i], "… and "+plaintext.Counted(len(lines)-i, "line")+" more")
			break
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return fenced("diff", lines...)
}
