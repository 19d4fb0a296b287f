package host

import (
	"context"
	"time"

	"github.com/sub/sub/internal/mask"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/changes"
	"github.com/sub/sub/provision/internal/notes"
	"github.com/sub/sub/provision/internal/runner"
	"github.com/sub/sub/remote"
)

// Runner is all that an operation asks of a host. It is a *runner.Runner,
// which documents each call, or in tests a host that is kept in memory.
type Runner interface {
	ledgerReader
	changes.Host
	stepStarter
	recordKeeper
	meetingPlace
	ReadNotes() ([]notes.Note, error)
	Close()
}

type ledgerReader interface {
	ReadLedger() (runner.Ledger, error)
	ReadLedgerIn(dir string) (runner.Ledger, error)
	TurnRun(turn int) (string, error)
	LatestStep() (string, error)
	FindLog(step string, among lockfile.Task) (lockfile.Task, error)
	EnterTask(task lockfile.Task, generation string)
	LatestAttempts(steps []string) ([]lockfile.Latest, error)
	ReadJournal(ledger *lockfile.Ledger) (*lockfile.Journal, error)
	FinishedSteps(dir string) (map[string]bool, error)
	OnceLocks(generation string) (map[string]bool, error)
	LogEnd(step string) mask.Quote
	Pasts(steps []string, limit int) ([]runner.Past, error)
	Manifests(dir string, steps []runner.StepName) ([]string, error)
	CopyLog(step string, cursor *runner.LogCursor) (bool, error)
	WhyFailed(step string) runner.Why
}

type stepStarter interface {
	BeginTurn(turn runner.TurnRequest) error
	Stage(staging runner.Staging) error
	Start(command runner.StartCommand) error
	AwaitTurn() error
	AwaitStarted() error
	AwaitEnd(live *runner.LogCursor) (runner.End, error)
	LockWithoutRunning(step runner.Step) error
	Flush() error
	EndTurn() error
	FlushAll() error
}

type recordKeeper interface {
	Mark(turn runner.TurnRequest) error
	MarkReady() error
	Heartbeat() error
	Unmark(turn runner.TurnRequest) error
	Resolve(turn runner.TurnRequest, attempt lockfile.Attempt, done bool) error
	Release(turn runner.TurnRequest, failed lockfile.Attempt, open *lockfile.Attempt) error
	NoteUndone(turn runner.TurnRequest, attempt lockfile.Attempt) error
	NoteWhenFalse(turn runner.TurnRequest, step string) error
	StopStep(step string, turn int) (bool, error)
	Adopt(turn runner.TurnRequest, adoption runner.Adoption) error
	FinishAdoption(turn runner.TurnRequest, begun lockfile.Adoption) error
	Reboot(command string) error
	AwaitRebootCommand() (status int, output string, err error)
}

type meetingPlace interface {
	Leader() (lockfile.Leader, error)
	Lead(run lockfile.Holder, patience time.Duration) (lockfile.Leader, error)
	StepDown(own lockfile.Leader) error
	OtherMarks() ([]string, error)
}

// DialFunc logs in to a host. The runner lasts until it is closed or ctx ends.
type DialFunc func(ctx context.Context, target remote.Target) (Runner, error)
