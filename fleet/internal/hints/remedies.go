package hints

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sub/sub/fleet/internal/advice"
	"github.com/sub/sub/internal/option"
	"github.com/sub/sub/lockfile"
)

// PackFirst is what to do about a folder that cannot be fetched.
const PackFirst = "pack it with tar on the host, and fetch the archive"

// fixed holds the hints that depend on nothing.
var fixed = map[advice.Action]string{
	advice.UseInventory:   "-H replaces the inventory; add the host to the inventory and use --limit instead",
	advice.Upgrade:        "upgrade sub",
	advice.GiveAccess:     `set sudo = true in [provision], or choose a state_dir that the account owns, such as "~/.sub"`,
	advice.FreeSpace:      "free some space, and run the same command again",
	advice.MakeWritable:   "make it writable or choose another state_dir, and run the same command again",
	advice.PassTests:      "a host is adopted once the file has tests and they pass there; to do without, run again with --force",
	advice.FetchAsRoot:    "run again with --sudo",
	advice.FetchArchive:   PackFirst,
	advice.FetchWhenQuiet: "run again once nothing writes to it; or copy it on the host, and fetch the copy",
	advice.FetchCopy:      "copy it on the host, and fetch the copy",
	advice.FreeLocalSpace: "free some space here, or choose another folder with --to",
}

// Hints says what to do, a line for each way.
func (w Writer) Hints(r advice.Remedy) []string {
	if w.Rehearsal != nil {
		return w.forStandIns(r)
	}
	hints := w.cure(r)
	goesOn := func(hint string) bool {
		return strings.Contains(hint, w.provision(r.Hosts)) || strings.HasSuffix(hint, w.Again())
	}
	if len(hints) > 0 && slices.ContainsFunc(w.Unfinished, func(host Unfinished) bool { return !host.InTrouble }) && !slices.ContainsFunc(hints, goesOn) {
		hints = append(hints, "then, for the hosts that the run did not get through: "+w.Again())
	}
	return hints
}

func (w Writer) cure(r advice.Remedy) []string {
	if hint := fixed[r.Action]; hint != "" {
		return []string{hint}
	} else if r.Action == advice.FixConnection {
		return append(w.waiting(r.Connection), w.connection(r.Connection, r.Hosts)...)
	}
	return slices.Concat(w.failure(r), w.refusal(r), w.cluster(r), w.requirement(r), w.task(r))
}

func (w Writer) failure(r advice.Remedy) []string {
	again := w.provision(r.Hosts)
	if w.BlockedHosts {
		again = w.Again()
	}
	logs := "the whole log: " + w.harmlessCommand("logs "+r.Step+w.Steps.inTask(), r.Hosts)
	switch r.Action {
	case advice.FixStep:
		return append(explainExit(r), logs, "mend the step or the host, then: "+again)
	case advice.RunAgain:
		return []string{logs, "it is safe to run again: " + again}
	case advice.FixDiskAndSettle:
		return []string{"fix the disk; then, if the step succeeded: " + w.resolve("--done", r.Hosts), "or, to run it again: " + w.resolve("--retry", r.Hosts)}
	case advice.FixDisk:
		return []string{"the step has no lock, and its work may be incomplete; fix the disk, then: " + w.command("status", r.Hosts)}
	case advice.KeepLedgerFromStep:
		if !w.Steps.Task.IsZero() {
			return []string{"keep state_dir where no step removes or covers it; to see how to rebuild the ledger: " + w.command("status", r.Hosts)}
		}
		return []string{"keep state_dir where no step removes or covers it; if this step did its work, record that: " + w.rebuild(r)}
	case advice.AwaitHost:
		return []string{"once the host is back, this picks up where it was: " + again}
	case advice.FixReboot:
		return []string{"check the host, reboot_command and reboot_timeout; the reboot is still owed, and this goes on from there: " + again}
	case advice.FinishOtherLayer:
		if len(w.OtherRollouts) > 0 {
			return []string{"finish that rollout: " + strings.Join(w.OtherRollouts, "; "), "then: " + w.Again()}
		}
		return []string{"unless this run has, finish that rollout with its own file, adding --batches 1 if that has none; then: " + w.Again()}
	case advice.FixDrift:
		return []string{"see what differs: " + w.harmlessCommand("plan", r.Hosts), "have the step wait until its probe passes, or mend the probe, or keep other steps from undoing it; then: " + again}
	case advice.FixRollout:
		return []string{"fix the cause and run again; marked hosts go first: " + w.Again()}
	}
	return nil
}

func explainExit(r advice.Remedy) (hints []string) {
	if r.BrokenPipe {
		hints = append(hints, "141 means that a command wrote to a pipe whose reader, such as head or grep -q, had ended; "+
			"with pipefail that fails the step, so write { COMMAND || true; } | head, or set +o pipefail")
	}
	if r.AgentDropped {
		hints = append(hints, `sudo dropped your forwarded agent; to keep it, add to the host's sudoers: Defaults env_keep += "SSH_AUTH_SOCK"`)
	}
	return hints
}

func (w Writer) rebuild(r advice.Remedy) string {
	return w.command(fmt.Sprintf("adopt --from-gen %s --through %s", r.Generation, cmp.Or(r.Step, "STEP"))+option.Force.If(w.Untested), r.Hosts)
}

// allowing returns the command that goes on in spite of a refusal.
func (w Writer) allowing(reason lockfile.Reason, hosts []string) string {
	w.Steps.Allow = append([]string{string(reason)}, w.Steps.Allow...)
	return w.command(w.Steps.command(), hosts)
}

func (w Writer) resolve(flag string, hosts []string) string {
	return w.command("resolve "+flag+w.Steps.inTask(), hosts)
}

func (w Writer) refusal(r advice.Remedy) []string {
	switch r.Action {
	case advice.RestoreOtherLedger:
		return []string{"the host is of generation " + r.Generation + "; restore the ledger from a backup, or see how to rebuild it with that generation's file: sub status -f FILE"}
	case advice.RebuildLedger:
		return []string{"restore the ledger from a backup, or rebuild it; after --through, name the last step that finished on the host:", w.rebuild(r)}
	case advice.AwaitRollout:
		return []string{"wait for that rollout to end, then run again; to watch it: " + w.command("status", nil)}
	case advice.FinishAdoption:
		return []string{"to finish it: " + w.resolve("--done", r.Hosts)}
	case advice.SettleStep:
		if r.OtherHost != "" { // it is settled where it ran
			r.Hosts = []string{r.OtherHost}
		}
		return []string{
			"look at the host; to let the next run try the step again: " + w.resolve("--retry", r.Hosts),
			"or, if it did its work: " + w.resolve("--done", r.Hosts),
		}
	case advice.UndoEdit:
		cure := "undo the edit, and append a new step that makes the change"
		if !w.Steps.Task.IsZero() {
			cure = "undo the edit until this id has finished everywhere; the next id may have it"
		}
		return []string{
			cure,
			fmt.Sprintf("or, if the old version counts as done, add to the step: accepts = [%.12q]", r.Checksum),
		}
	case advice.UpdateCheckout:
		return []string{"update your checkout (a once-step may not be renamed or removed); to go on regardless: " + w.allowing(lockfile.Ahead, r.Hosts)}
	case advice.CatchUpOrAdopt:
		catchUp := "bring the host up to date first: " + w.command("provision", r.Hosts)
		if w.Adoption.From != "" {
			catchUp = "bring the host up to date first, with the file of generation " + w.Adoption.From
		}
		return []string{catchUp, "or, if it has that step's effect all the same, name it: " + w.command("adopt"+w.Adoption.String(), r.Hosts)}
	case advice.MoveLedger:
		if !w.Steps.Task.IsZero() {
			return []string{"move the tasks/ of that ledger into the new one, on the host; or, if the steps are to run again: " + w.allowing(lockfile.Moved, r.Hosts)}
		}
		return []string{
			"move that ledger on the host, without its layers/ unless those move too; or write its whole path as state_dir; or undo the change of state_dir, layer, sudo or user",
			"or, if the steps are to run again, in a ledger of their own: " + w.allowing(lockfile.Moved, r.Hosts),
		}
	case advice.AdoptMovedStep:
		if w.Adoption.From != "" {
			return []string{"have " + string(option.Through) + " reach that step, or take it out of this file", "or, if it is to run again, first delete locks/" + r.Step + " from the host's ledger"}
		}
		return []string{"to record it in this file's ledger: " + w.lockStep(r), "or, if it is to run again: " + w.allowing(lockfile.Moved, r.Hosts)}
	case advice.MoveStepToEnd:
		return []string{"move the step to the end of the file; to run it where it is: " + w.allowing(lockfile.OutOfOrder, r.Hosts)}
	}
	return nil
}

// through returns a Writer for a run that stops after a step.
func (w Writer) through(step string) Writer {
	if !w.Steps.Task.IsZero() { // which is only ever run whole
		return w
	}
	w.Steps.Through = step
	if w.Outer != nil { // the step is this file's, and the other options are the outer one's
		w.Steps = Steps{Through: step, Allow: w.Steps.Allow, Claim: w.Steps.Claim}
	}
	return w
}

func (w Writer) cluster(r advice.Remedy) []string {
	other := []string{r.OtherHost}
	switch r.Action {
	case advice.ChangeTogether:
		return w.changeTogether(r)
	case advice.AdvanceOtherHost:
		return []string{"take that host as far first: " + w.command(w.through(r.StepBefore).Steps.command(), other), "then run the same command again"}
	case advice.FindFittingHost:
		if r.InBatch {
			return append([]string{"see what its when reads: " + w.command("query", nil)}, w.changeTogether(r)...)
		}
		return []string{"see what its when reads: " + w.command("query", nil) + "; then run again, with a host that fits among those chosen"}
	case advice.FixOtherHost:
		if r.OtherMayBeGone {
			return []string{"see to " + r.OtherHost + ", or take it out of the inventory if it is gone for good; then: " + w.Again()}
		}
		return []string{"see to " + r.OtherHost + ", then: " + w.Again()}
	case advice.BringBackHost:
		return w.bringBack(r)
	case advice.ReachOrLeaveOut:
		return []string{"see to " + r.OtherHost + ", then: " + w.Again(), "or, if the step has not broken it: " + w.Again() + option.Limit.With("!"+w.outerName(r.OtherHost))}
	case advice.FixExpression:
		if r.Step == "" && !w.Steps.Task.IsZero() {
			return []string{"see what the order reads: " + w.harmlessCommand("query", nil), "fix the order or the hosts, then: " + w.Again()}
		}
		return []string{"see what the step reads: " + w.command("query", nil), "fix the step or the hosts, then: " + w.Again()}
	case advice.SettleLostAttempt: // to settle it on one host settles it everywhere
		return []string{
			"if that machine still exists, the step may be running there: put it in the inventory, and run again",
			"if it is gone, and the step did its work: " + w.resolve("--done", other),
			"or, to let the next run try it again: " + w.resolve("--retry", other),
		}
	case advice.RepeatOrRemoveStep:
		return []string{"take the step out of the file; or, to run it again, out of StepOptions.Finished"}
	case advice.RenameOrAdoptStep:
		if !w.Steps.Task.IsZero() {
			return []string{"if it must not run again, take it out of the task; if it must, choose another id"}
		}
		return []string{"if it must not run again, remove it from this file, or lock it: " + w.lockStep(r), "if it must, give it a new name"}
	}
	return nil
}

// lockStep returns the commands that record one step without running it.
func (w Writer) lockStep(r advice.Remedy) string {
	lock := w.command("adopt --through "+r.Step, r.Hosts)
	if r.LacksEarlier { // adopt would lock those too
		return "first " + w.command("provision"+w.through(r.StepBefore).Steps.String(), r.Hosts) + "; then " + lock
	}
	return lock
}

func (w Writer) bringBack(r advice.Remedy) []string {
	regardless := w
	regardless.Steps.Allow = append(slices.Clip(w.Steps.Allow), option.AllowDropped)
	const forGood = "if it is gone for good, take it out of the inventory, or forget its key with ssh-keygen -R"
	if r.Step != "" {
		return []string{"bring " + r.OtherHost + " back, then: " + w.Again(), forGood, "or, if the step cannot have run there: " + regardless.Again()}
	}
	leaveOut := option.Limit.With("!" + strings.Join(r.Hosts, ",!"))
	if len(r.Hosts) > HostsNamed {
		return []string{"bring them back, then: " + w.Again(), forGood, "or, to go on without them: " + regardless.Again()}
	}
	return []string{"bring it back, then: " + w.Again(), forGood, "or, to go on without it: " + w.Again() + leaveOut}
}

func (w Writer) changeTogether(r advice.Remedy) []string {
	thatFar := w.through(r.StepBefore).Again()
	if r.StepBefore == "" || !w.Steps.Task.IsZero() || w.Outer != nil && len(w.Added) > 0 { // by itself, a required file would lack those hosts
		return []string{"change the hosts together: " + w.inOneBatch()}
	} else if w.Outer != nil {
		thatFar = w.through(r.StepBefore).provision(w.Chosen)
	}
	return []string{"take every host that far first: " + thatFar, "or change the hosts together: " + w.inOneBatch()}
}

// inOneBatch names a required file itself, where the outer file's --batches would not reach it.
func (w Writer) inOneBatch() string {
	if w.Outer != nil && !w.InOuterBatches {
		return w.command("provision --batches 100%", w.Chosen)
	}
	w.Steps.Batches = []string{"100%"}
	return w.Again()
}

func (w Writer) requirement(r advice.Remedy) []string {
	required, regardless := w.Required[r.File], "or, to go on regardless: "+w.allowing(lockfile.Requires, r.Hosts)
	switch {
	case r.Action == advice.ReachRequired:
		return append(required.connection(r.Connection, r.Hosts), regardless)
	case r.Action == advice.AdoptRequired:
		return []string{"check gen in " + r.File + ", or to take that ledger over: " + required.command("adopt --from-gen "+r.Generation, r.Hosts), regardless}
	case r.Action != advice.RunRequired && r.Action != advice.InspectRequired:
		return nil
	case w.Steps.WithRequired:
		return []string{"see what " + r.File + " says of the host; then: " + w.provision(r.Hosts)}
	case r.Action == advice.InspectRequired:
		w.Steps.Note = "" // plan takes none
		return []string{"see what to do about it: " + w.harmlessCommand("plan --with-required"+w.Steps.String(), r.Hosts), regardless}
	}
	hints := []string{"to run the required files first: " + w.harmlessCommand("provision --with-required"+w.Steps.String(), r.Hosts)}
	required.Marked = w.Marked
	if !required.Dependent {
		hints = append(hints, "or only that one, if it lists the host: "+required.command("provision", r.Hosts))
	}
	return append(hints, regardless)
}
