package provision

import (
	"time"

	"github.com/sub/sub/lockfile"
)

// Status is how a host stands.
type Status string

// The statuses of a host.
const (
	OK          Status = "ok"      // there was nothing to do
	Changed     Status = "changed" // there was, and it is done
	Pending     Status = "pending" // there still is
	Running     Status = "running"
	Skipped     Status = "skipped"
	Refused     Status = "refused"
	Failed      Status = "failed"
	Unreachable Status = "unreachable"
	NotStarted  Status = "not-started"
)

// Bad reports whether the status counts as a failure.
func (s Status) Bad() bool { return s == Refused || s == Failed || s == Unreachable }

// StepStatus is how a step stands on a host.
type StepStatus string

// The statuses of a step.
const (
	StepDone        StepStatus = "done" // before this run, or without running
	StepRan         StepStatus = "ran"
	StepPending     StepStatus = "pending"
	StepRunning     StepStatus = "running"
	StepFailed      StepStatus = "failed"
	StepInterrupted StepStatus = "interrupted"
	StepSkipped     StepStatus = "skipped" // its When is false or, for a once-step, was
)

func (s StepStatus) over() bool { return s == StepDone || s == StepRan || s == StepSkipped }

// Result is what became of one host.
type Result struct {
	Host string
	// Generation is the host's own. It is empty if the host is blank or unread.
	Generation string
	Status     Status
	// Reason is set for a host that is skipped, refused or blocked.
	Reason lockfile.Reason
	// Err is a *Problem, a *remote.Error, or a local failure.
	Err error
	// Steps is empty if the host's ledger was not read, or is another generation's.
	Steps []StepResult
	// Note says in words what the steps do not, such as that a reboot is owed.
	Note     string
	Warnings []string
	// Marked is whether a rollout has left its mark, so that the host may be drained.
	Marked bool
	// Unsettled, unless zero, is the attempt that a Resolve could be about: one that is
	// running, an interrupted once-step's, or one that failed.
	Unsettled Unsettled
}

// Unsettled names one attempt of a step on a host.
type Unsettled struct {
	Step string
	// Turn is the one in which it began. With MachineGone, it is the number of the fleet step's attempt.
	Turn int
}

// StepResult is what became of one step on one host.
type StepResult struct {
	Name   string
	Status StepStatus
	// Need is why the step has, or had, to run.
	Need lockfile.Need
	// Files is filled in by a Plan with Options.Diff.
	Files []FileChange
	// Causes, likewise, says how a pending step differs from its last run here. A step
	// that is refused as edited has them too.
	Causes []Cause
	// Vars, likewise, holds those of a pending step's Let that are known. A secret one is masked.
	Vars map[string]any
	// On is the host of a fleet step: this one if it ran here, or the one that a Plan chooses.
	On string
	// Uncertain is whether a Plan cannot tell that a pending step will run.
	Uncertain bool
	// Note says more of these in words.
	Note string
}

// FileChange is what a pending step would do to one file.
type FileChange struct {
	Dest string
	// Summary is such as "new file" or "mode 0644 to 0600".
	Summary string
	// Diff is in unified form, where the change can and may be shown.
	Diff string
}

// Fault is the kind of a Problem.
type Fault int

// The faults.
const (
	StepExited     Fault = iota + 1 // with a failure, or at its timeout
	StepKilled                      // a repeatable step has no result
	StepUnrecorded                  // a step ended, and its result could not be written
	StepUnseen                      // the host was lost while a step was under way
	Refusal                         // see Result.Reason
	NewerLedger                     // a later release wrote it
	NoAccess                        // the account may not read or write what it must
	DiskFull
	ReadOnlyDisk
	RebootFailed
	HookFailed
	VerifyFailed
	Unverified  // adopt's tests did not pass
	HostFault   // anything else that the host could not do
	HostMissing // see Options.Missing
	WritesLost  // a step exited 0, and a disk did not take what was written
	LedgerGone  // a step removed the ledger, or mounted over it
	Blocked     // a step cannot have what it needs, perhaps of Problem.Host
	HostBehind  // it reads Problem.Host, which lacks a step and is not in the run or batch
	MachineGone // a fleet step's attempt has no result, and its machine is gone; Problem.Host has its note
	NoHostFits  // a fleet step's When holds for no host in the run or batch
)

func (f Fault) blocks() bool { return f == Blocked || f == HostBehind || f == NoHostFits }

// Problem is why a host failed or was refused.
type Problem struct {
	Fault Fault
	// Step is the one concerned, if any is.
	Step string
	// Host is the other host that is concerned, if any is.
	Host string
	// Message is one line, the same for hosts with the same trouble.
	Message string
	// Detail is text from the host: the end of a log, or a diff.
	Detail string
	// Status is what a step exited with. AgentDropped is whether it seems to have
	// missed the forwarded agent, which sudo does not pass on.
	Status       int
	AgentDropped bool
	// Checksum, for an edited step, is that of the version that ran.
	Checksum string
	// RetryAt, with Options.HoldFailures, is when a repeatable step that failed may start again.
	RetryAt time.Time
	// Err is the cause, if it has a type of its own.
	Err error
}

func (p *Problem) Error() string {
	if p.Detail == "" {
		return p.Message
	}
	return p.Message + "\n" + p.Detail
}

func (p *Problem) Unwrap() error { return p.Err }

// EventKind is the kind of an Event.
type EventKind int

// The kinds of event.
const (
	HostBegan  EventKind = iota + 1
	StepBegan            // Step
	StepOutput           // Step, Output
	StepEnded            // Step, Took; Text is "" if it succeeded
	Notice               // Text: waiting, reconnecting, rebooting and the like
	HostEnded            // Result
	BatchBegan           // Batch, Batches, Text; Host is ""
	Waiting              // Text: why the host waits for others, or "" once it goes on
)

// Event is something that happened during a run.
type Event struct {
	Kind EventKind
	Host string
	Step string
	Text string
	// Output is only valid until the listener returns.
	Output []byte
	Took   time.Duration
	Result *Result
	// Batch counts from 1 to Batches.
	Batch, Batches int
}
