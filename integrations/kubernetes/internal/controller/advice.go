package controller

import (
	"errors"
	"fmt"

	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

const withCommandLine = `; see "Beside the command line" in the manual's page on Kubernetes`

// advise says what to do in terms of fields and objects, where sub's own hints name flags and commands.
func advise(host provision.Result) []string {
	problem, isProblem := errors.AsType[*provision.Problem](host.Err)
	failure, isConnection := errors.AsType[*remote.Error](host.Err)
	switch {
	case isProblem && problem.Fault == provision.Refusal:
		return adviseOnRefusal(host, problem)
	case isProblem:
		return adviseOnProblem(host, problem)
	case isConnection:
		return adviseOnConnection(failure)
	}
	return nil
}

func resolutionFor(host provision.Result, action string) string {
	return fmt.Sprintf("apply a Resolution with host: %q, step: %q, turn: %d and action: %s", host.Host, host.Unsettled.Step, host.Unsettled.Turn, action)
}

func adviseOnInterruption(host provision.Result) []string {
	return []string{"look at the host; to have the step tried again, " + resolutionFor(host, "Retry"), "or, if it did its work, the same with action: Done"}
}

func adviseOnRefusal(host provision.Result, problem *provision.Problem) []string {
	switch host.Reason {
	case lockfile.Interrupted:
		if host.Unsettled.Step != "" {
			return adviseOnInterruption(host)
		} else if problem.Host != "" {
			return []string{"settle the step on " + problem.Host}
		}
		return []string{"finish it with sub resolve --done" + withCommandLine}
	case lockfile.Edited:
		return []string{
			"undo the edit, and append a new step that makes the change",
			fmt.Sprintf("or, if the old version counts as done, add to the step: accepts: [%.12q]", problem.Checksum),
		}
	case lockfile.Ahead:
		return []string{
			"bring the Fleet up to date: a once-step may not be renamed or removed, and a step that somebody else changed is left until the Fleet next changes",
			"to go on regardless, set spec.allow: [ahead]",
		}
	case lockfile.OutOfOrder:
		return []string{"move the step to the end; to run it where it is, set spec.allow: [out-of-order]"}
	case lockfile.Requires:
		return []string{"give the required file a Fleet of its own; this one goes on once that has done the host"}
	case lockfile.Busy:
		return []string{"the Fleet goes on by itself once that rollout has ended"}
	case lockfile.KnownElsewhere:
		return []string{"remove or rename the step, or adopt it with sub adopt" + withCommandLine}
	case lockfile.Moved:
		return []string{"write that folder's whole path as state_dir, or undo the change of sudo"}
	default:
		return []string{"restore the ledger from a backup, or rebuild it with sub adopt" + withCommandLine}
	}
}

func adviseOnProblem(host provision.Result, problem *provision.Problem) []string {
	switch problem.Fault {
	case provision.StepExited:
		if !problem.RetryAt.IsZero() {
			return []string{"it is tried again, less and less often; to try it now, change it, or " + resolutionFor(host, "Retry")}
		} else if host.Unsettled.Step != "" {
			return []string{"it is not tried again until it changes; to try it as it is, " + resolutionFor(host, "Retry")}
		}
	case provision.MachineGone:
		return adviseOnInterruption(host)
	case provision.NewerLedger:
		return []string{"upgrade sub-controller"}
	case provision.NoAccess:
		return []string{"set sudo: true in provision, or choose a state_dir that the account owns"}
	case provision.HostBehind:
		return []string{`bring that host as far as this step; if it is in a later batch, set the rollout's batches to ["100%"] for this change`}
	default:
	}
	return []string{"fix the cause; the next round tries again"}
}

func adviseOnConnection(failure *remote.Error) []string {
	switch failure.Cause {
	case remote.UnknownKey:
		return []string{"compare the fingerprint with the host's own, then add its line to known_hosts in the credentials' Secret"}
	case remote.ChangedKey:
		return []string{"someone may be intercepting the connection; if instead the host was rebuilt, replace its line in known_hosts in the credentials' Secret"}
	case remote.RejectedKey:
		return []string{"give the host a new key"}
	case remote.LoginRefused, remote.KeyLocked:
		return []string{"check ssh.user, and ssh-privatekey in the credentials' Secret"}
	case remote.SudoPasswordNeeded, remote.SudoPasswordWrong:
		return []string{"check sudo-password in the credentials' Secret"}
	case remote.SudoMissing, remote.SudoRefused:
		return []string{"the account must be allowed to run sh as root, without a terminal"}
	default:
		return []string{"check that the controller can reach the host; if it is gone for good, take it out of collect"}
	}
}
