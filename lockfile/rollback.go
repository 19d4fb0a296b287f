package lockfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Checkout is the git history of the operator's file. [Decide] asks it only about
// a step that differs from what the host last ran.
type Checkout interface {
	// Relate says how the checkout stands to a commit, which it may never have seen.
	Relate(commit string, committed time.Time) Relation
	// Definition returns the [Step.Definition] that a step had at a commit, or "".
	Definition(commit, step string) string
	// Tracked returns that of a step and a host at a commit, or in the [WorkingTree].
	Tracked(commit, step, host string) Tracked
	// Err is why git could not answer one of the questions so far. No answer then counts.
	Err() error
}

// WorkingTree stands for the files as they are now, in place of a commit.
const WorkingTree = "working tree"

// Tracked is digests of what git has of a repeatable step. It is zero where that is not known.
type Tracked struct {
	// Text is like [Step.Definition], but covers nothing that git lacks, such as an artefact behind a link.
	Text string
	// Values covers what inventories give the step on one host, and the tracked sources that Text leaves out.
	Values string
}

// Relation is how a checkout stands to a commit.
type Relation struct {
	Ancestry Ancestry
	// Base is the commit at which the two parted, if there is one. Since holds the
	// checkout's commits after it that may have changed a step, newest first.
	Base  string
	Since []string
}

// Ancestry is whether a checkout has a commit.
type Ancestry int

// The ancestries.
const (
	Untold   Ancestry = iota // there is too little history to say
	Contains                 // the commit, or an amendment of it, is in the checkout's history
	Precedes                 // the checkout is in the commit's history
	Diverges                 // each has what the other lacks
	Dated                    // one of the two is not git's, as a Fleet's revision is not, so their dates decide
)

// EarlierLimit is the length of [Lock.Earlier] once it holds 50 versions.
const EarlierLimit = 50*13 - 1

func version(checksum, inputs string) string { return fmt.Sprintf("%.6s%.6s", checksum, inputs) }

// EarlierThan returns the [Lock.Earlier] of the lock that replaces l when the step runs.
func (l Lock) EarlierThan(step Step) string {
	last := version(l.Checksum, l.Inputs)
	switch {
	case !step.Repeatable:
		return ""
	case last == "" || last == version(step.Checksum, step.Inputs):
		return l.Earlier
	}
	return fmt.Sprintf("%.*s", EarlierLimit, strings.TrimSuffix(last+"+"+l.Earlier, "+"))
}

// Tracked returns the [Lock.Tracked] for a step that is to run on a host.
func (w Wanted) Tracked(step, host string) Tracked {
	if w.Checkout == nil {
		return Tracked{}
	}
	return w.Checkout.Tracked(WorkingTree, step, host)
}

// Relate says how the file stands to the commit that a step last ran from.
func (w Wanted) Relate(last Lock) Relation {
	switch {
	case w.Checkout != nil:
		return w.Checkout.Relate(last.Commit, last.Committed)
	case w.Committed.IsZero():
		return Relation{Ancestry: Untold}
	}
	return Relation{Ancestry: Dated}
}

// takesBack reports whether to run a step, which differs from its last run, may
// undo a change that the file knows nothing of.
func (w Wanted) takesBack(step Step, last Lock) bool {
	return !last.Committed.IsZero() && (w.isStale(step, last) || w.Checkout != nil && w.Checkout.Err() != nil)
}

func (w Wanted) isStale(step Step, last Lock) bool {
	relation := w.Relate(last)
	ranBefore := strings.Contains(last.Earlier, version(step.Checksum, step.Inputs))
	switch {
	case relation.Ancestry == Contains:
		// The step ran from a file that git tracks, and this is not one: the history around a copy says nothing of it.
		return ranBefore && last.Tracked != Tracked{} && step.Definition == ""
	case relation.Ancestry == Precedes || !w.Committed.IsZero() && last.Committed.After(w.Committed):
		return true
	case relation.Ancestry == Dated:
		return false
	case relation.Ancestry == Untold || step.Definition == "":
		return ranBefore
	}

	// A rebase or a squash leaves the commit behind as a stale branch does. What
	// tells them apart is whether its version of the step came along.
	at := func(commit string) Tracked { return w.Checkout.Tracked(commit, step.Name, last.Host) }
	ours := at(WorkingTree)
	text := part{ours.Text, last.Tracked.Text, func(commit string) string { return at(commit).Text }}
	if text.theirs == "" { // not every lock has it
		text = part{step.Definition, last.Definition, func(commit string) string { return w.Checkout.Definition(commit, step.Name) }}
	}
	if text = text.orFrom(last.Commit); text.ours != text.theirs {
		return text.isStale(relation, ranBefore)
	}
	values := part{ours.Values, last.Tracked.Values, func(commit string) string { return at(commit).Values }}.orFrom(last.Commit)
	if values.theirs != "" && values.ours != values.theirs {
		return values.isStale(relation, ranBefore)
	}
	return ranBefore // what differs is not in git: a secret, say
}

// part is one digest of a step: the checkout's, that of the host's last run, and
// any commit's. The last two are "" where they are not known.
type part struct {
	ours, theirs string
	at           func(commit string) string
}

// orFrom takes the host's digest from the commit that it ran from, if its lock has none.
func (p part) orFrom(commit string) part {
	if p.theirs == "" {
		p.theirs = p.at(commit)
	}
	return p
}

// isStale is for digests that differ. It is false if the checkout has a version of its
// own, or has had the host's and so replaces it knowingly.
func (p part) isStale(relation Relation, ranBefore bool) bool {
	if !ranBefore && p.at(relation.Base) != p.ours {
		return false
	}
	return !slices.ContainsFunc(append([]string{relation.Base}, relation.Since...), func(commit string) bool {
		had := p.at(commit)
		// If nothing says what the host's version was, any other may be it.
		return had != "" && had != p.ours && had == cmp.Or(p.theirs, had)
	})
}
