package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/query"
)

// TestOptions says which tests Test runs, and on which hosts.
type TestOptions struct {
	// Names, if empty, is every test.
	Names []string
	// AnyGeneration tests the hosts of other generations too.
	AnyGeneration bool
	// Retry is how long to keep trying until all pass.
	Retry time.Duration
}

func (TestOptions) secrecy() secrecy { return secretsToMask }

func (o TestOptions) check(f *Fleet) error {
	_, err := o.suite(f.file)
	return err
}

func (o TestOptions) suite(file *File) (suite *query.Suite, err error) {
	suite = file.config.Tests
	if len(o.Names) > 0 {
		if suite, err = suite.Only(o.Names); err != nil {
			return nil, inputError(err)
		}
	}
	if len(suite.Names()) == 0 {
		return nil, fmt.Errorf("nothing was tested: %s has no [test] table with a test in it", file.config.Path)
	}
	return suite, nil
}

// TestReport is how the tests came out.
type TestReport struct {
	Results []TestResult
	// Skipped names the hosts that are of another generation.
	Skipped []string
	// Untested is set if that was all of them. Test returns it too.
	Untested error

	advisor advisor
}

// TestResult is one test, on one host or on the fleet.
type TestResult struct {
	// Host is empty for a fleet test.
	Host       string
	Test       string
	Expression string
	OK         bool
	// Message says why it failed, with the values that it read. It is fit for a terminal.
	Message string
	// Err is why it could not be evaluated, and Unanswered whether that is
	// because the host did not answer at all.
	Err        error
	Unanswered bool
}

// Test gathers the facts that the tests read, and evaluates the tests. It is an
// error if nothing was tested.
func (f *Fleet) Test(ctx context.Context, options TestOptions) (*TestReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, _ map[string]string) (*TestReport, error) {
		ctx, cancel := f.untilStopped(ctx)
		defer cancel()
		suite, _ := options.suite(f.file) // check has accepted it
		deadline := time.Now().Add(options.Retry)
		report := f.test(ctx, suite, options.AnyGeneration)
		for pause := time.Second / 2; report.Failed() > 0 && time.Now().Before(deadline) && ctx.Err() == nil; pause = min(2*pause, 5*time.Second) {
			left := time.Until(deadline)
			f.raise(Event{Kind: Retrying, Text: fmt.Sprintf("%d of %d failed; trying again for up to %s", report.Failed(), len(report.Results), left.Round(time.Second))})
			if parallel.Sleep(ctx, min(pause, left)) {
				report = f.test(ctx, suite, options.AnyGeneration)
			}
		}
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case len(suite.HostTests().Names()) > 0 && len(report.Skipped) == len(f.chosen):
			report.Untested = errors.New("no host was tested: each is of another generation; --any-gen tests them all the same")
		case report.Failed() > 0:
			return report, fmt.Errorf("%w: %d of %s", ErrFailed, report.Failed(), plaintext.Counted(len(report.Results), "check"))
		}
		return report, report.Untested
	})
}

func (f *Fleet) test(ctx context.Context, suite *query.Suite, anyGeneration bool) *TestReport {
	hosts := f.chosen
	if suite.NeedsFleet() {
		hosts = f.all
	}
	report, m := &TestReport{advisor: f.advisor()}, f.masker()
	chosen, perHost, generation := among(f.chosen), len(suite.HostTests().Names()) > 0, f.file.Generation()
	results := suite.Evaluate(f.gatherWithEvents(ctx, hosts, suite.Facts()), func(answers query.Answers) bool {
		foreign := !anyGeneration && generation != "" && answers.Generation != "" && answers.Generation != generation
		if foreign && perHost && chosen(answers.Host.Name) {
			report.Skipped = append(report.Skipped, answers.Host.Name)
		}
		return chosen(answers.Host.Name) && !foreign
	})
	report.Results = lists.Map(results, func(r query.Result) TestResult {
		return TestResult{Host: r.Host, Test: r.Test, Expression: m.Text(r.Expression), OK: r.OK, Message: m.explain(r), Err: m.err(r.Err), Unanswered: r.Unanswered}
	})
	return report
}

// explain says why a test failed, with the values that it read.
func (m masker) explain(result query.Result) string {
	if result.OK {
		return ""
	}
	var lines []string
	if result.Err != nil {
		lines = append(lines, plaintext.Describe(m.err(result.Err), false))
	}
	for _, reading := range result.Read {
		line := reading.What + " = " + plaintext.Shorten(plaintext.CompactJSON(m.Value(reading.Value)))
		if len(reading.Hosts) > 0 {
			line += " on " + plaintext.Some(reading.Hosts, 3)
		}
		lines = append(lines, line)
	}
	return cmp.Or(strings.Join(lines, "\n"), "the expression is false")
}

// Failed counts the results that are not OK.
func (r *TestReport) Failed() (count int) {
	for _, result := range r.Results {
		if !result.OK {
			count++
		}
	}
	return count
}

// Troubles groups the hosts that did not answer by their cause.
func (r *TestReport) Troubles() []Trouble {
	if r == nil {
		return nil
	}
	var all []mishap
	seen := map[string]bool{}
	for _, result := range r.Results {
		if result.Unanswered && !seen[result.Host] {
			seen[result.Host], all = true, append(all, mishap{host: result.Host, err: result.Err})
		}
	}
	return r.advisor.troubles(all)
}

// MarshalJSON gives the JSON of sub test.
func (r TestReport) MarshalJSON() ([]byte, error) {
	type resultJSON struct {
		Host    string `json:"host"`
		Test    string `json:"test"`
		OK      bool   `json:"ok"`
		Message string `json:"message"`
	}
	return marshal(struct {
		Results []resultJSON `json:"results"`
		Error   string       `json:"error,omitempty"`
	}{
		lists.Map(r.Results, func(each TestResult) resultJSON { return resultJSON{each.Host, each.Test, each.OK, each.Message} }),
		plaintext.Describe(r.Untested, false),
	})
}
