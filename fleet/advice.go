package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sub/sub/internal/lists"
	"github.com/sub/sub/lockfile"
	"github.com/sub/sub/provision"
	"github.com/sub/sub/remote"
)

// advisor says what to type next. Its flags are those without which a suggested
// command would mean something else.
type advisor struct {
	flags, limit string
	steps        StepOptions
	openSSH      bool
	waits        bool                // for machines that are booting
	mask         func(string) string // a function, so that no format prints the secrets
	// blockedHosts is whether some hosts wait for others, so that the whole run must be repeated.
	blockedHosts bool
	layerAdvice
}

func (f *Fleet) advisor() advisor {
	a := f.ownAdvisor()
	a.layerAdvice = f.layerAdvice()
	return a
}

// ownAdvisor knows of no other file.
func (f *Fleet) ownAdvisor() advisor {
	var flags string
	if path := f.file.config.Path; path != DefaultFile && f.file.onDisk {
		flags = repeated("-f", path)
	}
	for _, name := range slices.Sorted(maps.Keys(f.file.vars)) {
		flags += repeated("--var", name+"="+f.file.vars[name])
	}
	if f.outer == nil { // else addressee names the hosts
		flags += repeated("-H", f.options.HostPatterns...)
	}
	if f.options.AskSudoPassword {
		flags += " --ask-sudo-pass"
	}
	mask := f.masker().Text
	return advisor{flags: mask(flags), limit: mask(f.choiceFlags()), openSSH: f.file.config.SSH.OpenSSH, waits: f.waiter != nil, mask: mask}
}

func (o StepOptions) flags() string {
	flags := repeated("--through", o.Through) + repeated("--rerun", o.Rerun...) + repeated("--allow", o.Allow...) + repeated("--batches", o.Batches...) + repeated("--note", o.Note)
	if o.Claim {
		flags += " --claim"
	}
	if o.WithRequired {
		flags += withRequiredFlag
	}
	return flags
}

// repeated formats a flag once for each of its values.
func repeated(flag string, values ...string) (text string) {
	for _, value := range values {
		if value != "" {
			text += " " + remote.Quote(flag, value)
		}
	}
	return text
}

// Hints says what to do about an error that a call returned, beyond what its text does.
func Hints(err error) []string { return advisor{}.hints(err, nil) }

func (a advisor) hints(err error, about []mishap) []string {
	if a.mask == nil {
		return a.advise(err, about)
	}
	return mapOrNil(a.advise(err, about), a.mask)
}

// command formats a command for the operator to type.
func (a advisor) command(words string, about []mishap) string {
	a, about = a.addressee(words, about)
	text := "sub " + words + a.flags
	if len(about) > 0 {
		text += " --limit " + remote.Quote(strings.Join(lists.Map(about, func(m mishap) string { return m.host }), ","))
	}
	return text
}

// hostsNamed is the most hosts that a harmless command names one by one.
const hostsNamed = 8

// harmlessCommand may cover the run's other hosts too, where naming these would be long.
func (a advisor) harmlessCommand(words string, about []mishap) string {
	if a, about = a.addressee(words, about); len(about) > hostsNamed || about == nil {
		return a.command(words, nil) + a.limit
	}
	return a.command(words, about)
}

// again formats the command that goes on with this run.
func (a advisor) again() string { return a.harmlessCommand("provision"+a.steps.flags(), nil) }

// advise says what to type next. The hosts all have the same trouble as err.
func (a advisor) advise(err error, about []mishap) []string {
	if errors.Is(err, provision.ErrNoFleet) {
		return []string{"-H replaces the inventory; add the host to the inventory and use --limit instead"}
	}
	if problem, ok := errors.AsType[*provision.Problem](err); ok && len(about) > 0 {
		return a.adviseOnProblem(problem, about)
	}
	if failure, ok := errors.AsType[*remote.Error](err); ok {
		return append(a.adviseOnWaiting(failure), a.adviseOnConnection(failure, about)...)
	}
	return adviseOnFetch(err)
}

func (a advisor) adviseOnConnection(failure *remote.Error, about []mishap) []string {
	compare := "see what ssh makes of it: ssh -v " + failure.Target + " true"
	hints := []string{compare}
	if !a.openSSH {
		hints = append(hints, `if ssh gets in (by Kerberos, a smart card or a ControlMaster, say), set client = "openssh" in [ssh]`)
	}
	switch failure.Cause {
	case remote.BadConfig:
		return []string{"fix ssh's config, or opts in [ssh]"}
	case remote.NoAgreement:
		return hints
	case remote.UnknownKey:
		return []string{"compare the fingerprint with the host's own, then run again with --accept-new"}
	case remote.ChangedKey:
		name := remote.Quote(failure.KnownAs)
		if len(about) > 1 && failure.Jump == "" {
			name = "HOST"
		}
		if failure.KnownIn != "" {
			name += " -f " + remote.Quote(failure.KnownIn)
		}
		return []string{"someone may be intercepting the connection; if instead the host was rebuilt, forget its old key: ssh-keygen -R " + name}
	case remote.RejectedKey:
		return []string{"give the host a new key"}
	case remote.LoginRefused:
		if failure.Jump != "" {
			return append([]string{"[ssh]'s user and identity do not apply to a jump host: write it as user@host, and name its key in ssh's config or load it with ssh-add"}, hints...)
		}
		return append([]string{"set user or identity in [ssh], or load a key with ssh-add"}, hints...)
	case remote.KeyLocked:
		return []string{"load the key with ssh-add, or run sub on a terminal and type its passphrase"}
	case remote.NoShell:
		return []string{"the account must be able to run sh; check its login shell, its start-up files and any ForceCommand", compare}
	case remote.Lost:
		return []string{"run again once the host is back"}
	case remote.SudoPasswordNeeded:
		return []string{"run again with --ask-sudo-pass, or set SUB_SUDO_PASSWORD"}
	case remote.SudoPasswordWrong:
		return []string{"check the password from --ask-sudo-pass or SUB_SUDO_PASSWORD"}
	case remote.SudoMissing:
		return []string{"install it, set sudo_command in [ssh], or log in as root"}
	case remote.SudoRefused:
		return []string{"the account must be allowed to run sh as root, without a terminal: sudoers must not set requiretty for it, and doas needs nopass"}
	default:
		return []string{compare}
	}
}

func (a advisor) adviseOnProblem(problem *provision.Problem, about []mishap) []string {
	again := a.harmlessCommand("provision"+a.steps.flags(), about)
	if a.blockedHosts {
		again = a.again()
	}
	logs := "the whole log: " + a.harmlessCommand("logs "+problem.Step, about)
	switch problem.Fault {
	case provision.StepExited:
		return append(explainExit(problem), logs, "mend the step or the host, then: "+again)
	case provision.StepKilled:
		return []string{logs, "it is safe to run again: " + again}
	case provision.StepUnrecorded:
		return []string{"fix the disk; then, if the step succeeded: " + a.command("resolve --done", about), "or, to run it again: " + a.command("resolve --retry", about)}
	case provision.WritesLost:
		return []string{"the step has no lock, and its work may be incomplete; fix the disk, then: " + a.command("status", about)}
	case provision.LedgerGone:
		rebuild := fmt.Sprintf("adopt --from-gen %s --through %s", about[0].gen, problem.Step)
		return []string{"keep state_dir where no step removes or covers it; if this step did its work, record that: " + a.command(rebuild, about)}
	case provision.StepUnseen:
		return []string{"once the host is back, this picks up where it was: " + again}
	case provision.NewerLedger:
		return []string{"upgrade sub"}
	case provision.NoAccess:
		return []string{`set sudo = true in [provision], or choose a state_dir that the account owns, such as "~/.sub"`}
	case provision.DiskFull:
		return []string{"free some space, and run the same command again"}
	case provision.ReadOnlyDisk:
		return []string{"make it writable or choose another state_dir, and run the same command again"}
	case provision.RebootFailed:
		return []string{"check the host, reboot_command and reboot_timeout; the reboot is still owed, and this goes on from there: " + again}
	case provision.HookFailed, provision.VerifyFailed:
		return []string{"fix the cause and run again; marked hosts go first: " + a.again()}
	case provision.Unverified:
		return []string{"a host is adopted once the file has tests and they pass there; to do without, run again with --force"}
	case provision.Blocked, provision.HostBehind, provision.NoHostFits:
		return a.adviseOnBlock(problem, about[0])
	case provision.MachineGone:
		return a.adviseOnLostAttempt(problem)
	case provision.Refusal:
		return a.adviseOnRefusal(problem, about)
	default:
		return nil
	}
}

func (a advisor) adviseOnRefusal(problem *provision.Problem, about []mishap) []string {
	switch about[0].reason {
	case lockfile.Damaged:
		if other := about[0].otherGen; other != "" {
			return []string{"the host is of generation " + other + "; restore the ledger from a backup, or see how to rebuild it with that generation's file: sub status -f FILE"}
		}
		rebuild := fmt.Sprintf("adopt --from-gen %s --through %s", about[0].gen, cmp.Or(problem.Step, "STEP"))
		return []string{
			"restore the ledger from a backup, or rebuild it; after --through, name the last step that finished on the host:",
			a.command(rebuild, about),
		}
	case lockfile.Requires:
		return a.adviseOnRequirement(problem, about)
	case lockfile.Moved:
		return []string{"write that folder's whole path as state_dir; or move the folder to the home of the account that now runs the steps; or undo the change of sudo"}
	case lockfile.Busy:
		return []string{"wait for that rollout to end, then run again; to watch it: " + a.command("status", nil)}
	case lockfile.KnownElsewhere:
		return a.adviseOnKnownElsewhere(problem, about)
	case lockfile.Interrupted:
		if problem.Host != "" { // it is settled where it ran
			about = []mishap{{host: problem.Host}}
		}
		if problem.Step == "" {
			return []string{"to finish it: " + a.command("resolve --done", about)}
		}
		return []string{
			"look at the host; to let the next run try the step again: " + a.command("resolve --retry", about),
			"or, if it did its work: " + a.command("resolve --done", about),
		}
	case lockfile.Edited:
		return []string{
			"undo the edit, and append a new step that makes the change",
			fmt.Sprintf("or, if the old version counts as done, add to the step: accepts = [%.12q]", problem.Checksum),
		}
	case lockfile.Ahead:
		return []string{"update your checkout (a once-step may not be renamed or removed); to go on regardless: " + a.command("provision --allow ahead"+a.steps.flags(), about)}
	default:
		return []string{"move the step to the end of the file; to run it where it is: " + a.command("provision --allow out-of-order"+a.steps.flags(), about)}
	}
}

// brokenPipe is the status of a command that SIGPIPE has ended.
const brokenPipe = 141

func explainExit(problem *provision.Problem) (hints []string) {
	if problem.Status == brokenPipe {
		hints = append(hints, "141 means that a command wrote to a pipe whose reader, such as head or grep -q, had ended; "+
			"with pipefail that fails the step, so write { COMMAND || true; } | head, or set +o pipefail")
	}
	if problem.AgentDropped {
		hints = append(hints, `sudo dropped your forwarded agent; to keep it, add to the host's sudoers: Defaults env_keep += "SSH_AUTH_SOCK"`)
	}
	return hints
}
