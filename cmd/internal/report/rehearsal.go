package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/provision"
)

var phaseSides = [2]string{"fresh", "grown"}

const cureForDifferences = "have a step remove or make what differs; or, if it does no harm, add it to ignore in [rehearse]"

// Rehearsal shows the phase that failed, if one did, and then a line for each.
func (p *Printer) Rehearsal(report *fleet.RehearsalReport) {
	for _, phase := range report.Phases {
		if phase.Name != fleet.AgainPhase && (phase.OK || p.Format != Text) { // else they come with the failure
			for _, run := range runsOf(phase) {
				p.warnings(run.Hosts)
			}
		}
	}
	switch p.Format {
	case JSON:
		p.json(report)
		return
	case Markdown:
		p.rehearsalPage(report)
	default:
		p.rehearsalText(report)
	}
	if kept := report.Kept; kept != nil {
		p.remark("\nthe stand-ins are still running; to enter one:\n" + indent("  ", kept.Enter...) + "to remove them:\n" + indent("  ", kept.Remove))
	}
}

func runsOf(phase fleet.Phase) []*fleet.Report {
	if phase.Run == nil {
		return nil
	}
	return withHosts(phase.Run.Files)
}

func failedPhase(report *fleet.RehearsalReport) (fleet.Phase, bool) {
	if i := slices.IndexFunc(report.Phases, func(phase fleet.Phase) bool { return phase.Err != nil }); i >= 0 {
		return report.Phases[i], true
	}
	return fleet.Phase{}, false
}

func (p *Printer) rehearsalText(report *fleet.RehearsalReport) {
	if phase, failed := failedPhase(report); failed {
		p.phaseDetails(phase)
		if report.Kept == nil && (phase.Tests != nil || phase.Compared != nil) { // a step's trouble has its own
			p.remark("  " + p.err.paint(cyan, "next:") + " to look inside, add --keep\n")
		}
		p.result("\n")
	}
	for _, phase := range report.Phases {
		verdict := p.out.paint(map[string]style{"ok": green, "FAIL": red, "skipped": cyan}[verdictOf(phase)], verdictOf(phase))
		line := pad(string(phase.Name), len(fleet.UpgradePhase)+2) + verdict + pad("", len("skipped")-len(verdictOf(phase))+2) + summaryOf(phase, report.From)
		p.result(p.out.fit(strings.TrimRight(line, " "), pad("", len("upgrade  skipped  "))) + "\n")
	}
}

func (p *Printer) phaseDetails(phase fleet.Phase) {
	switch {
	case phase.Tests != nil:
		for _, run := range runsOf(phase) {
			p.warnings(run.Hosts)
		}
		for n, each := range phase.Tests.Files {
			p.fileHeading(n, each.File)
			p.testsText(each.Report)
		}
	case phase.Name == fleet.AgainPhase:
		p.showEach(phase.Run, runsOf(phase), p.planBody)
	default:
		p.showEach(phase.Run, runsOf(phase), func(run *fleet.Report) string { return p.hostLines(run.Hosts) })
	}
	differing := differingHosts(phase, func(all []fleet.Difference) []string { return p.differenceLines(all, phaseSides) })
	for _, same := range differing {
		p.result(p.out.bold(p.out.some(same.Items, 12)) + ":\n" + indent("  ", same.Key))
	}
	if len(differing) > 0 {
		p.remark(p.err.fit("  "+p.err.paint(cyan, "next:")+" "+cureForDifferences, "      ") + "\n")
	}
	if _, rest := plaintext.Split(phase.Err, false); len(rest) > 0 && !errors.Is(phase.Err, fleet.ErrFailed) {
		p.Error(phase.Err)
	}
}

// differingHosts groups their names by the lines that say how.
func differingHosts(phase fleet.Phase, lines func([]fleet.Difference) []string) []lists.Group[string] {
	said := map[string]string{}
	var names []string
	for _, host := range phase.Compared {
		if len(host.Differences) > 0 {
			said[host.Name], names = strings.Join(lines(host.Differences), "\n"), append(names, host.Name)
		}
	}
	return lists.GroupBy(names, func(name string) string { return said[name] })
}

func verdictOf(phase fleet.Phase) string {
	if phase.OK {
		return "ok"
	} else if phase.Skipped {
		return "skipped"
	}
	return "FAIL"
}

// summaryOf is one line.
func summaryOf(phase fleet.Phase, from string) string {
	checks, failed := countChecks(phase.Tests)
	tested := plaintext.Counted(checks, "check") + " passed"
	if checks == 0 {
		tested = "there are no tests"
	}
	switch {
	case phase.Skipped:
		return ""
	case failed > 0:
		return fmt.Sprintf("%d of %s failed", failed, plaintext.Counted(checks, "check"))
	case errors.Is(phase.Err, fleet.ErrFailed):
		return (&Printer{}).tally(lists.Map(phase.Run.Hosts, worstOf))
	case phase.Err != nil:
		message, _ := plaintext.Split(phase.Err, false)
		return message
	case phase.Name == fleet.AgainPhase:
		return "nothing is pending"
	case phase.Name == fleet.ComparePhase:
		return "the grown hosts equal the fresh ones"
	case phase.Name == fleet.FreshPhase:
		return fmt.Sprintf("built %s in %s; %s", plaintext.Counted(len(phase.Run.Hosts), "host"), elapsed(phase.Took), tested)
	}
	return fmt.Sprintf("from %s%s, %s; %s", plaintext.Clean(from), map[bool]string{true: " (cached)"}[phase.Cached], stepsRunIn(phase), tested)
}

func stepsRunIn(phase fleet.Phase) string {
	var names []string
	for _, run := range runsOf(phase) {
		for _, host := range run.Hosts {
			names = append(names, stepsWith(host, provision.StepRan)...)
		}
	}
	if len(names) == 0 {
		return "no step had to run"
	}
	return "ran " + plaintext.Some(lists.Distinct(names), 5)
}

func (p *Printer) rehearsalPage(report *fleet.RehearsalReport) {
	phase, failed := failedPhase(report)
	p.result(fittedPage("sub rehearse", func(g *page) {
		if failed {
			g.add("## sub rehearse: %s failed", phase.Name)
		} else {
			g.add("## sub rehearse: passed")
		}
		g.add("On stand-ins for %s.", g.hosts(report.Hosts))
		g.noteShortened()
		g.add("%s", strings.Join(lists.Map(report.Phases, func(each fleet.Phase) string {
			return strings.TrimSuffix(fmt.Sprintf("- **%s**: %s, %s", each.Name, verdictOf(each), code(summaryOf(each, report.From))), ", "+code(""))
		}), "\n"))
		if failed {
			g.phase(phase)
		}
		g.warnings(p.warned)
	}))
}

func (g *page) phase(phase fleet.Phase) {
	if _, rest := plaintext.Split(phase.Err, false); len(rest) > 0 {
		g.add("%s", fenced("text", plaintext.FirstLines(plaintext.Clean(phase.Err.Error()), g.lines)...))
	}
	for _, run := range runsOf(phase) {
		for _, trouble := range run.Troubles() {
			g.trouble(run, trouble)
		}
		if phase.Name == fleet.AgainPhase {
			g.plans(run)
		}
	}
	for i := 0; phase.Tests != nil && i < len(phase.Tests.Files); i++ {
		if each := phase.Tests.Files[i]; each.Report.Failed() > 0 {
			var text strings.Builder
			New(Stream{Writer: &text}, Stream{Writer: &text}, Options{}).testsText(each.Report)
			g.add("### Tests of %s\n\n%s", code(each.File), fenced("text", plaintext.FirstLines(text.String(), g.lines)...))
		}
	}
	differing := differingHosts(phase, func(all []fleet.Difference) []string {
		return differenceLines(all, phaseSides, min(g.lines, differencesListed), "")
	})
	for _, same := range differing {
		g.add("### Differences on %s\n\n%s", g.hosts(same.Items), fenced("text", same.Key))
	}
	if len(differing) > 0 {
		g.add("Next:\n\n%s", fenced("text", cureForDifferences))
	}
}
