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
	results, skipped := report.Results, report.Skipped
	if len(skipped) > 0 {
		p.Note(fmt.Sprintf("skipped %s of another generation (--any-gen tests them too): %s", plaintext.Counted(len(skipped), "host"), plaintext.Some(skipped, 3)))
	}
	byTest := lists.GroupBy(results, func(r fleet.TestResult) string { return r.Test })
	switch p.Format {
	case JSON:
		p.json(report)
	case JUnit:
		suites := lists.Map(byTest, suiteOf)
		if report.Untested != nil {
			suites = append(suites, abortedSuite(plaintext.Describe(report.Untested, false)))
		}
		p.junit(suites)
	default:
		p.testsText(report, byTest)
	}
}

func failuresOf(results []fleet.TestResult) []fleet.TestResult {
	return slices.DeleteFunc(slices.Clone(results), func(r fleet.TestResult) bool { return r.OK })
}

func (p *Printer) testsText(report *fleet.TestReport, byTest []lists.Group[fleet.TestResult]) {
	var text strings.Builder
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
