package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/estate"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/internal/backoff"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/plaintext"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
	"github.com/sub/sub/remote"
)

// ErrNoTests is wrapped by the error of a Test that finds none to run.
var ErrNoTests = errors.New("nothing was tested")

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

func (o TestOptions) check(f *openFile) error {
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
		return nil, fmt.Errorf("%w: %s has no [test] table with a test in it", ErrNoTests, file.config.Path)
	}
	return suite, nil
}

// checkTestNames refuses a test that names a var or a group which no host has. The tests may be nil.
func (f *openFile) checkTestNames(tests *query.Suite) error {
	return inputError(f.file.config.CheckTestNames(tests, f.found.Names))
}

// TestReport is how the tests came out.
type TestReport struct {
	Results []TestResult
	// Skipped names the hosts that are of another generation.
	Skipped []string
	// Untested is set if that was all of them. Test returns it too.
	Untested error

	hints hints.Writer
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

var retryPauses = backoff.Pauses{First: time.Second / 2, Longest: 5 * time.Second}

// Test gathers the facts that the tests read, and evaluates the tests. It is an
// error if nothing was tested.
func (f *Fleet) Test(ctx context.Context, options TestOptions) (*TestReport, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*TestReport, error) {
		suite, _ := options.suite(c.file) // check has accepted it
		if err := c.checkTestNames(suite); err != nil {
			return nil, err
		}
		return c.testUntil(ctx, suite, options, time.Now().Add(options.Retry))
	})
}

// Test is Fleet.Test for each file that has one of the tests, and a chosen host. Retry is for all of them together.
func (f *Fleets) Test(ctx context.Context, options TestOptions) (*ByFile[TestReport], error) {
	return operateAll(ctx, f, func(ctx context.Context, pool *remote.Pool) (*ByFile[TestReport], error) {
		if options.Retry == 0 { // what is waited for may only show in a new login
			ctx = pool.Lending(ctx)
		}
		suites, err := f.suites(options.Names)
		if err != nil {
			return nil, err
		}
		calls, err := beginAll(ctx, slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return suites[m] == nil }), TestOptions{})
		if err != nil {
			return nil, err
		}
		var all ByFile[TestReport]
		deadline, tested := time.Now().Add(options.Retry), map[*estate.Member]*TestReport{}
		for _, c := range calls {
			report, err := c.testUntil(ctx, suites[c.member], options, deadline)
			if report == nil {
				return nil, err
			}
			all.Files, tested[c.member.Member] = append(all.Files, FileReport[TestReport]{c.file.Path(), report}), report
		}
		return &all, f.judgeTests(calls, tested)
	})
}

// suites returns the named tests, or all, of each file that has some and is to run them.
func (f *Fleets) suites(names []string) (map[*member]*query.Suite, error) {
	var known []string
	suites := map[*member]*query.Suite{}
	for _, m := range f.members {
		own := m.Config.Tests.Names()
		known = append(known, own...)
		own = slices.DeleteFunc(own, func(name string) bool { return len(names) > 0 && !slices.Contains(names, name) })
		suite, _ := m.Config.Tests.Only(own) // it has them
		if err := m.file.checkTestNames(suite); err != nil {
			return nil, err
		}
		onlyReads := len(m.Hosts) > 0 && len(choose.Managed(m.Hosts)) == 0 && f.limit == nil && f.where == nil
		if len(own) > 0 && (len(m.chosen.hosts) > 0 || onlyReads) {
			suites[m] = suite
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, badInput("there is no test %q%s", name, suggest.Hint(name, known))
		}
	}
	if len(suites) == 0 {
		return nil, fmt.Errorf("%w: no file of the chosen hosts has such a test in a [test] table", ErrNoTests)
	}
	return suites, nil
}

// judgeTests lets a file skip all its hosts, if other files of their ledger have tested them.
func (f *Fleets) judgeTests(calls []*call, tested map[*estate.Member]*TestReport) (verdict error) {
	takes := func(other *estate.Member, server estate.Server) bool {
		return tested[other] != nil && other.Name(server) != "" && !slices.Contains(tested[other].Skipped, other.Name(server))
	}
	for _, c := range calls {
		m, report := c.member, tested[c.member.Member]
		if len(report.Skipped) > 0 {
			others := estate.OthersHosts(related(f.members), m.Member, takes)
			if !slices.ContainsFunc(report.Skipped, func(name string) bool { return !others[name] }) {
				report.Untested = nil
			}
		}
		if failed := report.Failed(); failed > 0 {
			verdict = cmp.Or(verdict, m.blame(fmt.Errorf("%w: %d of %s", ErrFailed, failed, plaintext.Counted(len(report.Results), "check"))))
		}
	}
	for _, c := range calls {
		verdict = cmp.Or(verdict, c.member.blame(tested[c.member.Member].Untested))
	}
	return verdict
}

func (c *call) testUntil(ctx context.Context, suite *query.Suite, options TestOptions, deadline time.Time) (*TestReport, error) {
	ctx, cancel := c.untilStopped(ctx)
	defer cancel()
	report := c.test(ctx, suite, options.AnyGeneration)
	for tries := 0; report.Failed() > 0 && time.Now().Before(deadline) && ctx.Err() == nil; tries++ {
		left := time.Until(deadline)
		c.raise(Event{Kind: Retrying, Text: fmt.Sprintf("%d of %d failed; trying again for up to %s", report.Failed(), len(report.Results), left.Round(time.Second))})
		if parallel.Sleep(ctx, min(retryPauses.After(tries), left)) {
			report = c.test(ctx, suite, options.AnyGeneration)
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case len(suite.HostTests().Names()) > 0 && len(c.hosts) == 0:
		report.Untested = errors.New("no host was tested: each has manage = false, and so is only for tests that read hosts")
	case len(suite.HostTests().Names()) > 0 && len(report.Skipped) == len(c.hosts):
		report.Untested = fmt.Errorf("no host was tested: each is of another generation; %s tests them all the same", option.AnyGeneration)
	case report.Failed() > 0:
		return report, fmt.Errorf("%w: %d of %s", ErrFailed, report.Failed(), plaintext.Counted(len(report.Results), "check"))
	}
	return report, report.Untested
}

func (c *call) test(ctx context.Context, suite *query.Suite, anyGeneration bool) *TestReport {
	hosts := c.hosts
	if suite.NeedsFleet() {
		hosts = c.all
	}
	report := &TestReport{hints: c.hintWriter()}
	chosen, perHost, generation := choose.Among(c.hosts), len(suite.HostTests().Names()) > 0, c.file.Generation()
	results := suite.Evaluate(ctx, c.gatherWithEvents(ctx, hosts, suite.Facts()), func(answers query.Answers) bool {
		foreign := !anyGeneration && generation != "" && answers.Generation != "" && answers.Generation != generation
		if foreign && perHost && chosen(answers.Host.Name) {
			report.Skipped = append(report.Skipped, answers.Host.Name)
		}
		return chosen(answers.Host.Name) && !foreign
	})
	maskerOf := c.vouchForTests(ctx, results, hosts)
	report.Results = lists.Map(results, func(r query.Result) TestResult {
		m := maskerOf(r)
		return TestResult{Host: r.Host, Test: r.Test, Expression: m.Message(r.Expression), OK: r.OK, Message: m.Explain(r), Err: m.Err(r.Err), Unanswered: r.Unanswered}
	})
	return report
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
	var all []advice.HostFailure
	seen := map[string]bool{}
	for _, result := range r.Results {
		if result.Unanswered && !seen[result.Host] {
			seen[result.Host], all = true, append(all, advice.HostFailure{Host: result.Host, Err: result.Err})
		}
	}
	return troubles(all, r.hints)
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

// verifier returns an error, or nil, for each host.
type verifier = func(context.Context, []inventory.Host) []error

// verify runs a suite on some hosts, as hosts of the file's generation. A
// fleet test that fails, fails them all.
func (c *call) verify(ctx context.Context, suite *query.Suite, hosts []inventory.Host) []error {
	failures := make(map[string][]string, len(hosts))
	for _, host := range hosts {
		failures[host.Name] = nil
	}
	subject := func(answers query.Answers) bool { _, among := failures[answers.Host.Name]; return among }
	asked := hosts
	if suite.NeedsFleet() {
		asked = c.all
	}
	fleet := c.gather(ctx, asked, suite.Facts(), query.Options{})
	for i := range fleet {
		if subject(fleet[i]) {
			fleet[i].Generation = c.file.Generation()
		}
	}
	var ofFleet []string
	results := suite.Evaluate(ctx, fleet, subject)
	maskerOf := c.vouchForTests(ctx, results, asked)
	for _, result := range results {
		line := fmt.Sprintf("test %s: %s", result.Test, strings.ReplaceAll(maskerOf(result).Explain(result), "\n", "\n  "))
		if !result.OK && result.Host == "" {
			ofFleet = append(ofFleet, line)
		} else if !result.OK {
			failures[result.Host] = append(failures[result.Host], line)
		}
	}
	verdicts := make([]error, len(hosts))
	for i, host := range hosts {
		if lines := slices.Concat(ofFleet, failures[host.Name]); len(lines) > 0 {
			verdicts[i] = errors.New(strings.Join(lines, "\n"))
		}
	}
	return verdicts
}

func (c *call) verifierOf(suite *query.Suite) verifier {
	return func(ctx context.Context, hosts []inventory.Host) []error { return c.verify(ctx, suite, hosts) }
}

// batchVerifier is nil unless the rollout has verify.
func (c *call) batchVerifier() verifier {
	if c.file.config.Verify == nil {
		return nil
	}
	return c.verifierOf(c.file.config.Verify)
}
