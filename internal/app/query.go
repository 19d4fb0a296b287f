package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sub/sub/internal/parallel"
	"github.com/sub/sub/internal/suggest"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/query"
)

func (r *run) gather(ctx context.Context, hosts []inventory.Host, facts []query.Fact, done func(query.Answers)) []query.Answers {
	options := query.Options{Dialer: r.dialer, Parallel: r.parallel(), Done: done}
	if spec := r.file.Provision; spec != nil {
		options.StateDir, options.StateSudo = spec.StateDir, spec.Sudo
		if strings.HasPrefix(spec.StateDir, "~/") && r.file.ProvisionFlags.NamesUser() { // whose home it is
			options.StateDialer = r.dialer.With(r.file.ProvisionFlags)
		}
	}
	return query.Gather(ctx, hosts, facts, options)
}

func hasErrors(answers query.Answers) bool { return answers.Err != nil || len(answers.Errors) > 0 }

func (r *run) gatherOnShow(ctx context.Context, hosts []inventory.Host, facts []query.Fact) []query.Answers {
	progress := r.Printer.Follow(len(hosts))
	defer progress.End()
	return r.gather(ctx, hosts, facts, func(answers query.Answers) { progress.HostDone(answers.Host.Name, hasErrors(answers)) })
}

// Query shows the named facts, or all of them.
func (a *App) Query(ctx context.Context, names []string) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	known := file.FactNames()
	for _, name := range names {
		if !slices.Contains(known, name) {
			return badInput("there is no fact %q%s", name, suggest.Hint(name, known))
		}
	}
	if len(names) == 0 {
		names = known
	}
	r, err := a.start(ctx, file, secretsToMask)
	if err != nil {
		return err
	}
	defer r.close()
	ctx, cancel := a.gently(ctx)
	defer cancel()
	facts := slices.DeleteFunc(slices.Clone(file.Facts), func(fact query.Fact) bool { return !slices.Contains(names, fact.Name) })
	fleet := r.gatherOnShow(ctx, r.chosen, facts)
	if a.stopped() {
		return ErrInterrupted
	}
	a.Printer.Facts(names, fleet)
	return a.verdict(slices.ContainsFunc(fleet, hasErrors))
}

// TestOptions says which tests Test runs, and on which hosts.
type TestOptions struct {
	Names         []string
	AnyGeneration bool
	// Retry is how long to keep trying until all pass.
	Retry time.Duration
}

// Test runs the tests.
func (a *App) Test(ctx context.Context, options TestOptions) error {
	file, err := a.Load()
	if err != nil {
		return err
	}
	suite := file.Tests
	if len(options.Names) > 0 {
		if suite, err = suite.Only(options.Names); err != nil {
			return BadInput{err}
		}
	}
	if len(suite.Names()) == 0 {
		return fmt.Errorf("nothing was tested: %s has no [test] table with a test in it", a.File)
	}
	r, err := a.start(ctx, file, secretsToMask)
	if err != nil {
		return err
	}
	defer r.close()
	ctx, cancel := a.gently(ctx)
	defer cancel()

	deadline := time.Now().Add(options.Retry)
	results, skipped := r.test(ctx, suite, options.AnyGeneration)
	for pause := time.Second / 2; countFailures(results) > 0 && time.Now().Before(deadline) && !a.stopped(); pause = min(2*pause, 5*time.Second) {
		a.Printer.Note(fmt.Sprintf("%d of %d failed; trying again for up to %s", countFailures(results), len(results), time.Until(deadline).Round(time.Second)))
		if parallel.Sleep(ctx, min(pause, time.Until(deadline))) {
			results, skipped = r.test(ctx, suite, options.AnyGeneration)
		}
	}
	if a.stopped() {
		return ErrInterrupted
	}
	var untested error
	if len(suite.HostTests().Names()) > 0 && len(skipped) == len(r.chosen) {
		untested = errors.New("no host was tested: each is of another generation; --any-gen tests them all the same")
	}
	a.Printer.Tests(results, skipped, untested)
	return cmp.Or(untested, a.verdict(countFailures(results) > 0))
}

func countFailures(results []query.Result) (count int) {
	for _, result := range results {
		if !result.OK {
			count++
		}
	}
	return count
}

// test also returns the hosts that it skipped for their generation.
func (r *run) test(ctx context.Context, suite *query.Suite, anyGeneration bool) (results []query.Result, skipped []string) {
	hosts := r.chosen
	if suite.NeedsFleet() {
		hosts = r.fleet
	}
	chosen, perHost := r.isChosen(), len(suite.HostTests().Names()) > 0
	results = suite.Evaluate(r.gatherOnShow(ctx, hosts, suite.Facts()), func(answers query.Answers) bool {
		spec := r.file.Provision
		foreign := !anyGeneration && spec != nil && answers.Generation != "" && answers.Generation != spec.Generation
		if foreign && perHost && chosen(answers.Host.Name) {
			skipped = append(skipped, answers.Host.Name)
		}
		return chosen(answers.Host.Name) && !foreign
	})
	return results, skipped
}
