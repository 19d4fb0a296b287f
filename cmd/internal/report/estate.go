package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/cmd/internal/statuspage"
	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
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

// byUrgency holds the statuses, from the one that most needs a person.
var byUrgency = []provision.Status{
	provision.Failed, provision.Unreachable, provision.Refused, provision.NotStarted, provision.Running,
	provision.Pending, provision.Changed, provision.OK, provision.Skipped,
}

// urgency is lowest for what most needs a person.
func urgency(standing statuspage.Standing) int {
	if standing.Stuck {
		return slices.Index(byUrgency, provision.NotStarted)
	}
	return slices.Index(byUrgency, standing.Status)
}

func standingOf(result provision.Result) statuspage.Standing {
	hasStopped := result.Marked || len(stepsWith(result, provision.StepFailed)) > 0
	return statuspage.Standing{Status: result.Status, Stuck: result.Status == provision.Pending && hasStopped}
}

func worstOf(host fleet.EstateHost) provision.Result {
	results := slices.DeleteFunc(slices.Clone(host.Results), func(result *provision.Result) bool { return result == nil })
	return *slices.MinFunc(results, func(a, b *provision.Result) int { return urgency(standingOf(*a)) - urgency(standingOf(*b)) })
}

// byAttention returns the hosts that most need it first. One without a role comes before those that are in order.
func byAttention(hosts []fleet.EstateHost) []fleet.EstateHost {
	rank := func(host fleet.EstateHost) int {
		own := 2 * urgency(standingOf(worstOf(host)))
		if !host.HasRole {
			return min(own, 2*slices.Index(byUrgency, provision.OK)-1)
		}
		return own
	}
	return slices.SortedStableFunc(slices.Values(hosts), func(a, b fleet.EstateHost) int { return rank(a) - rank(b) })
}

// fileHeading is for the nth part of a text.
func (p *Printer) fileHeading(n int, file string) {
	p.result(strings.Repeat("\n", min(n, 1)) + p.out.bold(plaintext.Clean(file)) + "\n")
}

// EstateTests is Tests for each file.
func (p *Printer) EstateTests(report *fleet.ByFile[fleet.TestReport]) {
	var suites []junitSuite
	checks, failed := 0, 0
	for n, each := range report.Files {
		p.noteSkipped(each.File+": ", each.Report.Skipped)
		checks, failed = checks+len(each.Report.Results), failed+each.Report.Failed()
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
		p.result(fmt.Sprintf("\nthe estate, %s: %d passed, %d failed\n", plaintext.Counted(checks, "check"), checks-failed, failed))
	}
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

// told holds the troubles that are a host's own, and so the same in every file that has it.
type told map[[2]string]bool

// news returns a file's troubles, less those that earlier files have shown for all their hosts.
func (t told) news(file *fleet.Report) []fleet.Trouble {
	isOwn := map[string]bool{}
	for _, host := range file.Hosts {
		isOwn[host.Host] = host.Status == provision.Unreachable || host.Reason == lockfile.Unfinished
	}
	return slices.DeleteFunc(file.Troubles(), func(trouble fleet.Trouble) bool {
		known := true
		for _, host := range trouble.Hosts {
			said := [2]string{host.Name, trouble.Message}
			known, t[said] = known && t[said], isOwn[host.Name]
		}
		return known
	})
}
