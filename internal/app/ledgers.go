package app

import (
	"context"
	"fmt"
	"os"
	"os/user"
	"slices"

	"github.com/sub/sub/internal/config"
	"github.com/sub/sub/internal/report"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
)

// ledgerRun is a run of a command that reads ledgers.
type ledgerRun struct {
	*run
	program *provision.Program
	options provision.Options
}

func (a *App) compile(file *config.File, steps StepOptions) (*provision.Program, provision.Options, error) {
	options := provision.Options{Through: steps.Through}
	for _, reason := range splitList(steps.Allow) {
		switch lockfile.Reason(reason) {
		case lockfile.Ahead:
			options.AllowAhead = true
		case lockfile.OutOfOrder:
			options.AllowOutOfOrder = true
		default:
			return nil, options, badInput("--allow takes ahead or out-of-order, not %q", reason)
		}
	}
	a.Printer.StepFlags = repeated("--through", steps.Through) + repeated("--allow", steps.Allow...)
	if steps.Claim && file.Provision != nil {
		file.Provision.Claim = true
		a.Printer.StepFlags += " --claim"
	}
	program, err := file.Compile()
	if err != nil {
		return nil, options, BadInput{err}
	}
	if _, err := program.Through(steps.Through); err != nil {
		return nil, options, badInput("--through: %w", err)
	}
	return program, options, nil
}

func (a *App) startLedgerRun(ctx context.Context, file *config.File, steps StepOptions) (*ledgerRun, error) {
	commit := make(chan gitCommit, 1)
	go func() { commit <- headCommit(ctx, file.Dir) }()
	program, options, err := a.compile(file, steps)
	if err != nil {
		return nil, err
	}
	r, err := a.start(ctx, file, allSecrets)
	if err != nil {
		return nil, err
	}
	head := <-commit
	if head.warning != "" {
		a.Printer.Warn(head.warning)
	}
	options.Commit, options.Committed = head.hash, head.date
	return r.forLedgers(program, options), nil
}

func (r *run) forLedgers(program *provision.Program, options provision.Options) *ledgerRun {
	options.Secrets, options.Dialer, options.Parallel = r.secrets, r.dialer.With(r.file.ProvisionFlags), r.parallel()
	options.Reconnect, options.Operator, options.Follow, options.Stop = r.file.SSH.Reconnect, operator(), r.Verbose, r.Stop
	if r.Hosts == nil {
		options.Fleet = r.fleet
	}
	return &ledgerRun{r, program, options}
}

func operator() string {
	name := os.Getenv("USER")
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname() // the account's name will do
	return name + "@" + machine
}

// withEngine does the work, with its progress on show.
func (r *ledgerRun) withEngine(work func(*provision.Engine) []provision.Result) (report.Run, error) {
	progress := r.Printer.Follow(len(r.chosen))
	defer progress.End()
	if r.options.Events == nil {
		r.options.Events = progress.Event
	}
	engine, err := provision.NewEngine(r.program, r.chosen, r.options)
	if err != nil {
		return report.Run{}, BadInput{r.file.Locate(err)}
	}
	return report.Run{Generation: r.file.Provision.Generation, Results: work(engine)}, nil
}

// onLedgers is the whole of a command that reads ledgers, but for its report.
func (a *App) onLedgers(ctx context.Context, steps StepOptions, prepare func(*ledgerRun), work func(*provision.Engine) []provision.Result) (report.Run, error) {
	file, err := a.Load()
	if err != nil {
		return report.Run{}, err
	}
	r, err := a.startLedgerRun(ctx, file, steps)
	if err != nil {
		return report.Run{}, err
	}
	defer r.close()
	prepare(r)
	return r.withEngine(work)
}

// judge fails a run in which a host did, or for which no host was meant.
func (a *App) judge(run report.Run) error {
	if err := a.verdict(slices.ContainsFunc(run.Results, func(r provision.Result) bool { return r.Status.Bad() })); err != nil {
		return err
	}
	return a.checkGeneration(run)
}

func (a *App) checkGeneration(run report.Run) error {
	if !slices.ContainsFunc(run.Results, func(r provision.Result) bool { return r.Reason != lockfile.OtherGeneration }) {
		return fmt.Errorf("no host is of generation %s; check gen in the file, or to take the hosts over: sub adopt --from-gen %s%s",
			run.Generation, run.Results[0].Generation, a.Printer.Flags)
	}
	return nil
}

// onBareLedgers is onLedgers for a command that must work in an emergency: it
// needs none of the steps' files, templates or secrets.
func (a *App) onBareLedgers(ctx context.Context, need secrecy, work func(*provision.Engine) []provision.Result) (report.Run, error) {
	file, err := a.Load()
	if err != nil {
		return report.Run{}, err
	}
	bare := *file
	if file.Provision != nil {
		spec := *file.Provision
		spec.Steps, bare.Provision = nil, &spec
	}
	program, _, err := a.compile(&bare, StepOptions{})
	if err != nil {
		return report.Run{}, err
	}
	r, err := a.start(ctx, file, need)
	if err != nil {
		return report.Run{}, err
	}
	defer r.close()
	return r.forLedgers(program, provision.Options{}).withEngine(work)
}
