package controller

import (
	"fmt"
	"time"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/integrations/kubernetes/internal/api"
	"github.com/sub/sub/remote"
)

const withCommandLine = `; see "Beside the command line" in the manual's page on Kubernetes`

const notIfHeld = "; if that host is in spec.hold, take it out first, so that its own problem shows"

// advise words a remedy with fields and objects.
func advise(remedy fleet.Remedy) []string {
	switch remedy.Action {
	case "":
		return nil
	case fleet.FixConnection:
		return adviseOnConnection(remedy.Connection)
	case fleet.FixStep, fleet.RunAgain, fleet.FixDrift:
		if !remedy.RetryAt.IsZero() {
			return []string{"it is tried again, less and less often; to try it now, change it, or " + resolutionFor(remedy, "Retry")}
		} else if takesResolution(remedy) {
			return []string{"it is not tried again until it changes; to try it as it is, " + resolutionFor(remedy, "Retry")}
		}
	case fleet.SettleStep, fleet.SettleLostAttempt:
		if !takesResolution(remedy) {
			return []string{"settle the step on " + remedy.OtherHost + notIfHeld}
		}
		return []string{"look at the host; to have the step tried again, " + resolutionFor(remedy, "Retry"), "or, if it did its work, the same with action: Done"}
	case fleet.FinishAdoption:
		return []string{"finish it with sub resolve --done" + withCommandLine}
	case fleet.UndoEdit:
		return []string{
			"undo the edit, and append a new step that makes the change",
			fmt.Sprintf("or, if the old version counts as done, add to the step: accepts: [%.12q]", remedy.Checksum),
		}
	case fleet.UpdateCheckout:
		return []string{
			"bring the Fleet up to date: a once-step may not be renamed or removed, and a step that somebody else changed is left until the Fleet next changes",
			"to go on regardless, set spec.allow: [ahead]",
		}
	case fleet.MoveStepToEnd:
		return []string{"move the step to the end; to run it where it is, set spec.allow: [out-of-order]"}
	case fleet.RunRequired, fleet.InspectRequired, fleet.AdoptRequired, fleet.ReachRequired:
		return []string{"give the required file a Fleet of its own; this one goes on once that has done the host"}
	case fleet.BringBackHost:
		return []string{"bring " + remedy.OtherHost + " back, put it in spec.hold, or take it out of collect; to go on without it, set spec.allow: [dropped]"}
	case fleet.FixOtherHost:
		return []string{"see to " + remedy.OtherHost + notIfHeld}
	case fleet.AwaitRollout:
		return []string{"the Fleet goes on by itself once that rollout has ended"}
	case fleet.FinishTask:
		return []string{fmt.Sprintf("the Fleet goes on by itself once that is finished, with sub run %s --id %s", remedy.Task.Name, remedy.Task.ID) + withCommandLine}
	case fleet.RenameOrAdoptStep:
		return []string{"remove or rename the step, or adopt it with sub adopt" + withCommandLine}
	case fleet.MoveLedger:
		return []string{"move that ledger on the host, or undo the change of state_dir, layer, sudo or user; to run every step again, set spec.allow: [moved]"}
	case fleet.RebuildLedger, fleet.RestoreOtherLedger:
		return []string{"restore the ledger from a backup, or rebuild it with sub adopt" + withCommandLine}
	case fleet.Upgrade:
		return []string{"upgrade sub-controller"}
	case fleet.GiveAccess:
		return []string{"set sudo: true in provision, or choose a state_dir that the account owns"}
	case fleet.ChangeTogether, fleet.AdvanceOtherHost:
		return []string{`bring that host as far as this step; if it is in a later batch, set the rollout's batches to ["100%"] for this change`}
	}
	return []string{"fix the cause; the next round tries again"}
}

// takesResolution reports whether a Resolution is one of the ways to carry out a remedy.
func takesResolution(remedy fleet.Remedy) bool {
	switch remedy.Action {
	case fleet.FixStep, fleet.RunAgain, fleet.FixDrift:
		return remedy.Attempt.Step != "" || !remedy.RetryAt.IsZero()
	case fleet.SettleStep, fleet.SettleLostAttempt:
		return remedy.Attempt.Step != ""
	default:
		return false
	}
}

func resolutionFor(remedy fleet.Remedy, action string) string {
	return fmt.Sprintf("apply a Resolution with host: %q, step: %q, turn: %d, attempt: %q and action: %s", remedy.Hosts[0], remedy.Attempt.Step, remedy.Attempt.Turn, remedy.Attempt.ID, action)
}

// adviseOnAll is for a problem that several hosts have, and that a Resolution settles. Only such a one has a Began.
func adviseOnAll(problem api.Problem) []string {
	if problem.Count < 2 || problem.Began.IsZero() {
		return nil
	}
	return []string{fmt.Sprintf("for every host that is stuck on that step, give host: %q and before: %q in place of host, turn and attempt", api.EveryHost, problem.Began.UTC().Format(time.RFC3339))}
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
		return []string{"check that the controller can reach the host; to go on without it for now, put it in spec.hold; if it is gone for good, take it out of collect"}
	}
}
