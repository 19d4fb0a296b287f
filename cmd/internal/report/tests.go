package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

// Tests shows the results by test. Skipped hosts are of another generation. A
// failure of the run as a whole goes into the formats that programs read.
func (p *Printer) Tests(report *fleet.TestReport) {
	p.noteSkipped("", report.Skipped)
	switch p.Format {
	case JSON:
		p.json(report)
	case JUnit:
		p.junit(suitesOf(report))
	default:
		p.testsText(report)
	}
}

func (p *Printer) noteSkipped(prefix string, skipped []string) {
	if len(skipped) > 0 {
		p.Note(fmt.Sprintf("%sskipped %s of another generation (--any-gen tests them too): %s", prefix, plaintext.Counted(len(skipped), "host"), plaintext.Some(skipped, 3)))
	}
}

func groupedByTest(report *fleet.TestReport) []lists.Group[fleet.TestResult] {
	return lists.GroupBy(report.Results, func(r fleet.TestResult) string { return r.Test })
}

func suitesOf(report *fleet.TestReport) []junitSuite {
	suites := lists.Map(groupedByTest(report), suiteOf)
	if report.Untested != nil {
		suites = append(suites, abortedSuite(plaintext.Describe(report.Untested, false)))
	}
	return suites
}

func failuresOf(results []fleet.TestResult) []fleet.TestResult {
	return slices.DeleteFunc(slices.Clone(results), func(r fleet.TestResult) bool { return r.OK })
}

func (p *Printer) testsText(report *fleet.TestReport) {
	var text strings.Builder
	byTest := groupedByTest(report)
	width := widest(lists.Map(byTest, func(g lists.Group[fleet.TestResult]) string { return plaintext.Escape(g.Key) }))
	for _, test := range byTest {
		failures := failuresOf(test.Items)
		verdict, scope := p.out.paint(green, "ok  "), plaintext.Counted(len(test.Items), "host")
		if len(failures) > 0 {
			verdict, scope = p.out.paint(red, "FAIL"), fmt.Sprintf("%d of %s", len(failures), scope)
		}
		if test.Items[0].Host == "" {
			scope = "the fleet"
		}
		fmt.Fprintf(&text, "%s  %s  %s\n", verdict, pad(plaintext.Escape(test.Key), width), scope)
		if len(failures) > 0 {
			text.WriteString(indent("      ", plaintext.Clean(test.Items[0].Expression)))
		}
		// Why a host did not answer is said once, below, not under every test.
		for _, same := range lists.GroupBy(failures, func(r fleet.TestResult) string {
			if !r.Unanswered {
				return r.Message
			}
			return "no answer"
		}) {
			text.WriteString(p.out.fit(p.failureLines(same), "  "))
		}
	}
	p.result(text.String())
	p.troubles(report.Troubles())
	results := report.Results
	failed := len(failuresOf(results))
	p.result(fmt.Sprintf("%s: %d passed, %d failed\n", plaintext.Counted(len(results), "check"), len(results)-failed, failed))
}

func (p *Printer) failureLines(same lists.Group[fleet.TestResult]) string {
	hosts := p.out.some(lists.Map(same.Items, func(r fleet.TestResult) string { return r.Host }), 10)
	switch {
	case hosts == "":
		return indent("        ", same.Key)
	case strings.Contains(same.Key, "\n"):
		return indent("      ", p.out.bold(hosts)+":") + indent("        ", same.Key)
	}
	return indent("      ", p.out.bold(hosts)+": "+same.Key)
}
