package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

// EstateInventory lists each server once, or in JSON each file's.
func (p *Printer) EstateInventory(files *fleet.ByFile[fleet.HostsReport], names []string) {
	if p.Format == JSON {
		p.json(files)
		return
	}
	p.result(strings.Join(append(names, ""), "\n"))
}

// withHosts leaves out the files that a limit has passed over.
func withHosts(runs []*fleet.Report) []*fleet.Report {
	return slices.DeleteFunc(slices.Clone(runs), func(run *fleet.Report) bool { return len(run.Hosts) == 0 })
}

// EstatePlan is Plan for each file.
func (p *Printer) EstatePlan(plan *fleet.EstateReport) {
	if p.Format == Markdown {
		p.planPage(withHosts(plan.Files), lists.Map(plan.Hosts, worstOf), fmt.Sprintf("An estate of %s, on %s.", plaintext.Counted(len(plan.Files), "file"), plaintext.Counted(len(plan.Hosts), "host")))
		return
	}
	p.showEach(plan, withHosts(plan.Files), p.planBody)
	p.estateSummary(plan)
}

// EstateOutcome is Outcome for each file.
func (p *Printer) EstateOutcome(run *fleet.EstateReport) {
	p.showEach(run, withHosts(run.Files), func(run *fleet.Report) string { return p.hostLines(run.Hosts) })
	p.estateSummary(run)
	var notes []string
	for _, file := range run.Files {
		notes = append(notes, file.Notes...)
	}
	for _, note := range lists.Distinct(notes) {
		p.Note(note)
	}
}

// estateSummary counts each server once, by its worst status.
func (p *Printer) estateSummary(run *fleet.EstateReport) {
	if p.Format == Text {
		p.result("\n" + wrap(fmt.Sprintf("the estate, %s: %s", plaintext.Counted(len(run.Hosts), "host"), p.tally(lists.Map(run.Hosts, worstOf))), "  ", p.gridWidth()) + "\n")
	}
}

// fileHeading is for the nth part of a text.
func (p *Printer) fileHeading(n int, file string) {
	p.result(strings.Repeat("\n", min(n, 1)) + p.out.bold(plaintext.Clean(file)) + "\n")
}

// EstateTests is Tests for each file.
func (p *Printer) EstateTests(report *fleet.ByFile[fleet.TestReport]) {
	var suites []junitSuite
	for n, each := range report.Files {
		p.noteSkipped(each.File+": ", each.Report.Skipped)
		if p.Format == Text {
			p.fileHeading(n, each.File)
			p.testsText(each.Report)
		}
		for _, suite := range suitesOf(each.Report) {
			suite.Name = plaintext.Escape(each.File) + ": " + suite.Name
			suites = append(suites, suite)
		}
	}
	switch p.Format {
	case JSON:
		p.json(report)
	case JUnit:
		p.junit(suites)
	default:
		checks, failed := countChecks(report)
		p.result(fmt.Sprintf("\nthe estate, %s: %d passed, %d failed\n", plaintext.Counted(checks, "check"), checks-failed, failed))
	}
}

// countChecks takes nil for a report without any.
func countChecks(report *fleet.ByFile[fleet.TestReport]) (checks, failed int) {
	for i := 0; report != nil && i < len(report.Files); i++ {
		checks, failed = checks+len(report.Files[i].Report.Results), failed+report.Files[i].Report.Failed()
	}
	return checks, failed
}

// EstateHistory is History for each file.
func (p *Printer) EstateHistory(report *fleet.ByFile[fleet.HistoryReport]) {
	switch p.Format {
	case JSON:
		p.json(report)
		return
	case CSV:
		p.result(historyCSV(report.Files, true))
	}
	for n, each := range slices.DeleteFunc(slices.Clone(report.Files), func(each fleet.FileReport[fleet.HistoryReport]) bool { return len(each.Report.Hosts) == 0 }) {
		if p.Format == Text {
			p.fileHeading(n, each.File)
			p.historyText(each.Report.Hosts)
		}
		p.troubles(each.Report.Troubles())
	}
}
