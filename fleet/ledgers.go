package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sub/sub/fleet/internal/choose"
	"github.com/sub/sub/fleet/internal/compile"
	"github.com/sub/sub/fleet/internal/hints"
	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/inventory"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/query"
)

// HostLedger is what a host's ledger says, whatever the file's steps are.
type HostLedger struct {
	Host string
	// Generation is empty on a blank host.
	Generation string
	// Fingerprint is the same for two names of one machine, as long as no run comes between the readings. It is empty on a blank host.
	Fingerprint string
	// MarkedBy is the task that has yet to finish there, if one has.
	MarkedBy lockfile.Task
	// Err is why it could not be read.
	Err error
}

type ledgersOptions struct{}

func (ledgersOptions) secrecy() secrecy { return noSecrets }

func (ledgersOptions) check(f *openFile) error {
	_, err := f.program(compile.Kind{Stepless: true})
	return err
}

// Ledgers reads that of each host. It needs none of the steps' files or secrets, and writes nothing.
func (f *Fleet) Ledgers(ctx context.Context) ([]HostLedger, error) {
	var ledgers []HostLedger
	_, err := operate(ctx, f, ledgersOptions{}, func(ctx context.Context, c *call) (*struct{}, error) {
		results, err := c.survey(ctx, false)
		ledgers = lists.Map(results, func(result provision.Result) HostLedger {
			ledger := HostLedger{Host: result.Host, Generation: result.Generation, Fingerprint: result.Fingerprint, MarkedBy: result.MarkedBy}
			if result.Generation == "" {
				ledger.Err = c.masker.Err(result.Err)
			}
			return ledger
		})
		return nil, err
	})
	return ledgers, err
}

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

// ResolveOptions says how Resolve settles a step.
type ResolveOptions struct {
	Resolution provision.Resolution
	// Only, if set, is a Result's Unsettled, or Covers several. A host on which that is not the attempt
	// to settle is left alone, and is OK. Retry then also releases a step that failed.
	Only provision.Unsettled
	// Task, if set, is the one whose step it is, with its id. Otherwise it is
	// the file's own or, where that has none to settle, of the task that has marked the host.
	Task lockfile.Task
	// Required is as in LogsOptions.
	Required string
}

func (o ResolveOptions) required() string { return o.Required }

func (o ResolveOptions) task() lockfile.Task { return o.Task }

func (ResolveOptions) secrecy() secrecy { return secretsToMask }

func (o ResolveOptions) check(f *openFile) error {
	if !slices.Contains([]provision.Resolution{provision.Retry, provision.Done, provision.Stop}, o.Resolution) {
		return badInput("the resolution must be one of Retry, Done and Stop")
	}
	if only := o.Only; only != (provision.Unsettled{}) && (!lockfile.ValidName(only.Step) || only.Turn < 0 || only == provision.Unsettled{Step: only.Step}) {
		return badInput("the attempt in Only needs both the name of its step, and its turn, its ID or when it began")
	}
	if (o.Task.Name == "") != (o.Task.ID == "") {
		return badInput("give both %s and %s; or neither, for the task that has marked each host", option.Task, option.ID)
	} else if err := checkTaskNames(o.Task); err != nil {
		return err
	}
	_, err := f.program(compile.Kind{Stepless: true})
	return cmp.Or(err, f.checkInventory())
}

// Resolve settles interrupted steps, or stops running ones. It needs none of the
// steps' files or secrets.
func (f *Fleet) Resolve(ctx context.Context, options ResolveOptions) (*Report, error) {
	return operate(ctx, f, options, func(ctx context.Context, c *call) (*Report, error) {
		report, err := c.resolve(ctx, options)
		if err == nil && options.Task.IsZero() && options.Only == (provision.Unsettled{}) {
			err = c.resolveTasks(ctx, options, report)
		}
		if err != nil {
			return nil, err
		}
		return report, report.judge()
	})
}

func (c *call) resolve(ctx context.Context, options ResolveOptions) (*Report, error) {
	report, err := c.runEngine(ctx, compile.Kind{Stepless: true}, provision.Options{Only: options.Only}, func(e *provision.Engine) []provision.Result {
		return e.Resolve(ctx, options.Resolution)
	})
	if err == nil {
		report.hints.Steps.Task = report.Task
	}
	return report, err
}

// resolveTasks goes on to the hosts that had nothing to settle, and that a task has marked.
func (c *call) resolveTasks(ctx context.Context, options ResolveOptions, report *Report) error {
	marked := slices.DeleteFunc(lists.Indexes(report.Hosts), func(i int) bool { return report.Hosts[i].Status != provision.OK || report.Hosts[i].MarkedBy.IsZero() })
	for _, same := range lists.GroupBy(marked, func(i int) string { return report.Hosts[i].MarkedBy.Folder() }) {
		inTask := *c
		inTask.openFile = c.inTask(report.Hosts[same.Items[0]].MarkedBy)
		inTask.hosts = lists.Map(same.Items, func(i int) inventory.Host { return c.hosts[i] })
		if err := inTask.checkInventory(); err != nil {
			return err
		}
		settled, err := inTask.resolve(ctx, options)
		if err != nil {
			return err
		}
		for n, i := range same.Items {
			report.Hosts[i] = settled.Hosts[n]
		}
		report.Notes = append(report.Notes, fmt.Sprintf("to go on with %s: %s", settled.Task, settled.hints.Again()))
	}
	return nil
}
