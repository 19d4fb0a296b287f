package outcome

import (
	"errors"
	"slices"
	"time"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/runner"
)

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
	Unverified        // adopt's tests did not pass
	HostFault         // anything else that the host could not do
	HostMissing       // a rollout left it marked, and it is not in the inventory
	WritesLost        // a step exited 0, and a disk did not take what was written
	LedgerGone        // a step removed the ledger, or mounted over it
	Blocked           // a step cannot have what it needs, perhaps of Problem.Host
	HostBehind        // it reads Problem.Host, which lacks a step and is not in the run or batch
	MachineGone       // a fleet step's attempt has no result, and its machine is gone; Problem.Host has its note
	NoHostFits        // a fleet step's When holds for no host in the run or batch
	HostDropped       // a filter has dropped Problem.Host, which a rollout or a step cannot do without
	HostUnread        // Problem.Host cannot be read, and so may be in a step with a Parallel
	OtherLayerOut     // another layer's rollout has yet to finish on the host, or on Problem.Host
	StepMoved         // a once-step has run under a ledger that this one takes it from
	StillDrifted      // a repeatable step has drifted again in the run that repaired it
	TaskUnfinished    // Problem.Task has marked the host, and has yet to finish there
	ProvisionInTheWay // a task waits for something about the file's own steps to be settled
	TaskDamaged       // the ledger of a task's id is damaged
)

// Problem is why a host failed or was refused.
type Problem struct {
	Fault Fault
	// Step is the one concerned, if any is.
	Step string
	// Host is the other host that is concerned, if any is.
	Host string
	// Task is the one concerned, if it is not the run's own. Its File is set only if that is another layer's.
	Task lockfile.TaskMark
	// Message is one line, the same for hosts with the same trouble.
	Message string
	// Detail is text from the host: the end of a log, or a diff. Until it has been masked, it is a sealed mask.Quote.
	Detail string
	// Status is what a step exited with. AgentDropped is whether it seems to have
	// missed the forwarded agent, which sudo does not pass on.
	Status       int
	AgentDropped bool
	// Checksum, for an edited step, is that of the version that ran.
	Checksum string
	// RetryAt, where failures are held, is when a repeatable step that failed may start again.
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

// UnmetError is the cause of a Problem for the reason lockfile.Requires.
type UnmetError struct {
	// Name is that of the required file.
	Name string
	// Reason is why that program would skip or refuse the host. It is empty if running it would do.
	Reason lockfile.Reason
	// Generation is that of its ledger on the host, if there is one.
	Generation string
}

func (e *UnmetError) Error() string { return "requires " + e.Name }

var runnerFaults = map[runner.Cause]Fault{runner.Other: HostFault, runner.DiskFull: DiskFull, runner.ReadOnlyDisk: ReadOnlyDisk, runner.NoAccess: NoAccess}

// AsProblem returns nil unless err is a *Problem, or a request that failed on the host.
func AsProblem(err error) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	failure, ok := errors.AsType[*runner.Error](err)
	if !ok {
		return nil
	}
	return &Problem{Fault: runnerFaults[failure.Cause], Step: failure.Step, Message: failure.Message, Detail: failure.Detail}
}

// IsBlocked reports whether err is that of a step which could not have what it needs, and so never started.
func IsBlocked(err error) bool {
	problem := AsProblem(err)
	return problem != nil && (slices.Contains([]Fault{Blocked, HostBehind, HostUnread, NoHostFits}, problem.Fault) || problem.Fault == HostDropped && problem.Step != "")
}
