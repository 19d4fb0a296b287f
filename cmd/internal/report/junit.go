package report

import (
	"cmp"
	"encoding/xml"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/plaintext"
)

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

func suiteOf(test lists.Group[fleet.TestResult]) junitSuite {
	cases := lists.Map(test.Items, func(r fleet.TestResult) junitCase {
		each := junitCase{Name: plaintext.Escape(r.Test), Class: cmp.Or(r.Host, "fleet")}
		if !r.OK {
			each.Failure = &junitProblem{r.Message, plaintext.Clean(r.Expression) + "\n" + r.Message}
		}
		return each
	})
	return junitSuite{Name: plaintext.Escape(test.Key), Tests: len(cases), Failures: len(failuresOf(test.Items)), Cases: cases}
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
