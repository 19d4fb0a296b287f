package host

import (
	"cmp"
	"fmt"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision/internal/outcome"
)

// explainAroundTask explains the refusals that come of a task and the file's own steps, or two
// tasks, being in each other's way. It returns nil for any other.
func explainAroundTask(host ledgerReader, dir string, state Reading) *outcome.Problem {
	inTheWay := func(message string) *outcome.Problem {
		return &outcome.Problem{Fault: outcome.ProvisionInTheWay, Message: message}
	}
	ownMark := lockfile.TaskMark{Task: state.MarkedBy.Task, Vars: state.MarkedBy.Vars} // which needs no File
	switch reason, outer, damage := state.Decision.Reason, state.Outer, state.Damage; {
	case reason == lockfile.Busy && !state.MarkedBy.IsZero():
		message := fmt.Sprintf("%s has been running %s here since %s", state.Mark.Operator, state.MarkedBy.Task, outcome.Clock(state.Mark.Since))
		return &outcome.Problem{Fault: outcome.TaskUnfinished, Task: ownMark, Message: message}
	case reason == lockfile.Unfinished && state.Mark == nil:
		other := state.LayerTask
		other.File = cmp.Or(other.File, "FILE")
		return explainUnfinished(host, other.Dir, other.TaskMark)
	case reason == lockfile.Unfinished && !state.MarkedBy.IsZero():
		return explainUnfinished(host, dir, ownMark)
	case reason == lockfile.Unfinished:
		return inTheWay("a rollout of the file's own steps has yet to finish here")
	case outer == nil:
	case reason == lockfile.Interrupted && state.Decision.Step == "":
		return inTheWay("one of the file's own steps, or an adoption, was interrupted here")
	case reason == lockfile.Damaged && !damage.Newer && !damage.Unreadable:
		problem := inTheWay(fmt.Sprintf("the ledger in %s is damaged: %s", dir, damage.What))
		if outer.Damage == nil {
			problem.Fault = outcome.TaskDamaged
		}
		return problem
	}
	return nil
}

// explainUnfinished says how far a task has come, if the host can tell. The problem has a Step if that must be settled.
func explainUnfinished(host ledgerReader, dir string, task lockfile.TaskMark) *outcome.Problem {
	problem := &outcome.Problem{Fault: outcome.TaskUnfinished, Task: task, Message: task.String() + " has yet to finish here"}
	ledger, err := host.ReadLedgerIn(dir + "/" + task.Folder())
	if err != nil {
		return problem
	}
	switch turn := ledger.Turn; {
	case turn.Open != nil && turn.Alive:
		problem.Message += ": its step " + turn.Open.Step + " is running"
	case turn.Open != nil:
		problem.Step, problem.Message = turn.Open.Step, problem.Message+": its step "+turn.Open.Step+" was interrupted"
	case turn.Failure != nil:
		problem.Message += ": its step " + turn.Failure.Step + " failed"
	}
	return problem
}
