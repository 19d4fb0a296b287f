package provision

import "github.com/sub/sub/provision/internal/outcome"

// Status is how a host stands.
type Status = outcome.Status

// The statuses of a host.
const (
	OK          = outcome.OK      // there was nothing to do
	Changed     = outcome.Changed // there was, and it is done
	Pending     = outcome.Pending // there still is
	Running     = outcome.Running
	Skipped     = outcome.Skipped
	Refused     = outcome.Refused
	Failed      = outcome.Failed
	Unreachable = outcome.Unreachable
	NotStarted  = outcome.NotStarted
)

// StepStatus is how a step stands on a host.
type StepStatus = outcome.StepStatus

// The statuses of a step.
const (
	StepDone        = outcome.StepDone // before this run, or without running
	StepRan         = outcome.StepRan
	StepPending     = outcome.StepPending
	StepRunning     = outcome.StepRunning
	StepFailed      = outcome.StepFailed
	StepInterrupted = outcome.StepInterrupted
	StepSkipped     = outcome.StepSkipped // its When is false or, for a once-step, was
)

// Result is what became of one host.
type Result = outcome.Result

// Unsettled names one attempt of a step on a host.
type Unsettled = outcome.Unsettled

// StepResult is what became of one step on one host.
type StepResult = outcome.StepResult

// FileChange is what a pending step would do to one file.
type FileChange = outcome.FileChange

// Fault is the kind of a Problem.
type Fault = outcome.Fault

// The faults.
const (
	StepExited        = outcome.StepExited     // with a failure, or at its timeout
	StepKilled        = outcome.StepKilled     // a repeatable step has no result
	StepUnrecorded    = outcome.StepUnrecorded // a step ended, and its result could not be written
	StepUnseen        = outcome.StepUnseen     // the host was lost while a step was under way
	Refusal           = outcome.Refusal        // see Result.Reason
	NewerLedger       = outcome.NewerLedger    // a later release wrote it
	NoAccess          = outcome.NoAccess       // the account may not read or write what it must
	DiskFull          = outcome.DiskFull
	ReadOnlyDisk      = outcome.ReadOnlyDisk
	RebootFailed      = outcome.RebootFailed
	HookFailed        = outcome.HookFailed
	VerifyFailed      = outcome.VerifyFailed
	Unverified        = outcome.Unverified        // adopt's tests did not pass
	HostFault         = outcome.HostFault         // anything else that the host could not do
	HostMissing       = outcome.HostMissing       // a rollout left it marked, and it is not in the inventory
	WritesLost        = outcome.WritesLost        // a step exited 0, and a disk did not take what was written
	LedgerGone        = outcome.LedgerGone        // a step removed the ledger, or mounted over it
	Blocked           = outcome.Blocked           // a step cannot have what it needs, perhaps of Problem.Host
	HostBehind        = outcome.HostBehind        // it reads Problem.Host, which lacks a step and is not in the run or batch
	MachineGone       = outcome.MachineGone       // a fleet step's attempt has no result, and its machine is gone; Problem.Host has its note
	NoHostFits        = outcome.NoHostFits        // a fleet step's When holds for no host in the run or batch
	HostDropped       = outcome.HostDropped       // a filter has dropped Problem.Host, which a rollout or a step cannot do without
	HostUnread        = outcome.HostUnread        // Problem.Host cannot be read, and so may be in a step with a Parallel
	OtherLayerOut     = outcome.OtherLayerOut     // another layer's rollout has yet to finish on the host, or on Problem.Host
	StepMoved         = outcome.StepMoved         // a once-step has run under a ledger that this one takes it from
	StillDrifted      = outcome.StillDrifted      // a repeatable step has drifted again in the run that repaired it
	TaskUnfinished    = outcome.TaskUnfinished    // Problem.Task has marked the host, and has yet to finish there
	ProvisionInTheWay = outcome.ProvisionInTheWay // a task waits for something about the file's own steps to be settled
	TaskDamaged       = outcome.TaskDamaged       // the ledger of a task's id is damaged
)

// Problem is why a host failed or was refused.
type Problem = outcome.Problem

// UnmetError is the cause of a Problem for the reason lockfile.Requires.
type UnmetError = outcome.UnmetError

// CauseKind is what a Cause is about.
type CauseKind = outcome.CauseKind

// The kinds of cause.
const (
	CauseScript     = outcome.CauseScript
	CauseSetting    = outcome.CauseSetting // shell, when, scope, absent, prune, or a let's expression
	CauseFile       = outcome.CauseFile
	CauseVar        = outcome.CauseVar // or a let's value
	CauseSecret     = outcome.CauseSecret
	CauseProbe      = outcome.CauseProbe
	CauseDrift      = outcome.CauseDrift      // of the step's files on the host
	CauseUnrecorded = outcome.CauseUnrecorded // something has changed, and the ledger does not say what
)

// Change is how something differs from when a step last ran.
type Change = outcome.Change

// The changes.
const (
	WasAdded   = outcome.WasAdded
	WasRemoved = outcome.WasRemoved
	WasChanged = outcome.WasChanged
)

// Cause is one reason why a step runs again, or is refused as edited.
type Cause = outcome.Cause

// EventKind is the kind of an Event.
type EventKind = outcome.EventKind

// The kinds of event.
const (
	HostBegan  = outcome.HostBegan
	StepBegan  = outcome.StepBegan  // Step
	StepOutput = outcome.StepOutput // Step, Output
	StepEnded  = outcome.StepEnded  // Step, Took; Text is "" if it succeeded
	Notice     = outcome.Notice     // Text: waiting, reconnecting, rebooting and the like
	HostEnded  = outcome.HostEnded  // Result
	BatchBegan = outcome.BatchBegan // Batch, Batches, Text; Host is ""
	Waiting    = outcome.Waiting    // Text: why the host waits for others, or "" once it goes on
	Pausing    = outcome.Pausing    // Text; Host is ""
)

// Event is something that happened during a run.
type Event = outcome.Event
