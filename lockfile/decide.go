package lockfile

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// Wanted is the steps that the operator's file asks of one host.
type Wanted struct {
	Generation string
	// Claim is whether a blank host may be taken.
	Claim bool
	Steps []Step
	// Task is set if the steps are a task's.
	Task Task
	// Committed is the date of the file's git commit, if it has one.
	Committed time.Time
	// Checkout is the file's git history. Without it, only dates tell an old file.
	Checkout Checkout
	// Run is the run that is asking, whose own mark does not make a host busy.
	Run string

	AllowAhead, AllowOutOfOrder, AllowMoved bool
}

// Step is what the decision needs to know of a step.
type Step struct {
	Name       string
	Checksum   string
	Inputs     string
	Repeatable bool
	Reboot     bool
	// Accepts holds the starts of earlier checksums that count as done. For a
	// repeatable step, it only allows that one of those was a once-step.
	Accepts []string
	// Drifted is whether a repeatable step's effect was found undone.
	Drifted bool
	// Rerun is whether the operator asks for a repeatable step, changed or not.
	Rerun bool
	// Skipped is whether its condition is false. A once-step then still needs a lock.
	Skipped bool
	// Unknown is whether its condition or inputs depend on work that is yet to be done.
	Unknown bool
	// Unread is whether it has yet to be decided, so that its condition is not known to hold.
	Unread bool
	// Definition, if set, is a digest of what the file says of a repeatable step. Unlike
	// Inputs it is the same for every host, so it can be had for an old commit too.
	Definition string
	// Host is its $SUB_HOST, if it names that var.
	Host string
}

// RanAs returns the other $SUB_HOST under which a step that names that var got
// its lock, as on the machine that this one is a copy of; or else "".
func (s Step) RanAs(lock Lock) string {
	if s.Host == "" || s.Host == lock.Host || lock.Adopted || lock.Skipped || lock.Elsewhere {
		return ""
	}
	return lock.Host
}

// Accepted reports whether checksum is that of an earlier version that counts as done.
func (s Step) Accepted(checksum string) bool {
	return slices.ContainsFunc(s.Accepts, func(start string) bool {
		return start != "" && strings.HasPrefix(checksum, strings.ToLower(start))
	})
}

// Verdict is what to do with a host.
type Verdict int

// The verdicts.
const (
	Proceed Verdict = iota // do what is needed, which may be nothing
	Wait                   // a turn is alive; decide again when it ends
	Skip                   // the host is not this file's
	Refuse                 // the operator has something to settle
)

// Reason is why a host is skipped or refused.
type Reason string

// The reasons, in the order in which they are looked for.
const (
	Damaged         Reason = "damaged"
	OtherGeneration Reason = "other-generation"
	Busy            Reason = "busy"
	Interrupted     Reason = "interrupted"
	Unfinished      Reason = "unfinished" // it is marked by another task or id; or, for a task, by a provision
	Moved           Reason = "moved"
	Unclaimed       Reason = "unclaimed"
	Edited          Reason = "edited"
	Ahead           Reason = "ahead"
	OutOfOrder      Reason = "out-of-order"
	// Requires is not Decide's to give, since it takes another ledger.
	Requires Reason = "requires"
)

// The reasons that lie in other hosts, which [Decide] therefore never gives.
const (
	Blocked        Reason = "blocked"
	KnownElsewhere Reason = "known-elsewhere" // another generation knows a fleet step by its name
	Forgotten      Reason = "forgotten"       // a fleet step is known to have finished, and no ledger says so any more
	Behind         Reason = "behind"          // an adoption would pass over a step that failed here, or that its peers have
)

// Need is why a step has to run.
type Need string

// The needs.
const (
	Done    Need = ""
	New     Need = "new"
	Changed Need = "changed"
	Drifted Need = "drifted"
	Rerun   Need = "rerun"
	Unknown Need = "unknown" // it may have changed; see Step.Unknown
)

// Decision is what [Decide] makes of a history and a ledger.
type Decision struct {
	Verdict Verdict
	Reason  Reason
	// Step is the one that a refusal is about.
	Step string
	// Needs has an entry for each step of the history, whatever the verdict.
	Needs []Need
	// Claim is whether the host is blank, and is to be taken.
	Claim bool
	// Reboot names a step whose reboot is still owed. No step starts before it.
	Reboot string
	// OtherInputs names the once-steps that ran with other inputs than they have now.
	OtherInputs []string
}

// Decide says what to do with a host. The first rule that fits wins.
func Decide(w Wanted, l *Ledger) Decision {
	d := Decision{Needs: make([]Need, len(w.Steps))}
	locks := l.Locks
	if l.Generation != w.Generation {
		locks = nil
	}
	for i, step := range w.Steps {
		d.Needs[i] = step.need(locks)
	}
	conclude := func(verdict Verdict, reason Reason, step string) Decision {
		d.Verdict, d.Reason, d.Step = verdict, reason, step
		return d
	}

	adoption := l.Turn.Adoption
	switch {
	case l.Damage != nil:
		return conclude(Refuse, Damaged, "")
	case l.Generation != "" && l.Generation != w.Generation && (adoption == nil || adoption.Generation != w.Generation):
		return conclude(Skip, OtherGeneration, "")
	case l.Mark != nil && l.Mark.Alive && l.Mark.Run != w.Run:
		return conclude(Refuse, Busy, "")
	case l.LiveTurn().Alive:
		return conclude(Wait, "", "")
	case adoption != nil:
		return conclude(Refuse, Interrupted, "")
	case l.Turn.Open != nil && !l.Turn.Open.Lock.Repeatable:
		return conclude(Refuse, Interrupted, l.Turn.Open.Step)
	case l.Outer != nil && l.Outer.IsInterrupted(): // which the turn of a mark would hide
		return conclude(Refuse, Interrupted, "")
	case l.awaitsOtherRun(w.Task) && (l.Generation != "" || w.Claim):
		return conclude(Refuse, Unfinished, "")
	case l.LeftBehind != nil && !w.AllowMoved:
		return conclude(Refuse, Moved, "")
	case l.Generation == "" && !w.Claim:
		return conclude(Skip, Unclaimed, "")
	case l.Generation == "":
		d.Claim = true
		return d
	}
	if step := w.edited(l); step != "" {
		return conclude(Refuse, Edited, step)
	}
	// A task's step that is given up on one host must not hold up another, which got through it.
	isOver := !w.Task.IsZero() && l.Mark == nil && !slices.ContainsFunc(d.Needs, func(need Need) bool { return need != Done })
	if !w.AllowAhead && !isOver {
		if step := w.behind(l, d.Needs); step != "" {
			return conclude(Refuse, Ahead, step)
		}
	}
	if step := w.inserted(l); step != "" && !w.AllowOutOfOrder {
		return conclude(Refuse, OutOfOrder, step)
	}
	for i, step := range w.Steps {
		lock := l.Locks[step.Name]
		// The lock must agree: adding "reboot" to an old step restarts no fleet.
		if step.Reboot && l.OwesReboot(step.Name) {
			d.Reboot = step.Name
		}
		if d.Needs[i] == Done && !step.Repeatable && !lock.Adopted && !lock.Skipped && !lock.Elsewhere && lock.Checksum == step.Checksum && lock.Inputs != step.Inputs {
			d.OtherInputs = append(d.OtherInputs, step.Name)
		}
	}
	return d
}

func (s Step) need(locks map[string]Lock) Need {
	lock, locked := locks[s.Name]
	same := lock.Checksum == s.Checksum
	switch {
	case s.Skipped && s.Repeatable:
		return Done
	case !locked:
		return New
	case !s.Repeatable && (!lock.Repeatable || same || s.Accepted(lock.Checksum)):
		return Done
	case !s.Repeatable: // it was repeatable when it last ran, and this text never has
		return Changed
	// Here accepts only lets the kind change. Were the old version done for
	// ever, no later edit of the step would reach this host.
	case !same || lock.Inputs != s.Inputs || s.RanAs(lock) != "":
		return Changed
	case s.Rerun:
		return Rerun
	case s.Unknown:
		return Unknown
	case s.Drifted || lock.WhenFalse && !s.Unread:
		return Drifted
	}
	return Done
}

// edited returns the first step that is no longer the once-step it was locked as.
func (w Wanted) edited(l *Ledger) string {
	for _, step := range w.Steps {
		lock, locked := l.Locks[step.Name]
		if locked && !lock.Repeatable && (step.Repeatable || lock.Checksum != step.Checksum) && !step.Accepted(lock.Checksum) {
			return step.Name
		}
	}
	return ""
}

// behind returns a step that shows the host to know more than the file does.
func (w Wanted) behind(l *Ledger, needs []Need) string {
	unknown := maps.Clone(l.Locks)
	for i, step := range w.Steps {
		last := l.LastRun(step.Name)
		differs := (needs[i] == Changed || needs[i] == New && last.Repeatable) && (last.Checksum != step.Checksum || last.Inputs != step.Inputs)
		if differs && w.takesBack(step, last) {
			return step.Name
		}
		delete(unknown, step.Name)
	}
	maps.DeleteFunc(unknown, func(_ string, lock Lock) bool { return lock.Repeatable })
	if len(unknown) == 0 {
		return ""
	}
	return slices.Min(slices.Collect(maps.Keys(unknown)))
}

// inserted returns the first unlocked once-step that precedes a locked one.
func (w Wanted) inserted(l *Ledger) string {
	first := ""
	for _, step := range w.Steps {
		switch _, locked := l.Locks[step.Name]; {
		case step.Repeatable:
		case locked && first != "":
			return first
		case !locked && first == "":
			first = step.Name
		}
	}
	return ""
}
