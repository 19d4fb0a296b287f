package provider

import (
	"errors"

	"github.com/sub/sub/fleet"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// advise replaces those of sub's hints that name a flag with ones that name an attribute.
func advise(trouble fleet.Trouble, cause error, isResource bool) []string {
	switch trouble.Reason {
	case lockfile.Ahead:
		return []string{`update the configuration (a once-step may not be renamed or removed); to go on regardless, set allow = ["ahead"]`}
	case lockfile.OutOfOrder:
		return []string{`move the step to the end; to run it where it is, set allow = ["out-of-order"]`}
	case lockfile.Requires:
		return []string{"give the required file a sub_fleet of its own, and name that in depends_on"}
	case lockfile.Busy:
		return []string{"wait for that rollout to end, then apply again"}
	default:
	}
	if problem, ok := errors.AsType[*provision.Problem](cause); ok {
		switch problem.Fault {
		case provision.StepExited, provision.StepKilled, provision.StepUnseen, provision.HookFailed, provision.VerifyFailed, provision.Blocked:
			return []string{"fix the cause, and apply again; steps that have finished do not run again"}
		default:
			return trouble.Hints
		}
	}
	failure, ok := errors.AsType[*remote.Error](cause)
	switch {
	case !ok:
	case failure.Cause == remote.UnknownKey && isResource:
		return []string{`compare the fingerprint with the host's own, then give it as the host's host_key; or set host_keys = "accept-new"`}
	case failure.Cause == remote.UnknownKey:
		return []string{"give the host's host_key, perhaps from the pinned_keys of a sub_fleet that has host_keys = \"accept-new\""}
	case failure.Cause == remote.ChangedKey:
		return []string{"someone may be intercepting the connection; if instead the machine was replaced, give it a new instance or host_key, and remove its old line from known_hosts"}
	case failure.Cause == remote.LoginRefused || failure.Cause == remote.KeyLocked:
		return []string{"check the host's user, and the provider's private_key or your agent"}
	case failure.Cause == remote.SudoPasswordNeeded || failure.Cause == remote.SudoPasswordWrong:
		return []string{"check the provider's sudo_password"}
	case failure.Cause == remote.NoConnection:
		return []string{"check the host's address; an apply keeps trying a machine that is booting for as long as wait says"}
	}
	return trouble.Hints
}

func (s settings) commandLineAdvice() string {
	if s.values["file"] != nil {
		return "sub's own commands find the hosts by the file's [[collect]]; if it has none, give -H with the address in place of --limit"
	}
	return `sub's own commands need a small file: see "Beside the command line" in its manual's page on Terraform`
}
