package provision

import (
	"context"
	"errors"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// hostRunner is all that this package asks of a host. It is a *runner.Runner,
// which documents each call, or in tests a host that is kept in memory.
type hostRunner interface {
	ledgerReader
	fileReader
	stepStarter
	recordKeeper
	noteKeeper
	Close()
}

type ledgerReader interface {
	ReadLedger() (runner.Ledger, error)
	ReadLedgerIn(dir string) (runner.Ledger, error)
	TurnRun(turn int) (string, error)
	LatestStep() (string, error)
	LatestAttempts(steps []string) ([]lockfile.Latest, error)
	ReadJournal(ledger *lockfile.Ledger) (*lockfile.Journal, error)
	FinishedSteps() (map[string]bool, error)
	Past(step string, limit int) (runner.Past, error)
	LogEnd(step string) string
	CopyLog(step string, cursor *runner.LogCursor) (bool, error)
	WhyFailed(step string) runner.Why
}

type fileReader interface {
	File(path string, limit int) (string, bool, error)
	Describe(paths []string) (map[string]runner.FileInfo, error)
	Inspect(paths []string) (map[string]runner.FileInfo, runner.Installed, error)
	Kinds(paths []string) (map[string]runner.Kind, error)
	OtherLayersFiles() (map[string]bool, error)
	SameFolders(pairs [][2]string) ([]bool, error)
	Probe(commands []remote.Command) ([]remote.Outcome, error)
}

type stepStarter interface {
	BeginTurn(turn runner.TurnRequest) error
	Stage(staging runner.Staging) error
	Start(command runner.StartCommand) error
	AwaitTurn() error
	AwaitStarted() error
	AwaitEnd(live *runner.LogCursor) (runner.End, error)
	LockUnrun(step runner.Step) error
	Flush() error
	EndTurn() error
	FlushAll() error
}

type recordKeeper interface {
	Mark(turn runner.TurnRequest) error
	Heartbeat() error
	Unmark(turn runner.TurnRequest) error
	Resolve(turn runner.TurnRequest, attempt lockfile.Attempt, done bool) error
	Release(turn runner.TurnRequest, failed lockfile.Attempt, open *lockfile.Attempt) error
	StopStep(step string, turn int) (bool, error)
	Adopt(turn runner.TurnRequest, adoption runner.Adoption) error
	FinishAdoption(turn runner.TurnRequest, begun lockfile.Adoption) error
	Reboot(command string) error
	AwaitRebootCommand() (status int, output string, err error)
}

type noteKeeper interface {
	ReadNotes() ([]notes.Note, error)
	AddNotes(added ...notes.Note) error
	CancelAttempt(turn runner.TurnRequest, note notes.Note) error
}

// dialFunc logs in to a host. The runner lasts until it is closed or ctx ends.
type dialFunc func(ctx context.Context, target remote.Target) (hostRunner, error)

func dialWith(dialer *remote.Dialer, spec Spec) dialFunc {
	return func(ctx context.Context, target remote.Target) (hostRunner, error) {
		shell, err := dialer.Open(ctx, target)
		if err != nil {
			return nil, err
		}
		if spec.Sudo {
			if err := shell.Elevate(); err != nil {
				shell.Close()
				return nil, err
			}
		}
		return runner.New(shell, spec.StateDir), nil
	}
}

// asProblem returns nil unless err is a *Problem, or a request that failed on the host.
func asProblem(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	failure, ok := errors.AsType[*runner.Error](err)
	if !ok {
		return nil
	}
	faults := map[runner.Cause]Fault{runner.Other: HostFault, runner.DiskFull: DiskFull, runner.ReadOnlyDisk: ReadOnlyDisk, runner.NoAccess: NoAccess}
	return &Problem{Fault: faults[failure.Cause], Step: failure.Step, Message: failure.Message, Detail: failure.Detail}
}
