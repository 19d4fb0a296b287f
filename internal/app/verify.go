package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
)

// verify runs a suite on some hosts, as hosts of the file's generation. A
// fleet test that fails, fails them all.
func (r *run) verify(ctx context.Context, suite *query.Suite, hosts []inventory.Host) []error {
	failures := make(map[string][]string, len(hosts))
	for _, host := range hosts {
		failures[host.Name] = nil
	}
	subject := func(answers query.Answers) bool { _, among := failures[answers.Host.Name]; return among }
	asked := hosts
	if suite.NeedsFleet() {
		asked = r.fleet
	}
	fleet := r.gather(ctx, asked, suite.Facts(), nil)
	for i := range fleet {
		if subject(fleet[i]) {
			fleet[i].Generation = r.file.Provision.Generation
		}
	}
	var ofFleet []string
	for _, result := range suite.Evaluate(fleet, subject) {
		line := fmt.Sprintf("test %s: %s", result.Test, strings.ReplaceAll(r.Printer.Explain(result), "\n", "\n  "))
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

func (r *ledgerRun) verifyWith(suite *query.Suite) {
	r.options.Verify = func(ctx context.Context, hosts []inventory.Host) []error { return r.verify(ctx, suite, hosts) }
}

func (r *ledgerRun) verifyBatches() {
	if r.file.Verify != nil {
		r.verifyWith(r.file.Verify)
	}
}

// verifyAdoption goes by the tests of one host. Only a file that has none
// goes by its fleet tests.
func (r *ledgerRun) verifyAdoption() {
	for _, suite := range []*query.Suite{r.file.Tests.HostTests(), r.file.Tests} {
		if len(suite.Names()) > 0 {
			r.verifyWith(suite)
			return
		}
	}
	r.options.Verify = func(_ context.Context, hosts []inventory.Host) []error {
		return slices.Repeat([]error{errors.New("the file has no tests")}, len(hosts))
	}
}
