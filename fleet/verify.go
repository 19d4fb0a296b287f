package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
)

// verifier returns an error, or nil, for each host.
type verifier = func(context.Context, []inventory.Host) []error

// verify runs a suite on some hosts, as hosts of the file's generation. A
// fleet test that fails, fails them all.
func (f *Fleet) verify(ctx context.Context, suite *query.Suite, hosts []inventory.Host) []error {
	failures := make(map[string][]string, len(hosts))
	for _, host := range hosts {
		failures[host.Name] = nil
	}
	subject := func(answers query.Answers) bool { _, among := failures[answers.Host.Name]; return among }
	asked := hosts
	if suite.NeedsFleet() {
		asked = f.all
	}
	fleet := f.gather(ctx, asked, suite.Facts(), nil)
	for i := range fleet {
		if subject(fleet[i]) {
			fleet[i].Generation = f.file.Generation()
		}
	}
	var ofFleet []string
	for _, result := range suite.Evaluate(fleet, subject) {
		line := fmt.Sprintf("test %s: %s", result.Test, strings.ReplaceAll(f.masker().explain(result), "\n", "\n  "))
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

func (f *Fleet) verifierOf(suite *query.Suite) verifier {
	return func(ctx context.Context, hosts []inventory.Host) []error { return f.verify(ctx, suite, hosts) }
}

// batchVerifier is nil unless the rollout has verify.
func (f *Fleet) batchVerifier() verifier {
	if f.file.config.Verify == nil {
		return nil
	}
	return f.verifierOf(f.file.config.Verify)
}

// adoptionVerifier goes by the tests of one host. Only a file that has none
// goes by its fleet tests.
func (f *Fleet) adoptionVerifier() verifier {
	tests := f.file.config.Tests
	for _, suite := range []*query.Suite{tests.HostTests(), tests} {
		if len(suite.Names()) > 0 {
			return f.verifierOf(suite)
		}
	}
	return func(_ context.Context, hosts []inventory.Host) []error {
		return slices.Repeat([]error{errors.New("the file has no tests")}, len(hosts))
	}
}
