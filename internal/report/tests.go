package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/query"
)

// Explain says why a test failed, with the values that it read. The text is
// masked and safe.
func (p *Printer) Explain(result query.Result) string {
	if result.OK {
		return ""
	}
	var lines []string
	if result.Err != nil {
		lines = append(lines, p.Describe(result.Err))
	}
	for _, reading := range result.Read {
		line := reading.What + " = " + shorten(compactJSON(p.maskValue(reading.Value)))
		if len(reading.Hosts) > 0 {
			line += " on " + some(reading.Hosts, 3)
		}
		lines = append(lines, line)
	}
	return cmp.Or(strings.Join(lines, "\n"), "the expression is false")
}

// Tests shows the results by test. Skipped hosts are of another generation. A
// failure of the run as a whole goes into the formats that programs read.
func (p *Printer) Tests(results []query.Result, skipped []string, failure error) {
	if len(skipped) > 0 {
		p.Note(fmt.Sprintf("skipped %s of another generation (--any-gen tests them too): %s", counted(len(skipped), "host"), some(skipped, 3)))
	}
	byTest := groupBy(results, func(r query.Result) string { return r.Test })
	switch p.Format {
	case JSON:
		type resultJSON struct {
			Host    string `json:"host"`
			Test    string `json:"test"`
			OK      bool   `json:"ok"`
			Message string `json:"message"`
		}
		p.json(struct {
			Results []resultJSON `json:"results"`
			Error   string       `json:"error,omitempty"`
		}{convert(results, func(r query.Result) resultJSON { return resultJSON{r.Host, r.Test, r.OK, p.Explain(r)} }), p.Describe(failure)})
	case JUnit:
		suites := convert(byTest, p.junitSuite)
		if failure != nil {
			suites = append(suites, abortedSuite(p.Describe(failure)))
		}
		p.junit(suites)
	default:
		p.testsText(results, byTest)
	}
}

func failuresOf(results []query.Result) []query.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r query.Result) bool { return r.OK })
}

func (p *Printer) testsText(results []query.Result, byTest []group[query.Result]) {
	var text strings.Builder
	var troubles []trouble
	silent := map[string]bool{}
	width := widest(convert(byTest, func(g group[query.Result]) string { return escape(g.key) }))
	for _, test := range byTest {
		failures := failuresOf(test.items)
		verdict, scope := p.out.paint(green, "ok  "), counted(len(test.items), "host")
		if len(failures) > 0 {
			verdict, scope = p.out.paint(red, "FAIL"), fmt.Sprintf("%d of %s", len(failures), scope)
		}
		if test.items[0].Host == "" {
			scope = "the fleet"
		}
		fmt.Fprintf(&text, "%s  %s  %s\n", verdict, pad(escape(test.key), width), scope)
		if len(failures) > 0 {
			text.WriteString(indent("      ", p.prose(test.items[0].Expression)))
		}
		// Why a host did not answer is said once, below, not under every test.
		for _, same := range groupBy(failures, func(r query.Result) string {
			if !r.Unanswered {
				return p.Explain(r)
			}
			if !silent[r.Host] {
				silent[r.Host], troubles = true, append(troubles, trouble{host: r.Host, err: r.Err})
			}
			return "no answer"
		}) {
			text.WriteString(p.failureLines(same))
		}
	}
	p.result(text.String())
	p.troubles(troubles)
	failed := len(failuresOf(results))
	p.result(fmt.Sprintf("%s: %d passed, %d failed\n", counted(len(results), "check"), len(results)-failed, failed))
}

func (p *Printer) failureLines(same group[query.Result]) string {
	hosts := some(convert(same.items, func(r query.Result) string { return r.Host }), 10)
	switch {
	case hosts == "":
		return indent("        ", same.key)
	case strings.Contains(same.key, "\n"):
		return indent("      ", p.out.bold(hosts)+":") + indent("        ", same.key)
	}
	return indent("      ", p.out.bold(hosts)+": "+same.key)
}

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (p *Printer) junitSuite(test group[query.Result]) junitSuite {
	cases := convert(test.items, func(r query.Result) junitCase {
		each := junitCase{Name: escape(r.Test), Class: cmp.Or(r.Host, "fleet")}
		if !r.OK {
			each.Failure = &junitProblem{p.Explain(r), p.prose(r.Expression) + "\n" + p.Explain(r)}
		}
		return each
	})
	return junitSuite{Name: escape(test.key), Tests: len(cases), Failures: len(failuresOf(test.items)), Cases: cases}
}

func abortedSuite(message string) junitSuite {
	return junitSuite{Name: "sub", Tests: 1, Errors: 1, Cases: []junitCase{{Name: "run", Class: "sub", Error: &junitProblem{Message: message}}}}
}

func (p *Printer) junit(suites []junitSuite) {
	document := struct {
		XMLName  xml.Name `xml:"testsuites"`
		Tests    int      `xml:"tests,attr"`
		Failures int      `xml:"failures,attr"`
		Errors   int      `xml:"errors,attr"`
		Suites   []junitSuite
	}{Suites: suites}
	for _, suite := range suites {
		document.Tests, document.Failures, document.Errors = document.Tests+suite.Tests, document.Failures+suite.Failures, document.Errors+suite.Errors
	}
	text, _ := xml.MarshalIndent(document, "", "  ") // strings and numbers always can be
	p.result(xml.Header + string(text) + "\n")
}
