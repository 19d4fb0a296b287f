package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

// AdoptOptions says what Adopt takes over.
type AdoptOptions struct {
	// Through, if set, is the last step to lock.
	Through string
	// From, if set, is the generation whose ledgers are replaced. Otherwise blank hosts are adopted.
	From string
	// Force adopts without testing.
	Force bool
}

func (AdoptOptions) secrecy() secrecy { return allSecrets }

func (o AdoptOptions) lastStep() string { return o.Through }

func (o AdoptOptions) check(f *openFile) error {
	if o.From != "" && !lockfile.ValidName(o.From) {
		return badInput("%s takes the name of a generation", option.FromGeneration)
	}
	return StepOptions{Through: o.Through}.check(f)
}

// Adopt locks once-steps without running them, on the hosts where the file's tests pass. It passes
// over a step that failed on a host, or that the host lacks and its peers have, only if Options.Limit names that host.
func (f *Fleet) Adopt(ctx context.Context, options AdoptOptions) (*Report, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*Report, error) {
		var verify verifier
		if !options.Force {
			if err := c.checkTestNames(c.file.config.Tests); err != nil {
				return nil, err
			}
			verify = c.adoptionVerifier()
		}
		named := choose.Named(c.hosts, c.patterns)
		steps := StepOptions{Through: options.Through, NoDiffs: true, withoutDropped: true}
		report, err := c.runSteps(ctx, steps, provision.Options{Verify: verify}, func(e *provision.Engine) []provision.Result { return e.Adopt(ctx, options.From, named) })
		if err != nil {
			return nil, err
		}
		report.hints.Adoption = hints.Adoption{From: options.From, Through: options.Through, Force: options.Force}
		if err := report.judge(); err != nil || report.anyHost(func(host provision.Result) bool { return host.Status != provision.Skipped }) {
			return report, err
		}
		return report, fmt.Errorf("no host is of generation %s; blank hosts are adopted without %s", options.From, option.FromGeneration)
	})
}

// adoptionVerifier goes by the tests of one host. Only a file that has none
// goes by its fleet tests.
func (c *call) adoptionVerifier() verifier {
	tests := c.file.config.Tests
	for _, suite := range []*query.Suite{tests.HostTests(), tests} {
		if len(suite.Names()) > 0 {
			return c.verifierOf(suite)
		}
	}
	return func(_ context.Context, hosts []inventory.Host) []error {
		return slices.Repeat([]error{errors.New("the file has no tests")}, len(hosts))
	}
}
